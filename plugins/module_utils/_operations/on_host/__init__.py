"""An attempt's steps on its own host, and their undos."""
