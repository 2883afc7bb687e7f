"""The distributions' names, as an attempt stores them. Other code asks what a distribution does, never which it is."""

KUBEADM, SNAP = NAMES = "kubeadm", "k8s-snap"
