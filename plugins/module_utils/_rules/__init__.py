"""What an attempt is, what can be seen of it, and what is then to be done. No I/O."""
