"""kubeadm, as one of the two distributions."""
