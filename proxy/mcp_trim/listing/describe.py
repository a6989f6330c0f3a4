"""`describe:` puts a person's descriptions on tools and parameters."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mcp_trim.config.settings import Written
from mcp_trim.protocol.jsonrpc import member
from mcp_trim_rules import LimitError, Outline


class Writing(NamedTuple):
    tool: str
    parameter: str | None  # None for the tool's own description.
    text: str
    pointer: str = ""  # Within the tool, to where the text went.

    @property
    def entry(self) -> str:
        """As the config names it."""
        return f"describe.{self.tool}" + ("" if self.parameter is None else f".parameters.{self.parameter}")


def _writings_for(tool: str, written: Written) -> list[Writing]:
    texts = [(None, written.description), *written.parameters.items()]
    return [Writing(tool, name, text.strip()) for name, text in texts if text and text.strip()]


def writings(describe: Mapping[str, Written]) -> Iterator[Writing]:
    """All but the blanks."""
    for tool, written in describe.items():
        yield from _writings_for(tool, written)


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
        if isinstance(name, str) and name in describe and (own := _writings_for(name, describe[name])):
            tools[index], in_tool = _described_tool(tool, own)
            placed += in_tool
    return tools, placed
