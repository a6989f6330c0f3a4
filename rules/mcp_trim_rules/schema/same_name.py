"""Finds schemas that can share one description without any doubt about whose it is."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from ..text.normal_form import singular_words, states_fact
from .walk import DEFINITIONS, Node

_MOST_FIELDS = 40  # Keeps the work linear.
_FEWEST_FIELDS = 2
FEWEST_COPIES = 4


def same_named(nodes: Iterable[Node]) -> list[list[Node]]:
    """Groups of two or more schemas that have one name, or the same place under one name."""
    groups = defaultdict(list)
    for node in nodes:
        if node.name:
            groups[_place(node)].append(node)
    return [group for group in groups.values() if len(group) > 1]


def copies(nodes: Iterable[Node]) -> Iterator[list[Node]]:
    """Groups of schemas that are one part of a shared type, written out many times with one description.

    They have one name, and the same fields of their own or the same neighbours. If they state a unit, their
    objects must be called alike too: a unit on `top.width` says nothing of `bottom.width`.
    """
    groups = defaultdict(list)
    for node in nodes:
        if (holder := node.parent) and holder.name:
            fields = _fields(node) or _fields(holder)
            if _FEWEST_FIELDS <= len(fields) <= _MOST_FIELDS:
                groups[_place(node), tuple(fields)].append((node, holder.name))
    for group in groups.values():
        first = group[0][0]
        states_unit = len(group) >= FEWEST_COPIES and not _fields(first) and states_fact(first.description)
        parts = defaultdict(list)
        for node, holder_name in group:
            parts[singular_words(holder_name)[-1:] if states_unit else ()].append(node)
        for part in parts.values():
            texts = {node.description for node in part}
            if len(part) >= FEWEST_COPIES and len(texts) == 1 and all(texts):
                yield part


def _place(node: Node) -> Hashable:
    if node.keyword == "properties":
        return node.name
    if node.keyword in DEFINITIONS or node.parent is None:
        return node.keyword, node.key
    return _place(node.parent), node.keyword, node.key


def _fields(node: Node) -> Collection[str]:
    names = node.schema.get("properties")
    return names if isinstance(names, dict) else ()
