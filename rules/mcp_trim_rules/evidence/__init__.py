"""Decides whether the rest of a tool already says what a piece of its text says."""
