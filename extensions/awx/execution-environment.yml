---
# For ansible-builder. The collection itself comes with the project, so this image need not follow its releases.
version: 3
images:
  base_image:
    name: almalinux:10
dependencies:
  python_interpreter:
    package_system: python3
    python_path: /usr/bin/python3
  ansible_core:
    package_pip: ansible-core~=2.19.0
  ansible_runner:
    package_pip: ansible-runner
  python:
    - kubernetes  # only for what runs on the controller with a Kubernetes credential
  system:
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]
