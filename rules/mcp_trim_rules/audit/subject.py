"""One tool, as the checks see it."""

import re
from functools import cached_property
from typing import Any

from ..schema.outline import BRANCHES, ELEMENTS, Outline, Parameter
from ..schema.walk import Node
from ..text.docstrings import Entry, parameter_sections
from .findings import Finding, finding

_LOWER_NAME = re.compile(r"^[^\w\n]*+([a-z]\w*+)", re.MULTILINE)


def description(holder: dict[str, Any]) -> str:
    text = holder.get("description")
    return text.strip() if isinstance(text, str) else ""


def types(nodes: list[Node]) -> list[str]:
    """The types that these schemas name, other than null."""
    given = [node.schema.get("type") for node in nodes]
    if len(given) == 1 and isinstance(given[0], str) and given[0] != "null":
        return [given[0]]
    names = [name for kind in given for name in (kind if isinstance(kind, list) else [kind])]
    return list(dict.fromkeys(name for name in names if isinstance(name, str) and name != "null"))


def has(nodes: list[Node], *keywords: str) -> bool:
    return any(keyword in node.schema for node in nodes for keyword in keywords)


class Subject:
    def __init__(self, tool: dict[str, Any]) -> None:
        """`tool` has a name and an input schema. Raises `LimitError`."""
        self.name: str = tool["name"]
        self.text = description(tool)
        self.outline = Outline(tool["inputSchema"])
        self._declared: dict[Node, set[str]] = {}

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Without the branches of a union that only narrow what their object has declared."""
        return [p for p in self.outline.parameters if not self._narrows(p.node)]

    @staticmethod
    def _narrows(node: Node) -> bool:
        holder = node.parent
        while holder and holder.keyword in BRANCHES and (holder := holder.parent):
            declared = holder.schema.get("properties")
            if isinstance(declared, dict) and node.key in declared:
                return True
        return False

    def declared(self, node: Node) -> set[str]:
        """The properties of an object, and of its branches and what it refers to."""
        if node not in self._declared:
            groups = [facet.schema.get("properties") for facet in self.outline.facets(node)]
            self._declared[node] = {name for group in groups if isinstance(group, dict) for name in group}
        return self._declared[node]

    @cached_property
    def anchors(self) -> set[str]:
        """What a `$ref` may name, other than by a pointer."""
        marks = {"$id": "", "$anchor": "#"}
        return {
            f"{marks[key]}{n.schema[key]}" for n in self.outline.nodes for key in marks if key in n.schema
        }

    @cached_property
    def documented(self) -> dict[str, Entry]:
        """The entries of the parameter section in the tool's description, by name."""
        if "\n" not in self.text and ":param" not in self.text:
            return {}
        lines = self.text.split("\n")
        # A line that isn't indented may be a heading, such as "Returns:". A name in lower case is not.
        names = self.declared(self.outline.root).union(_LOWER_NAME.findall(self.text))
        entries = [entry for section in parameter_sections(lines, names) for entry in section.entries]
        return {name.strip(): entry for entry in entries for name in re.split("[,/]| and ", entry.name)}

    def own_text(self, parameter: Parameter) -> str:
        """What the schema says of a parameter, on itself or on what it consists of."""
        return description(parameter.node.schema) or next(
            filter(None, (description(n.schema) for n in self.outline.facets(parameter.node, ELEMENTS))), ""
        )

    def texts(self, parameter: Parameter) -> list[str]:
        """All that is written about a parameter."""
        entry = self.documented.get(parameter.name)
        return [text for text in (description(parameter.node.schema), entry.text if entry else "") if text]

    def at(self, parameter: Parameter, check: str, message: str, fix: str) -> Finding:
        found = finding(check, self.name, parameter.node.path, message, fix)
        return found._replace(parameter=parameter.name)
