"""Which host takes which tasks when, and how far each has come."""
