"""The headers in which 2026-07-28 mirrors a call's body."""

import base64
import re
from collections.abc import Mapping

from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import REVISION

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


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


def _meaning(value: str | None, *, may_be_number: bool) -> object:
    """Equal for two spellings of one value, and None for a header that is missing or malformed."""
    if value and value.startswith("=?base64?") and value.endswith("?="):
        try:
            return base64.b64decode(value[9:-2], validate=True).decode()
        except ValueError:
            return None
    return re.sub(r"^(-?\d+)\.0+$", r"\1", value) if value and may_be_number else value


def mismatch(headers: Mapping[str, str], request: Message, schemas: Mapping[str, object]) -> str:
    """The name of a header that doesn't mirror the request, or "". `schemas` are input schemas, by tool."""
    method, params = str(request.get("method")), request.get("params")
    wanted = {"MCP-Protocol-Version": str(member(params, "_meta", REVISION))}
    if isinstance(name := member(params, _NAMED_BY.get(method, "")), str):
        schema = schemas.get(name) if method == "tools/call" else None
        wanted |= routing_headers(name, schema, member(params, "arguments"))
    for header, value in (wanted | {"Mcp-Method": method}).items():
        numeric = header.startswith("Mcp-Param-")
        sent = headers.get(header)
        if _meaning(sent and sent.strip(), may_be_number=numeric) != _meaning(value, may_be_number=numeric):
            return header
    return ""
