"""The operations, as typed steps. Each step says when it is due and with what, and what it does."""
