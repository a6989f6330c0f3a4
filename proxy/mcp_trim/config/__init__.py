"""The settings, and the file that they come from."""
