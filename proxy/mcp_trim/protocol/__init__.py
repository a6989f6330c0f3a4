"""MCP as bytes: JSON-RPC, revisions, SSE, paging and saved lists. No I/O."""
