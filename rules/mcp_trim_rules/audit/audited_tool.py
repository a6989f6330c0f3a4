"""One tool, as the checks see it."""

import re
from functools import cached_property
from typing import Any

from ..schema.outline import BRANCHES, Outline
from ..schema.walk import Node
from ..text.docstrings import SectionEntry, parameter_sections
from .findings import Finding, finding

_LOWER_NAME = re.compile(r"^[^\w\n]*+([a-z]\w*+)", re.MULTILINE)


def description(holder: dict[str, Any]) -> str:
    text = holder.get("description")
    return text.strip() if isinstance(text, str) else ""


def types(nodes: list[Node]) -> list[str]:
    """The types that these schemas name, other than null."""
    given = [node.schema.get("type") for node in nodes]
    names = [name for kind in given for name in (kind if isinstance(kind, list) else [kind])]
    return list(dict.fromkeys(name for name in names if isinstance(name, str) and name != "null"))


def has(nodes: list[Node], *keywords: str) -> bool:
    return any(keyword in node.schema for node in nodes for keyword in keywords)


def _only_narrows(node: Node) -> bool:
    """Whether it is in a branch of a union, and the object above has declared it already."""
    holder = node.parent
    while holder and holder.keyword in BRANCHES and (holder := holder.parent):
        declared = holder.schema.get("properties")
        if isinstance(declared, dict) and node.key in declared:
            return True
    return False


class AuditedTool(Outline):
    def __init__(self, tool: dict[str, Any]) -> None:
        """`tool` has a name and an input schema. Raises `LimitError`."""
        super().__init__(tool["inputSchema"])
        self.name: str = tool["name"]
        self.text = description(tool)
        self.parameters = {node: name for node, name in self.names.items() if not _only_narrows(node)}
        self._declared: dict[Node, set[str]] = {}

    def declared(self, node: Node) -> set[str]:
        """The properties of an object, and of its branches and what it refers to."""
        if node not in self._declared:
            groups = [facet.schema.get("properties") for facet in self.facets(node)]
            self._declared[node] = {name for group in groups if isinstance(group, dict) for name in group}
        return self._declared[node]

    @cached_property
    def anchors(self) -> set[str]:
        """What a `$ref` may name, other than by a pointer."""
        marks = {"$id": "", "$anchor": "#"}
        return {f"{marks[key]}{n.schema[key]}" for n in self.nodes for key in marks if key in n.schema}

    @cached_property
    def documented(self) -> dict[str, SectionEntry]:
        """The entries of the parameter section in the tool's description, by name."""
        if "\n" not in self.text and ":param" not in self.text:
            return {}
        # A line that isn't indented may be a heading, such as "Returns:". A name in lower case is not.
        names = self.declared(self.root).union(_LOWER_NAME.findall(self.text))
        sections = parameter_sections(self.text.split("\n"), names)
        entries = [entry for section in sections for entry in section.entries]
        return {name.strip(): entry for entry in entries for name in re.split("[,/]| and ", entry.name)}

    def finding(self, check: str, node: Node, message: str, fix: str, below: str = "") -> Finding:
        """At a schema, or at a pointer `below` it. It names the parameter that the schema is part of."""
        parameter = next((self.names[above] for above in node.lineage() if above in self.names), "")
        return finding(check, self.name, node.path + below, message, fix, parameter)
