"""The last resort, restore_quorum."""
