"""The HTTP side that clients reach."""
