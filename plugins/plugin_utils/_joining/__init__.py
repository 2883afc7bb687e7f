"""Who founds, who joins and who is refused."""
