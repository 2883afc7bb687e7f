"""What a change to running hosts is to do, from a close survey."""
