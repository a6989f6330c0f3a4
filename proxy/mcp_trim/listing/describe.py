"""`describe:` puts a person's descriptions on tools and parameters."""

from collections.abc import Mapping
from typing import Any

from mcp_trim.config.settings import Written
from mcp_trim.listing.choices import Writing, writings_for
from mcp_trim.protocol.jsonrpc import member
from mcp_trim_rules import LimitError, Outline


def outline_of(tool: object) -> Outline | None:
    """None for a tool whose schema can't be walked."""
    schema = member(tool, "inputSchema")
    try:
        return Outline(schema) if isinstance(schema, dict) else None
    except LimitError:
        return None


def _described_tool(tool: dict[str, Any], its_writings: list[Writing]) -> tuple[Any, list[Writing]]:
    tool, placed, outline = dict(tool), [], outline_of(tool)
    for writing in its_writings:
        if writing.parameter is None:
            tool["description"] = writing.text
            placed.append(writing._replace(pointer="/description"))
        elif outline:
            tool["inputSchema"] = outline.root.schema
            for node in outline.find(writing.parameter):
                node.schema["description"] = writing.text
                placed.append(writing._replace(pointer=f"{node.path}/description"))
    return tool, placed


def described(tools: list[Any], describe: Mapping[str, Written]) -> tuple[list[Any], list[Writing]]:
    """The tools with their written descriptions, and a writing for each place that got one."""
    tools, placed = list(tools), []
    for index, tool in enumerate(tools if describe else ()):
        name = member(tool, "name")
        if isinstance(name, str) and name in describe and (own := writings_for(name, describe[name])):
            tools[index], in_tool = _described_tool(tool, own)
            placed += in_tool
    return tools, placed
