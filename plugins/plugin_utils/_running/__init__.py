"""How a task runs on a host that may be lost."""
