"""The headers in which 2026-07-28 mirrors a call's body."""

import base64
import re

from mcp_trim.protocol.jsonrpc import member

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def _header_value(text: str) -> str:
    plain = text.isascii() and text.isprintable() and text == text.strip()
    if plain and not (text.startswith("=?base64?") and text.endswith("?=")):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def routing_headers(name: str, schema: object, arguments: object) -> dict[str, str]:
    """`x-mcp-header` counts only on a property that is reached through `properties` alone."""
    headers = {"Mcp-Method": "tools/call", "Mcp-Name": _header_value(name)}
    places = [(schema, arguments)]
    for node, value in places:
        token, properties = member(node, "x-mcp-header"), member(node, "properties")
        if isinstance(value, dict) and isinstance(properties, dict):
            places += [(properties[key], item) for key, item in value.items() if key in properties]
        elif isinstance(token, str) and _TOKEN.fullmatch(token) and not isinstance(value, dict | list | None):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            headers[f"Mcp-Param-{token}"] = _header_value(text)
    return headers
