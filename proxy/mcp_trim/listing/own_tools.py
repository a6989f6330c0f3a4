"""The two tools that `on_demand` lists in place of the rest."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

from mcp_trim.search.synonyms import ACTIONS
from mcp_trim_rules import STOP_WORDS, split, stem

FIND, CALL = "find_tools", "call_tool"
_PREFIX = "mcp_trim_"
_OWN_NAME = re.compile(f"(?:{_PREFIX})*({FIND}|{CALL})")
_NAMES_CHARACTERS, _SUBJECTS_CHARACTERS, _ACTIONS_CHARACTERS = 500, 500, 120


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


def fitting(words: Iterable[str], room: int) -> list[str]:
    kept = []
    for word in words:
        if len(word) + 2 <= room:
            kept.append(word)
            room -= len(word) + 2
    return kept


def overview(names: Sequence[str]) -> str:
    """What a server covers: all its tools' names if they are few, or else their commonest words."""
    if len(fitting(names, _NAMES_CHARACTERS)) == len(names):
        return f"They are: {', '.join(names)}." if names else ""
    counts = Counter(word for name in names for word in dict.fromkeys(map(str.lower, split(name))))
    by_stem: dict[str, str] = {}
    for word, _ in counts.most_common(1_000):
        if len(word) > 1 and not word.isdigit() and word not in STOP_WORDS:
            by_stem.setdefault(stem(word), word)
    lines = {
        "Subjects": fitting((word for word in by_stem.values() if word not in ACTIONS), _SUBJECTS_CHARACTERS),
        "Actions": fitting((word for word in by_stem.values() if word in ACTIONS), _ACTIONS_CHARACTERS),
    }
    return "\n".join(f"{kind}: {', '.join(words)}." for kind, words in lines.items() if words)


def own_tools(unlisted: Sequence[str], taken: Container[object]) -> list[dict[str, Any]]:
    own = own_tool_names(taken)
    query = "A few keywords for one action and its subject, in the tools' own language, or exact tool names"
    return [
        {
            "name": own.find,
            "description": f"Searches this server's {len(unlisted):,} unlisted tools, and returns the "
            f"definitions of the best matches. Run one with {own.call}.\n{overview(unlisted)}".strip(),
            "inputSchema": {
                "type": "object",
                "properties": {"query": {"type": "string", "description": query}},
                "required": ["query"],
            },
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        },
        {
            "name": own.call,
            "description": f"Runs one of this server's tools. Get its definition from {own.find} first.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "name": {"type": "string", "description": f"Exactly as {own.find} gave it"},
                    "arguments": {
                        "type": "object",
                        "description": "As that tool's inputSchema describes them",
                        "additionalProperties": True,
                    },
                },
                "required": ["name"],
            },
            # It can run anything, so it claims nothing that would let a client skip its approval.
            "annotations": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True},
        },
    ]
