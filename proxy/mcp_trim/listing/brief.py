"""Level `brief`: each tool keeps its name, a sentence and its parameters' types, and gains a key."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from mcp_trim.listing.brief_schema import brief_schema
from mcp_trim.listing.choices import has_app_view, is_for_app_only, matches
from mcp_trim.listing.definition_text import definition_text
from mcp_trim.listing.details import key_for
from mcp_trim.listing.own_names import KEY, own_name
from mcp_trim.listing.own_tools import details_tool
from mcp_trim.listing.result import Definition
from mcp_trim.listing.summary import summaries
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import ABSENT, Change, LimitError, size

RULE = "brief"  # Stands in a `Change` where a rule's name would.
LEAST_BYTES_SAVED = 60  # Less would not pay for the request that reads the details.


class Briefed(NamedTuple):
    tools: list[Any]
    changes: list[Change]
    definitions: dict[str, Definition]


def _key_parameter(schema: object) -> str:
    """A name that stands nowhere in the schema, so that it can't be an argument's."""
    return own_name(KEY, set(jsonrpc.dumps(schema).decode().split('"')))


def _in_brief(tool: dict[str, Any], summary: str, key_parameter: str) -> dict[str, Any]:
    schema = brief_schema(tool["inputSchema"])
    schema["properties"][key_parameter] = {"type": "string"}
    return tool | ({"description": summary} if summary else {}) | {"inputSchema": schema}


def briefed(untrimmed: Sequence[Any], trimmed: Sequence[Any], pin: Sequence[str], ours: str) -> Briefed:
    """`trimmed` are the same tools at level `safe`. `ours` names `tool_details`, or is "" on a later page."""
    names = [jsonrpc.member(tool, "name") for tool in trimmed]
    places = [index for index, name in enumerate(names) if isinstance(name, str)]
    uses = Counter(names[index] for index in places)
    result = Briefed(list(trimmed), [], {})
    for index, summary in zip(places, summaries([trimmed[index] for index in places]), strict=True):
        tool, name = trimmed[index], names[index]
        parameter, saved = _key_parameter(untrimmed[index].get("inputSchema")), 0
        stays_whole = uses[name] > 1 or matches(name, pin) or has_app_view(tool)
        try:
            text = definition_text(tool)
            if isinstance(tool.get("inputSchema"), dict) and not stays_whole:
                brief = _in_brief(tool, summary, parameter)
                saved = size(tool) - size(brief)
        except (LimitError, RecursionError):
            text = jsonrpc.dumps(tool).decode()
        needs_key = saved >= LEAST_BYTES_SAVED
        if not is_for_app_only(tool):
            key = key_for(untrimmed[index])
            result.definitions.setdefault(name, Definition(text, key, parameter, needs_key))
        if needs_key:
            result.tools[index] = brief
            result.changes.append(Change(RULE, name, "", ABSENT, ABSENT, saved))
    if ours:
        tool = details_tool(ours)
        # Twice its size, so that the list is shorter in tokens too.
        if sum(change.saved for change in result.changes) <= 2 * size(tool):
            whole = {name: each._replace(needs_key=False) for name, each in result.definitions.items()}
            return Briefed(list(trimmed), [], whole)
        result.tools.append(tool)
        result.changes.append(Change(RULE, ours, "", ABSENT, ABSENT, -size(tool) - 1))
    return result
