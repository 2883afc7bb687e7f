"""An attempt, and what is written of it: the host's journal and the cluster's record."""
