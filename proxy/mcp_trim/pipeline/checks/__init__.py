"""What the guard checks: a call's arguments, and whether it has failed before."""
