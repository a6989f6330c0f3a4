"""The two tools that `on_demand` lists in place of the rest."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import Any

from mcp_trim.listing.own_names import own_tool_names
from mcp_trim.search.synonyms import ACTIONS
from mcp_trim_rules import STOP_WORDS, split, stem

_NAMES_CHARACTERS, _SUBJECTS_CHARACTERS, _ACTIONS_CHARACTERS = 500, 500, 120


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
