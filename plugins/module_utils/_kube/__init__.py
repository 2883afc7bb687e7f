"""The Kubernetes client, the drain and the deletion of a Node."""
