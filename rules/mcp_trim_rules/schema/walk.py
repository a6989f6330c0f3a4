"""The one schema walk. Only this module knows which keys hold schemas, names or literals."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

MAX_DEPTH = 64
"""Schemas within schemas. Real tools stay under 20."""
MAX_PATH = 4_000
"""Characters in a tool's name, or in the JSON pointer to a schema that holds others."""

DEFINITIONS = ("$defs", "definitions")
UNIONS = ("anyOf", "oneOf")
COMBINERS = ("allOf", *UNIONS)
_BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS})
_LISTS = frozenset({"prefixItems", *COMBINERS})
_SINGLE = frozenset(
    {"items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
)
HOLDERS = _BY_NAME | _LISTS | _SINGLE
"""Keywords whose values are schemas. Any other value is a literal, however much it looks like one."""
ANNOTATIONS = frozenset({"title", "description", "default", "examples", "example", "deprecated", "$comment"})
"""Keywords that have no bearing on which values a schema accepts."""


class LimitError(ValueError):
    """A tool is past one of the stated limits."""


class Node:
    """One schema, and where it stands."""

    def __init__(
        self, source: dict[str, Any], path: str, parent: "Node | None", keyword: str, key: Any, name: str
    ) -> None:
        self.source = source
        self.schema = source.copy()
        """A copy of `source` that holds the copies of its children, so it is safe to edit."""
        self.path = path
        """JSON pointer, beginning with the `path` given to `walk`."""
        self.parent = parent
        self.keyword = keyword
        """The parent's key that holds this schema, such as `properties` or `items`. Empty for the root."""
        self.key = key
        """Its name or index under that keyword, or None."""
        self.name = name
        """The nearest property or definition name at or above this schema."""

    @property
    def description(self) -> str:
        """Empty if it has none, or one that is not text."""
        text = self.schema.get("description")
        return text if isinstance(text, str) else ""

    @property
    def depth(self) -> int:
        return sum(1 for _ in self.lineage()) - 1

    @cached_property
    def required_names(self) -> set[str]:
        names = self.schema.get("required")
        return {name for name in names if isinstance(name, str)} if isinstance(names, list) else set()

    @cached_property
    def _needs_no_field(self) -> bool:
        """Whether an object without `required` means it, as one made from a function's signature does."""
        fields = self.source.get("properties", {}).values()
        return len(fields) == 1 or all(isinstance(field, dict) and "default" in field for field in fields)

    @property
    def required(self) -> bool:
        """Whether this is a property that its object requires."""
        return self.presence is True

    @property
    def presence(self) -> bool | None:
        """True if required, False if optional, and None if the schema doesn't tell.

        Many schemas have no `required` although the tool needs some parameters. Then only prose tells which.
        """
        if self.parent is None or self.keyword != "properties":
            return None
        if self.parent.required_names:
            return self.key in self.parent.required_names
        return False if "default" in self.schema or self.parent._needs_no_field else None

    @property
    def is_one_of_several(self) -> bool:
        """Whether this is a branch of a union that has others besides null."""
        branches = self.parent.schema.get(self.keyword, ()) if self.parent and self.keyword in UNIONS else ()
        return len(branches) > 2 or (len(branches) == 2 and {"type": "null"} not in branches)

    def lineage(self) -> Iterator["Node"]:
        """This node, then each one above it."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent


def escape(key: str) -> str:
    """`key` as one step of a JSON pointer."""
    return key.replace("~", "~0").replace("/", "~1") if "/" in key or "~" in key else key


def steps(pointer: str) -> list[str]:
    """The keys that a JSON pointer names."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """`schema` as seen through a union of one branch and null, which is how generators spell optional."""
    branches = schema.get("anyOf")
    if isinstance(branches, list) and len(branches) == 2 and {"type": "null"} in branches:
        other = branches[branches[0] == {"type": "null"}]
        if isinstance(other, dict):
            return other | schema
    return schema


def walk(schema: dict[str, Any], path: str = "") -> list[Node]:
    """Every schema in `schema`, itself first, in the order written. `$ref` is not followed.

    Raises `LimitError` past `MAX_DEPTH`.
    """
    nodes: list[Node] = []
    _visit(Node(schema, path, None, "", None, ""), nodes, 0)
    return nodes


def _visit(node: Node, nodes: list[Node], depth: int) -> dict[str, Any]:
    nodes.append(node)
    schema = node.schema
    if HOLDERS.isdisjoint(schema):
        return schema
    if depth >= MAX_DEPTH:
        raise LimitError(f"its schema is nested more than {MAX_DEPTH} deep")
    if len(node.path) > MAX_PATH:
        raise LimitError(f"the names that lead to one of its fields have more than {MAX_PATH:,} characters")
    depth += 1
    for keyword, held in node.source.items():
        if keyword not in HOLDERS:
            continue
        path = f"{node.path}/{keyword}"
        if keyword in _BY_NAME:
            if isinstance(held, dict):
                schema[keyword] = copies = held.copy()
                for key, child in held.items():
                    if isinstance(child, dict):
                        below = Node(child, f"{path}/{escape(key)}", node, keyword, key, key)
                        copies[key] = _visit(below, nodes, depth)
        elif isinstance(held, dict) and keyword not in _LISTS:
            schema[keyword] = _visit(Node(held, path, node, keyword, None, node.name), nodes, depth)
        elif isinstance(held, list) and (keyword in _LISTS or keyword == "items"):
            schema[keyword] = [
                _visit(Node(child, f"{path}/{index}", node, keyword, index, node.name), nodes, depth)
                if isinstance(child, dict)
                else child
                for index, child in enumerate(held)
            ]
    return schema
