"""A model can leave an optional parameter out, so it has no need to know that null does the same."""

import re

from ..draft import Draft, Rule
from ..schema import COMBINERS, Node
from .wrappers import can_merge

# Where prose speaks of null, sending it may differ from leaving it out.
_NULL = re.compile(r"(?i)\b(?:null|nil)\b|置空|清空|清除")
_CLEARING = re.compile(r"\bNone\b|(?i:\b(?:clear|unset|unassign))")


def _edit(draft: Draft) -> None:
    if _NULL.search(draft.description) or not all(references.understood for references in draft.references):
        return
    nodes = draft.schemas[0]
    required_somehow = {
        str(name)
        for node in nodes
        if node.keyword in (*COMBINERS, "then", "else") and "type" not in node.schema
        if isinstance(node.schema.get("required"), list)
        for name in node.schema["required"]
    }
    count = len(draft.changes)
    for branch in reversed(nodes):
        node = branch.parent
        if branch.keyword != "anyOf" or not node or node in draft.frozen or branch in draft.frozen:
            continue
        if node.key not in required_somehow and _is_optional(node) and _can_stand_alone(branch, node, draft):
            draft.merge(node, "anyOf", branch.schema, branch.path)
    if len(draft.changes) > count:
        draft.refresh()


def _is_optional(node: Node) -> bool:
    if node.keyword != "properties" or node.required or "default" in node.schema:
        return False
    return not any(above.keyword in ("not", "if") for above in node.lineage())


def _can_stand_alone(branch: Node, node: Node, draft: Draft) -> bool:
    if node.schema.get("anyOf") not in ([branch.schema, {"type": "null"}], [{"type": "null"}, branch.schema]):
        return False
    prose = " ".join(str(n.schema.get("description", "")) for n in (node, branch, node.parent) if n)
    if _NULL.search(prose) or _CLEARING.search(prose):
        draft.unsettled = True
        return False
    targets = [references.target(branch.schema) for references in draft.references[:1]]
    is_union = (
        any(n and ("anyOf" in n.schema or "$ref" in n.schema) for n in targets) or "anyOf" in branch.schema
    )
    return not is_union and can_merge(node, "anyOf", branch.schema)


RULE = Rule(
    "null-branches",
    "compact",
    "Removes the `null` branch of an optional parameter.",
    _edit,
    frozenset({"anyOf"}),
)
