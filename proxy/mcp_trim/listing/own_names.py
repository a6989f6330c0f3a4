"""The names of our own tools. Each gives way to a server's tool of the same name."""

import re
from collections.abc import Container
from typing import NamedTuple

FIND, CALL = "find_tools", "call_tool"
_PREFIX = "mcp_trim_"
_OWN_NAME = re.compile(f"(?:{_PREFIX})*({FIND}|{CALL})")


class OwnNames(NamedTuple):
    find: str
    call: str


def own_tool_names(taken: Container[object]) -> OwnNames:
    """Ours give way to an upstream's."""

    def free(name: str) -> str:
        while name in taken:
            name = _PREFIX + name
        return name

    return OwnNames(free(FIND), free(CALL))


def own_role(name: str, taken: Container[object] = ()) -> str | None:
    """FIND or CALL if the name is one of ours, now or in a list that the client got earlier."""
    match = _OWN_NAME.fullmatch(name)
    return match[1] if match and name not in taken else None
