"""How kubeadm and the snap start a host, where they keep things, and how a host leaves them."""
