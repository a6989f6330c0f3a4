"""What may happen to a call, one step to a file."""
