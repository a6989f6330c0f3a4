"""Level `brief`: what the list keeps of each tool, and which calls then need a key."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from mcp_trim.listing.brief_schema import Schema, brief_schema
from mcp_trim.listing.choices import matches
from mcp_trim.listing.definition_text import definition_text
from mcp_trim.listing.facts import with_facts
from mcp_trim.listing.json_text import places_of_text
from mcp_trim.listing.keys import key_for
from mcp_trim.listing.own_names import KEY, own_name
from mcp_trim.listing.own_tools import details_tool
from mcp_trim.listing.reading import only_reads
from mcp_trim.listing.result import Definition
from mcp_trim.listing.summary import summaries
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.tools import Tool, has_app_view, is_for_app_only
from mcp_trim_rules import ABSENT, Change, LimitError, size

RULE = "brief"  # Stands in a `Change` where a rule's name would.
LEAST_BYTES_SAVED = 24  # For less, a tool or a parameter stays whole.
# What a tool that writes may keep beyond its shortest form, so that its calls need no key. A task uses about
# three tools however many there are, so in a long list each is less likely to repay its room.
MOST_SPARE_BYTES, LEAST_SPARE_BYTES, SPARE_BYTES_OF_A_LIST = 500, 100, 6_000
# With any other keyword, more than a parameter's own schema may say something of it.
_PLAIN_KEYWORDS = {
    "type",
    "properties",
    "required",
    "additionalProperties",
    "$schema",
    "$defs",
    "definitions",
}


class Briefed(NamedTuple):
    tools: list[Any]
    changes: list[Change]
    definitions: dict[str, Definition]


class _Form(NamedTuple):
    """One way to list a tool. The other two are as in `Definition`."""

    tool: Tool
    needs_key: bool = False
    key_only_for: tuple[str, ...] = ()


def _key_parameter(schema: object) -> str:
    """A name that stands nowhere in the schema, so that it can't be an argument's."""
    return own_name(KEY, set(jsonrpc.dumps(schema).decode().split('"')))


def _with(tool: Tool, description: str, schema: Schema) -> Tool:
    return tool | ({"description": description} if description else {}) | {"inputSchema": schema}


def _for_reading(tool: Tool, summary: str) -> _Form:
    schema = brief_schema(tool["inputSchema"], reads=True)
    unexplained = [
        name for name, each in schema["properties"].items() if not jsonrpc.member(each, "description")
    ]
    return _Form(_with(tool, with_facts(summary, tool.get("description"), unexplained), schema))


def _without_options(tool: Tool, brief: Schema) -> _Form | None:
    """Whole, but for its optional parameters. Only a call that sends one of those needs the key."""
    whole, shortened = tool["inputSchema"], brief["properties"]
    if not isinstance(whole.get("properties"), dict) or whole.keys() - _PLAIN_KEYWORDS:
        return None
    kept = {
        name: each
        for name, each in whole["properties"].items()
        if name in brief.get("required", ()) or size(each) < size(shortened[name]) + LEAST_BYTES_SAVED
    }
    options = tuple(name for name in whole["properties"] if name not in kept)
    if not (options and kept):  # With none kept, nearly every call would need the key all the same.
        return None
    if b'"$ref"' in jsonrpc.dumps(kept) or isinstance(whole.get("additionalProperties"), dict):
        return None
    return _Form(tool | {"inputSchema": brief | {"properties": shortened | kept}}, True, options)


def _for_writing(tool: Tool, summary: str, key_parameter: str, spare: int) -> _Form:
    """The fullest form that is at most `spare` bytes longer than the shortest."""
    brief = brief_schema(tool["inputSchema"])
    brief["properties"][key_parameter] = {"type": "string"}
    shortest = _Form(_with(tool, summary, brief), needs_key=True)
    room = size(shortest.tool) + spare
    if size(tool) <= room:
        return _Form(tool)
    in_part = _without_options(tool, brief)
    # It spares only some calls the key, so it is worth only some of the room.
    return in_part if in_part and size(in_part.tool) <= room - spare // 4 else shortest


def _in_brief(
    tool: Tool, untrimmed: Tool, summary: str, spare: int, may_shorten: bool
) -> tuple[Tool, Definition]:
    parameter, form = _key_parameter(untrimmed.get("inputSchema")), _Form(tool)
    try:
        text = definition_text(tool)
        if may_shorten and isinstance(tool.get("inputSchema"), dict):
            form = (
                _for_reading(tool, summary)
                if only_reads(tool)
                else _for_writing(tool, summary, parameter, spare)
            )
    except (LimitError, RecursionError):
        text = jsonrpc.dumps(tool).decode()
    whole = Definition("" if is_for_app_only(tool) else text, key_for(untrimmed), parameter)
    if form.tool is tool or size(tool) - size(form.tool) < LEAST_BYTES_SAVED:
        return tool, whole
    places = places_of_text(form.tool["inputSchema"])
    return form.tool, whole._replace(
        shortened=True, needs_key=form.needs_key, key_only_for=form.key_only_for, json_as_text=places
    )


def briefed(untrimmed: Sequence[Any], trimmed: Sequence[Any], pin: Sequence[str], ours: str) -> Briefed:
    """`trimmed` are the same tools at level `safe`. `ours` names `tool_details`, or is "" on a later page."""
    names = [jsonrpc.member(tool, "name") for tool in trimmed]
    places = [index for index, name in enumerate(names) if isinstance(name, str)]
    uses = Counter(names[index] for index in places)
    spare = min(max(SPARE_BYTES_OF_A_LIST // (len(places) or 1), LEAST_SPARE_BYTES), MOST_SPARE_BYTES)
    result = Briefed(list(trimmed), [], {})
    for index, summary in zip(places, summaries([trimmed[index] for index in places]), strict=True):
        tool, name = trimmed[index], names[index]
        may_shorten = uses[name] == 1 and not matches(name, pin) and not has_app_view(tool)
        result.tools[index], definition = _in_brief(tool, untrimmed[index], summary, spare, may_shorten)
        result.definitions.setdefault(name, definition)
        if definition.shortened:
            result.changes.append(
                Change(RULE, name, "", ABSENT, ABSENT, size(tool) - size(result.tools[index]))
            )
    if ours:
        tool = details_tool(ours)
        # Twice its size, so that the list is shorter in tokens too.
        if sum(change.saved for change in result.changes) <= 2 * size(tool):
            return Briefed(
                list(trimmed), [], {name: each.as_whole() for name, each in result.definitions.items()}
            )
        result.tools.append(tool)
        result.changes.append(Change(RULE, ours, "", ABSENT, ABSENT, -size(tool) - 1))
    return result
