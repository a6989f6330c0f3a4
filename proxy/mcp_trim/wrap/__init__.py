"""The stdio side that clients reach."""
