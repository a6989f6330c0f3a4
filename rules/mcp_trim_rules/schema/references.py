"""What points at what within one schema."""

import json
import re
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

from .walk import DEFINITIONS, HOLDERS, Node, escape, steps

# With these, a reference may name a schema by something other than its place.
_ANCHORS = frozenset({"$id", "id", "$anchor", "$dynamicAnchor", "$dynamicRef", "$recursiveRef"})
_PLAIN = HOLDERS | {"type", "title", "description", "required", "enum", "const", "default", "$ref"}
_POINTER = re.compile(r'"(#/(?:[^"\\]|\\.)*+)"')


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

    def target(self, schema: dict[str, Any]) -> Node | None:
        """The definition that this schema's `$ref` names."""
        ref = schema.get("$ref")
        return self.definitions.get(self.root.path + unquote(ref[1:])) if isinstance(ref, str) else None

    def _follow(self, node: Node, ref: object, *, plain: bool) -> None:
        if not (isinstance(ref, str) and ref[:2] in ("#", "#/")):
            self.understood = False
            return
        keys = [escape(key) for key in steps(unquote(ref))][:200]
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
                for pointer in _POINTER.findall(json.dumps(value)):
                    self._follow(node, json.loads(f'"{pointer}"'), plain=False)
        discriminator = node.schema.get("discriminator")
        mapping = discriminator.get("mapping") if isinstance(discriminator, dict) else None
        for name in mapping.values() if isinstance(mapping, dict) else ():
            for keyword in DEFINITIONS:
                if f"{self.root.path}/{keyword}/{name}" in self.definitions:
                    self._follow(node, f"#/{keyword}/{name}", plain=False)
