"""A model can leave an optional parameter out, so it has no need to know that null does the same."""

import re

from ..draft import Draft, Rule
from ..schema.references import referred_to
from ..schema.walk import COMBINERS, Node
from .wrappers import can_merge

# Where prose speaks of null, sending it may differ from leaving it out.
_NULL = re.compile(r"(?i:\b(?:null|nil)\b)|(?i:\b(?:pass|set to|use)) None\b|置空|清空|清除")
_CLEARING = re.compile(r"\bNone\b|(?i:\b(?:clear|unset|unassign))")


def _edit(draft: Draft) -> None:
    if not all(references.understood for references in draft.references):
        return
    nodes = draft.input_nodes
    mention_null = {node for node in (draft.top, *nodes) if _NULL.search(node.description)}
    mention_null.update(node for node in draft.described() if _CLEARING.search(node.description))
    draft.run_again |= bool(mention_null)  # That prose may yet be removed.
    if draft.top in mention_null:
        return
    required_somehow = {
        str(name)
        for node in nodes
        if node.keyword in (*COMBINERS, "then", "else") and "type" not in node.schema
        if isinstance(node.schema.get("required"), list)
        for name in node.schema["required"]
    }
    editable = set(draft.loosenable())  # Narrowing is unsafe in the same places.
    for branch in reversed(nodes):
        node = branch.parent
        if branch.keyword != "anyOf" or not node or node not in editable or branch not in editable:
            continue
        is_plain = mention_null.isdisjoint((branch, node, node.parent)) and node.key not in required_somehow
        if is_plain and _is_optional(node) and _can_stand_alone(branch, node):
            draft.merge(node, "anyOf", branch.schema, branch.path)


def _is_optional(node: Node) -> bool:
    return node.keyword == "properties" and not node.required and "default" not in node.schema


def _can_stand_alone(branch: Node, node: Node) -> bool:
    if node.schema.get("anyOf") not in ([branch.schema, {"type": "null"}], [{"type": "null"}, branch.schema]):
        return False
    target = referred_to(branch, branch.schema)
    if "anyOf" in branch.schema or "anyOf" in target or "$ref" in target:
        return False
    return can_merge(node, "anyOf", branch.schema)


RULE = Rule(
    "null-branches", "compact", "Removes the `null` branch of an optional parameter.", _edit, ("anyOf",)
)
