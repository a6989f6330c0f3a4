"""The one schema walk. Only this module knows which keys hold schemas, names or literals."""

from typing import Any

MAX_DEPTH = 64
"""Schemas within schemas. Real tools stay under 20."""

DEFINITIONS = ("$defs", "definitions")
_BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS})
_IN_PLACE = frozenset(
    """items prefixItems additionalItems unevaluatedItems contains additionalProperties propertyNames
    unevaluatedProperties anyOf oneOf allOf not if then else""".split()
)
_HOLDERS = _BY_NAME | _IN_PLACE


class LimitError(ValueError):
    """A tool is past one of the stated limits."""


class Node:
    """One schema, and where it stands."""

    __slots__ = ("depth", "key", "keyword", "name", "parent", "path", "schema")

    def __init__(
        self, schema: dict[str, Any], path: str, parent: "Node | None", keyword: str, key: str | int | None
    ) -> None:
        self.schema = schema
        self.path = path
        """JSON pointer, beginning with the `path` given to `walk`."""
        self.parent = parent
        self.keyword = keyword
        """The parent's key that holds this schema, such as `properties` or `items`. Empty for the root."""
        self.key = key
        """Its name or index under that keyword, if it has one."""
        self.depth: int = parent.depth + 1 if parent else 0
        self.name: str = key if isinstance(key, str) else parent.name if parent else ""
        """The nearest property or definition name at or above this schema."""

    @property
    def required(self) -> bool:
        """Whether this is a property that its object requires."""
        names = self.parent.schema.get("required") if self.parent else None
        return self.keyword == "properties" and isinstance(names, list) and self.key in names


def escape(key: str) -> str:
    """`key` as one step of a JSON pointer."""
    return key.replace("~", "~0").replace("/", "~1")


def walk(schema: dict[str, Any], path: str = "") -> list[Node]:
    """Every schema in `schema`, itself first and parents before children. `$ref` is not followed.

    The nodes hold copies, linked to one another, so editing them leaves `schema` as it was.
    Raises `LimitError` past `MAX_DEPTH`.
    """
    nodes = [Node(schema.copy(), path, None, "", None)]
    for node in nodes:
        if not _HOLDERS.isdisjoint(node.schema):
            _add_children(node, nodes)
    return nodes


def _add_children(node: Node, nodes: list[Node]) -> None:
    if node.depth >= MAX_DEPTH:
        raise LimitError(f"its schema is nested more than {MAX_DEPTH} deep")
    schema = node.schema
    for keyword, held in schema.items():
        if keyword not in _HOLDERS:
            continue
        path = f"{node.path}/{keyword}"
        if isinstance(held, dict):
            schema[keyword] = held = held.copy()
            if keyword in _IN_PLACE:
                nodes.append(Node(held, path, node, keyword, None))
                continue
            for name, child in held.items():
                if isinstance(child, dict):
                    held[name] = child = child.copy()
                    nodes.append(Node(child, f"{path}/{escape(name)}", node, keyword, name))
        elif isinstance(held, list) and keyword in _IN_PLACE:
            schema[keyword] = held = [child.copy() if isinstance(child, dict) else child for child in held]
            nodes += [
                Node(child, f"{path}/{index}", node, keyword, index)
                for index, child in enumerate(held)
                if isinstance(child, dict)
            ]
