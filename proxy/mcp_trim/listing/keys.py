"""The key that shows that a model has read a tool's details."""

import re
from hashlib import sha256
from typing import Any

from mcp_trim.listing.own_names import KEY, own_role
from mcp_trim.listing.result import Definition
from mcp_trim.protocol import jsonrpc


def key_for(tool: dict[str, Any]) -> str:
    """From the tool before trimming, which depends on neither the rules nor its neighbours on a page."""
    content = jsonrpc.dumps([tool["name"], tool.get("description"), tool.get("inputSchema")])
    return f"k{sha256(content).hexdigest()[:7]}"  # The letter keeps it from being read as a number.


def looks_like_key(value: object) -> bool:
    return bool(re.fullmatch(r"k[0-9a-f]{7}", str(value)))


def sent_keys(arguments: object) -> dict[str, object]:
    """Those of a call's arguments that have a key's name, whatever their values."""
    sent = arguments if isinstance(arguments, dict) else {}
    return {name: value for name, value in sent.items() if name.endswith(KEY) and own_role(name)}


def without_key(value: Any, definition: Definition) -> Any:
    """Small models put the key beside the fields of an inner object."""
    if isinstance(value, list):
        return [without_key(item, definition) for item in value]
    if not isinstance(value, dict):
        return value
    key = (definition.key_parameter, definition.key) if len(value) > 1 else None
    return {name: without_key(inner, definition) for name, inner in value.items() if (name, inner) != key}
