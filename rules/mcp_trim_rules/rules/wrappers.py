"""`allOf`, `anyOf` or `oneOf` around a single schema."""

from typing import Any

from ..draft import Draft, Rule
from ..schema.walk import ANNOTATIONS, COMBINERS, Node

_PLACED = frozenset({"$id", "$schema", "$anchor", "$dynamicAnchor", "$defs", "definitions"})


def can_merge(node: Node, key: str, body: Any) -> bool:
    """Whether `body` can stand in the place of the node's `key` with nothing lost and no new meaning."""
    if not (isinstance(body, dict) and node.parent and _PLACED.isdisjoint(body)):
        return False
    if ANNOTATIONS.issuperset(body):
        return False
    others = [other for other in node.schema if other != key]
    if "$ref" in body and others:
        return False  # Some model APIs refuse a `$ref` with anything beside it.
    return all(
        (other in ANNOTATIONS or other == "type") and repr(node.schema[other]) == repr(body[other])
        if other in body
        else other in ANNOTATIONS
        for other in others
    )


def _edit(draft: Draft) -> None:
    if not all(references.understood for references in draft.references):
        return
    for branch in reversed(draft.nodes):
        node, keyword = branch.parent, branch.keyword
        if keyword not in COMBINERS or branch.key != 0 or not node or node in draft.frozen:
            continue
        if len(node.schema[keyword]) == 1 and can_merge(node, keyword, branch.schema):
            draft.merge(node, keyword, branch.schema, branch.path)


RULE = Rule("wrappers", "safe", "Unwraps an `allOf`, `anyOf` or `oneOf` of one schema.", _edit, COMBINERS)
