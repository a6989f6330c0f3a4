"""The parts that a parameter can play in its tool, one to a module.

Each module's `slots` gives the words that go without saying of a parameter in that part, and gives none
where a reader of the names alone could take it for something else.
"""
