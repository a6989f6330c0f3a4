"""Finds schemas that can share one description without any doubt about whose it is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from .walk import DEFINITIONS, Node, without_null

_LONGEST_PATH = 3
_MOST_NAMES = 40


def namesakes(nodes: Iterable[Node]) -> list[list[Node]]:
    """Groups of two or more schemas that have one name, or the same place under one name."""
    return _grouped((node for node in nodes if node.name), 0)


def twins(group: list[Node], step: int = 1) -> Iterator[list[Node]]:
    """The parts of a group of namesakes that look alike and all have the same description.

    Where the name leaves several descriptions, they must also have the same type and neighbours, and then the
    same names above them. So whatever looks like one of the twins means the same.
    """
    texts = [node.schema.get("description") for node in group]
    if texts.count(texts[0]) == len(texts):
        if isinstance(texts[0], str):
            yield group
    elif step <= _LONGEST_PATH + 1:
        for part in _grouped(group, step):
            yield from twins(part, step + 1)


def _grouped(nodes: Iterable[Node], step: int) -> list[list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[_look(node, step) if step else _place(node)].append(node)
    return [group for group in groups.values() if len(group) > 1]


def _place(node: Node) -> Hashable:
    if node.keyword == "properties":
        return node.name
    if node.keyword in DEFINITIONS or node.parent is None:
        return node.keyword, node.key
    return _place(node.parent), node.keyword, node.key


def _look(node: Node, step: int) -> Hashable:
    if step > 1:
        return tuple(above.key for above in node.lineage() if isinstance(above.key, str))[:step]
    schema = without_null(node.schema)
    kind = str([schema.get("type"), schema.get("enum"), schema.get("$ref")])
    return kind, _fields(schema), _fields(node.parent.schema) if node.parent else None


def _fields(schema: dict[str, object]) -> Hashable:
    names = schema.get("properties")
    if not isinstance(names, dict):
        return None
    return tuple(names) if len(names) <= _MOST_NAMES else len(names)
