"""The rules of the one undo path."""
