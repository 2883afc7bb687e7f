---
namespace: cleanjoin
name: k8s
version: 1.0.0
readme: README.md
authors:
  - The cleanjoin.k8s maintainers
description: A host either joins a Kubernetes cluster, or the cluster and the host are as they were.
license:
  - GPL-3.0-or-later
tags: [infrastructure, kubernetes, kubeadm, etcd]
repository: not yet published  # Galaxy requires the field. Put the address here before publishing.
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - collections
  - extensions/molecule
  - pyproject.toml
  - tests
