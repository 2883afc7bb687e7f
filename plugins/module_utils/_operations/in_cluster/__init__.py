"""An attempt's steps in the cluster, and their undos."""
