"""Changes clients' settings files so that their servers go through mcp-trim."""
