"""The settings entries that connect a client to the proxy, for the banner and the dashboard."""

from typing import Any

from mcp_trim.serve.access import TOKEN_HEADER
from mcp_trim.serve.site import Site


def client_entries(site: Site, token: str) -> dict[str, dict[str, Any]]:
    """By client, what goes under `mcpServers` in its settings file."""
    cline, windsurf = {}, {}
    auth = {"headers": {TOKEN_HEADER: token}} if token else {}
    for route, upstream in site.upstreams().items():
        name, url = route or "mcp-trim", site.mcp_url(route)
        cline[name] = {
            "type": "sse" if upstream.settings.speaks_sse else "streamableHttp",
            "url": url,
            **auth,
        }
        windsurf[name] = {"serverUrl": url, **auth}
    return {"Cline (cline_mcp_settings.json)": cline, "Windsurf (mcp_config.json)": windsurf}
