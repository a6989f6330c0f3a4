"""`install`, `uninstall` and `autostart`: sets MCP clients up to use mcp-trim, and back."""
