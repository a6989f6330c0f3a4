"""A tool's parameters at every depth, under the names that a person would give them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from .references import local_pointer
from .walk import COMBINERS, MAX_DEPTH, Node, walk

ROOT = "/inputSchema"
BRANCHES = frozenset(COMBINERS)
ELEMENTS = BRANCHES | {"items", "prefixItems"}
_DECLARING = ELEMENTS | {"properties", "additionalProperties", "patternProperties"}  # Not `if` or `not`.
_MAX_FACETS = 256  # Keeps the work linear when many parameters share one huge union.


class Outline:
    """Its nodes are linked copies, as `walk` makes them. Raises `LimitError` as `walk` does."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self.nodes = walk(schema, ROOT)
        self.root = self.nodes[0]
        self._by_path = {node.path: node for node in self.nodes}
        self._children: dict[Node | None, list[Node]] = defaultdict(list)
        for node in self.nodes:
            self._children[node.parent].append(node)

    def target(self, node: Node) -> Node | None:
        pointer = local_pointer(node.schema.get("$ref"))
        return None if pointer is None else self._by_path.get(ROOT + pointer)

    def facets(self, node: Node, keywords: Collection[str] = BRANCHES) -> list[Node]:
        """The schemas that speak of the same value: itself, what it refers to, and its branches."""
        if node not in self._children and "$ref" not in node.schema:
            return [node]
        found, seen = [node], {node}
        for facet in found:
            for other in (self.target(facet), *islice(self._children.get(facet, ()), _MAX_FACETS)):
                if other and other not in seen and (other.keyword in keywords or other is self.target(facet)):
                    seen.add(other)
                    found.append(other)
            if len(found) > _MAX_FACETS:
                break
        return found

    def _reached(self, shared: Container[Node | None]) -> Iterator[tuple[Node, tuple[str, ...]]]:
        """Each schema in use, once, with the names that lead to it. A `shared` definition starts afresh."""
        stack: list[tuple[Node, tuple[str, ...]]] = [(self.root, ())]
        seen = set()
        while stack:
            node, names = stack.pop()
            if node in seen:
                continue
            seen.add(node)
            yield node, names
            stack += [
                (child, (*names, child.name) if child.keyword == "properties" else names)
                for child in reversed(self._children.get(node, ()))
                if child.keyword in _DECLARING
            ]
            # zod refers to another property. That one keeps the name of its own place.
            if (target := self.target(node)) and target.keyword not in _DECLARING:
                stack.append(
                    (target, (target.name,) if target in shared or len(names) > MAX_DEPTH else names)
                )

    @cached_property
    def _places(self) -> dict[str, list[Node]]:
        """Names survive trimming, which drops unused definitions and inlines those that are used once."""
        in_use = self._reached(()) if any("$ref" in node.schema for node in self.nodes) else ()
        uses = Counter(self.target(node) for node, _ in in_use)
        places = defaultdict(list)
        for node, names in self._reached({target for target, count in uses.items() if count > 1}):
            if node.keyword == "properties":
                places[".".join(names)].append(node)
        return places

    @cached_property
    def names(self) -> dict[Node, str]:
        """Each parameter's name: `width`, `filter.status`, `Address.city` in a definition that is used in
        several places, or `shape.size#2` where several branches of a union have `size`."""
        return {
            node: f"{name}#{number}" if len(nodes) > 1 else name
            for name, nodes in self._places.items()
            for number, node in enumerate(nodes, 1)
        }

    def find(self, name: str) -> list[Node]:
        """What a name stands for. Without its `#2`, that is the property in every branch."""
        branches = self._places.get(name.rpartition("#")[0], [])
        return self._places.get(name) or [node for node in branches if self.names[node] == name]
