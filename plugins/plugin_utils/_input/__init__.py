"""The user's variables and documents."""
