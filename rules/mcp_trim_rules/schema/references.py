"""What points at what within one schema."""

import json
import re
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from mcp_trim_json import as_text

from .walk import DEFINITIONS, HOLDERS, Node, escape, steps

# With these, a reference may name a schema by something other than its place.
_ANCHORS = frozenset({"$id", "id", "$anchor", "$dynamicAnchor", "$dynamicRef", "$recursiveRef"})
_PLAIN = HOLDERS | {"type", "title", "description", "required", "enum", "const", "default", "$ref"}
_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
_POINTER = re.compile(r'"(#/(?:[^"\\]|\\.)*+)"')


def local_pointer(ref: object) -> str | None:
    """The JSON pointer in a `$ref` to a place in the same schema. None for any other reference."""
    return unquote(ref[1:]) if isinstance(ref, str) and ref[:2] in ("#", "#/") else None


def resolve(root: dict[str, Any], ref: object) -> dict[str, Any] | bool | None:
    """The schema within `root` that a `$ref` names. None if it leads outside, or nowhere."""
    if (pointer := local_pointer(ref)) is None:
        return None
    value: Any = root
    for step in steps(pointer):
        if isinstance(value, list) and _INDEX.fullmatch(step):
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, dict | bool) else None


def referred_to(node: Node, schema: dict[str, Any]) -> dict[str, Any]:
    """What the `$ref` of `schema` names, or else an empty schema. `schema` is at or just below `node`."""
    found = resolve([*node.lineage()][-1].schema, schema["$ref"]) if "$ref" in schema else None
    return found if isinstance(found, dict) else {}


class References:
    """The references of one walked schema."""

    def __init__(self, nodes: list[Node]) -> None:
        self.root = root = nodes[0]
        self.definitions = {n.path: n for n in nodes if n.parent is root and n.keyword in DEFINITIONS}
        self.home: dict[Node, Node] = {}
        """The definition, or else the root, that each node is part of."""
        self.users: dict[Node, list[Node]] = defaultdict(list)
        """For each definition, the nodes that point at it or into it."""
        self.pinned: set[str] = set()
        """Paths that a pointer ends at or leads through, other than by a plain `$ref` to a definition."""
        self.understood = True
        """False if some reference can't be followed, so that anything may be its target."""
        for node in nodes:
            is_definition = node.parent is root and node.keyword in DEFINITIONS
            self.home[node] = self.home[node.parent] if node.parent and not is_definition else node
            if "$ref" in node.schema:
                self._follow(node, node.schema["$ref"], plain=True)
            if not _PLAIN.issuperset(node.schema):
                self._follow_unusual(node)

    def _follow(self, node: Node, ref: object, *, plain: bool) -> None:
        if (pointer := local_pointer(ref)) is None:
            self.understood = False
            return
        keys = [escape(key) for key in steps(pointer)][:200]
        paths = ["/".join([self.root.path, *keys[: end + 1]]) for end in range(len(keys))]
        definition = self.definitions.get(paths[1]) if len(keys) > 1 else None
        if definition:
            self.users[definition].append(node)
        if not (definition and plain and len(keys) == 2):
            self.pinned.update(paths)
        if len(keys) == 1 or (keys and keys[0] not in ("properties", *DEFINITIONS)):
            self.pinned.add(self.root.path)

    def _follow_unusual(self, node: Node) -> None:
        """Pointers also stand in a discriminator's mapping, and in keywords that we don't know."""
        for keyword, value in node.schema.items():
            if keyword in _ANCHORS and (node.parent or keyword != "$id"):
                self.understood = False
            elif keyword not in _PLAIN and isinstance(value, dict | list | str):
                for pointer in _POINTER.findall(as_text(value)):
                    self._follow(node, json.loads(f'"{pointer}"'), plain=False)
        discriminator = node.schema.get("discriminator")
        mapping = discriminator.get("mapping") if isinstance(discriminator, dict) else None
        for name in mapping.values() if isinstance(mapping, dict) else ():
            for keyword in DEFINITIONS:
                if f"{self.root.path}/{keyword}/{name}" in self.definitions:
                    self._follow(node, f"#/{keyword}/{name}", plain=False)
