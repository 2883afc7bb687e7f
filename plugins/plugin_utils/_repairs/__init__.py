"""What is wrong with a cluster, and what is to leave it."""
