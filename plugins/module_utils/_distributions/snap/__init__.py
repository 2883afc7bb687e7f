"""The k8s snap, as one of the two distributions."""
