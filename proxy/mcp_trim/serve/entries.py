"""The settings entries that connect a client to the proxy, for the banner and the dashboard."""

from typing import Any

from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.protocol.client_entries import url_entry
from mcp_trim.serve.site import Site


def client_entries(site: Site, token: str) -> dict[str, dict[str, Any]]:
    """By client, what goes under `mcpServers` in its settings file."""
    auth = {"headers": {TOKEN_HEADER: token}} if token else {}

    def entries(client: str) -> dict[str, Any]:
        return {
            route or "mcp-trim": url_entry(client, site.mcp_url(route), sse=upstream.settings.speaks_sse)
            | auth
            for route, upstream in site.upstreams().items()
        }

    return {
        "Cline (cline_mcp_settings.json)": entries("cline"),
        "Windsurf (mcp_config.json)": entries("windsurf"),
    }
