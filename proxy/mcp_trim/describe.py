"""`describe:` puts a person's descriptions on tools and parameters."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mcp_trim.settings import Written
from mcp_trim.wire import member


class Writing(NamedTuple):
    entry: str  # As the config names it.
    tool: str
    path: tuple[str, ...]  # To the object that gets the description.
    text: str

    @property
    def pointer(self) -> str:
        return "".join(
            "/" + step.replace("~", "~0").replace("/", "~1") for step in (*self.path, "description")
        )


def writings(describe: Mapping[str, Written]) -> Iterator[Writing]:
    for tool, written in describe.items():
        if written.description:
            yield Writing(f"describe.{tool}", tool, (), written.description)
        for name, text in written.parameters.items():
            if text:
                yield Writing(
                    f"describe.{tool}.parameters.{name}", tool, ("inputSchema", "properties", name), text
                )


def _with_description(node: dict[str, Any], path: tuple[str, ...], text: str) -> dict[str, Any]:
    if not path:
        return {**node, "description": text}
    return {**node, path[0]: _with_description(node[path[0]], path[1:], text)}


def described(tools: list[Any], describe: Mapping[str, Written]) -> tuple[list[Any], list[Writing]]:
    """The tools with their written descriptions, and the writings that found their place."""
    tools, placed = list(tools), []
    places = {name: n for n, tool in enumerate(tools) if isinstance(name := member(tool, "name"), str)}
    for writing in writings(describe):
        n = places.get(writing.tool)
        if n is not None and isinstance(member(tools[n], *writing.path), dict):
            tools[n] = _with_description(tools[n], writing.path, writing.text)
            placed.append(writing)
    return tools, placed
