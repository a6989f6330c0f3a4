"""The opt-in features that look at calls: hidden tools, tools on demand, and the guard.

Nothing is imported here, so that each feature loads only what it needs.
"""
