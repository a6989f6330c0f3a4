"""The names of our own tools, and of the key's parameter. Each gives way to a server's own."""

import re
from collections.abc import Container

FIND, CALL, READ, DETAILS = "find_tools", "call_tool", "read_tool", "tool_details"
KEY = "details_key"
_PREFIX = "mcp_trim_"
_OWN_NAME = re.compile(f"(?:{_PREFIX})*({FIND}|{CALL}|{READ}|{DETAILS}|{KEY})")


def own_name(role: str, taken: Container[object]) -> str:
    name = role
    while name in taken:
        name = _PREFIX + name
    return name


def own_role(name: str, taken: Container[object] = ()) -> str | None:
    """One of the names above if this stands for it, now or in a list that the client got earlier."""
    match = _OWN_NAME.fullmatch(name)
    return match[1] if match and name not in taken else None
