"""Connections to HTTP servers, and child processes."""
