"""Plain lists of words, with no logic."""
