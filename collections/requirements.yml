---
# AWX installs this when it syncs the project, so the repository's playbooks find the repository's own collection.
collections:
  - name: .
    type: dir
