"""Errors, limits, files, logs and text, for every other package."""
