"""The etcd client, and the three changes of membership."""
