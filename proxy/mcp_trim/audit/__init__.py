"""`mcp-trim audit`: fetches a tool list, measures it, and prints what the checks found."""
