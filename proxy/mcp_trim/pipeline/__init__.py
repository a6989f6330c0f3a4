"""Reads MCP messages and decides what becomes of each. It knows no transport."""
