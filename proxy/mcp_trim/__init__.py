"""A local MCP proxy that makes tool lists smaller and leaves all else alone."""
