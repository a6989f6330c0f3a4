"""The definitions of our own tools: one for level `brief`, and three for `on_demand`."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import Any

from mcp_trim.listing.json_text import AS_TEXT, OPEN_OBJECT
from mcp_trim.listing.own_names import CALL, FIND, KEY, READ, own_name
from mcp_trim.listing.result import ServerInfo
from mcp_trim.listing.summary import summaries
from mcp_trim.protocol.tools import Tool
from mcp_trim.search.synonyms import ACTIONS
from mcp_trim_rules import STOP_WORDS, split, stems

_NAMES_CHARACTERS, _SUBJECTS_CHARACTERS, _ACTIONS_CHARACTERS = 500, 500, 120
_PURPOSE_CHARACTERS = 400
_LOCAL = {"readOnlyHint": True, "openWorldHint": False}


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
    commonest = [word for word, _ in counts.most_common(1_000)]
    by_stem: dict[str, str] = {}
    for word, stem in zip(commonest, stems(commonest), strict=True):
        if len(word) > 1 and not word.isdigit() and word not in STOP_WORDS:
            by_stem.setdefault(stem, word)
    lines = {
        "Subjects": fitting((word for word in by_stem.values() if word not in ACTIONS), _SUBJECTS_CHARACTERS),
        "Actions": fitting((word for word in by_stem.values() if word in ACTIONS), _ACTIONS_CHARACTERS),
    }
    return "\n".join(f"{kind}: {', '.join(words)}." for kind, words in lines.items() if words)


def _purpose(server: ServerInfo) -> str:
    """What the server is for, in its own words."""
    [summary] = summaries([{"name": server.name, "description": server.instructions}])
    said = [server.title or server.name, summary if len(summary) <= _PURPOSE_CHARACTERS else ""]
    return f"The server: {'. '.join(filter(None, said))}" if any(said) else ""


def _tool(name: str, description: str, parameters: dict[str, Any], annotations: dict[str, bool]) -> Tool:
    """The first parameter is the required one."""
    schema = {"type": "object", "properties": parameters, "required": list(parameters)[:1]}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": annotations}


def details_tool(name: str) -> Tool:
    description = (
        f"Call before first using this server's tools that take a {KEY}. Returns their instructions and keys."
    )
    return _tool(name, description, {"names": {"type": "array", "items": {"type": "string"}}}, _LOCAL)


def on_demand_tools(
    unlisted: Sequence[str], taken: Container[object], server: ServerInfo, *, any_reads: bool
) -> list[Tool]:
    find, call, read = (own_name(role, taken) for role in (FIND, CALL, READ))
    query = "A few keywords for one action and its subject, in the tools' own language, or exact tool names"
    lines = [
        f"Searches this server's {len(unlisted):,} unlisted tools, and returns the definitions of the best "
        f"matches. Run one with {f'{read} or ' if any_reads else ''}{call}.",
        _purpose(server),
        overview(unlisted),
    ]
    about = "\n".join(filter(None, lines))
    name = {"type": "string", "description": f"Exactly as {find} gave it"}
    arguments = {"anyOf": [OPEN_OBJECT, AS_TEXT]}
    described = arguments | {"description": "As that tool's inputSchema describes them"}
    tools = [
        _tool(find, about, {"query": {"type": "string", "description": query}}, _LOCAL),
        _tool(
            call,
            f"Runs one of this server's tools. Get its definition from {find} first.",
            {"name": name, "arguments": described},
            # It can run anything, so it claims nothing that would let a client skip its approval.
            {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True},
        ),
        _tool(
            read,
            f"As {call}, for tools with readOnlyHint only. Prefer it for those.",
            {"name": {"type": "string"}, "arguments": arguments},
            {"readOnlyHint": True, "openWorldHint": True},
        ),
    ]
    return tools if any_reads else tools[:2]
