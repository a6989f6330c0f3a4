"""A link to a server over HTTP or stdio, and the MCP client that uses it."""
