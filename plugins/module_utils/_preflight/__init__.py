"""The checks that a host makes of itself."""
