"""A teardown, as the controller plans it and tells of it."""
