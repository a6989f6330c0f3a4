"""Reads JSON Schema: the walk over a schema, its references, and its parameters by name."""
