"""Runs the rules over a list of tools."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from .model import ABSENT, Change, Failure, Level, Options, Template, Trimmed, size
from .schema import LimitError, walk
from .words import terms


class Rule(NamedTuple):
    name: str
    level: Level
    summary: str


RULES = (Rule("filler", "safe", "Removes a description that the names and the schema already give."),)
_EMPTY = set(terms("the a an of to process parameter value no description"))


def trim(tools: Sequence[Any], options: Options = Options()) -> Trimmed:
    return _run(tools, options, False)


def annotate(tools: Sequence[Any], options: Options = Options()) -> Trimmed:
    return _run(tools, options, True)


def find_templates(tools: Sequence[Any], options: Options = Options()) -> list[Template]:
    return []


def _run(tools: Sequence[Any], options: Options, mark: bool) -> Trimmed:
    result = Trimmed(list(tools), [], [])
    for index, tool in enumerate(tools):
        if (
            not (isinstance(tool, dict) and isinstance(tool.get("inputSchema"), dict))
            or "filler" in options.skip
        ):
            continue
        name = str(tool.get("name"))
        try:
            nodes = walk(tool["inputSchema"], "/inputSchema")
        except LimitError as error:
            result.failures.append(Failure(name, str(error)))
            continue
        found = []
        for node in nodes[1:]:
            text = node.schema.get("description")
            if any(fnmatchcase(n, g) for g in options.keep for n in (name, f"{name}/{node.name}")):
                continue
            if isinstance(text, str) and set(terms(text)) <= {*_EMPTY, *terms(f"{name} {node.name}")}:
                saved = size(text) + 14 + (len(node.schema) > 1)
                found.append(Change("filler", name, f"{node.path}/description", text, ABSENT, saved))
                if mark:
                    node.schema["description"] = f"[filler] {text}"
                else:
                    del node.schema["description"]
        if found:
            result.changes.extend(found)
            result.tools[index] = new = {**tool, "inputSchema": nodes[0].schema}
            if mark:
                findings = [{"rule": c.rule, "path": c.path, "bytes": c.saved} for c in found]
                new["_meta"] = {**(tool.get("_meta") or {}), "mcp-trim/findings": findings}
    return result
