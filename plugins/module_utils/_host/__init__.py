"""A Linux host: files, services, the network and the container runtime."""
