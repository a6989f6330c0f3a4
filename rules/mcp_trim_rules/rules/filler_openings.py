"""A first sentence that would be filler if it stood alone."""

import re

from ..draft import Draft, Rule
from ..evidence.filler import filler_evidence
from ..evidence.tool_action import LONGEST
from ..schema.walk import Node, without_null
from ..text.sentences import refers_back, with_gaps

_OPENING = re.compile(rf"([^.。]{{1,{LONGEST}}}+[.。])(?:\s++|(?<=。))(?=[^\W\d_])")
_MOST_NEIGHBOURS = 200  # Keeps the work linear.


def _edit(draft: Draft) -> None:
    for node, text in draft.unread().items():
        match = _OPENING.match(text) if node.keyword == "properties" else None
        # On a boolean, the rest tells what false does against what true does.
        if not match or without_null(node.schema).get("type") == "boolean":
            continue
        if evidence := filler_evidence(match[1], node, draft):
            rest = text[match.end() :]
            first, second = (with_gaps(part)[0][0] for part in (text, rest))
            is_needed = refers_back(second) or _reads_like_a_neighbour(rest, node)
            if first == match[1] and not is_needed:
                draft.describe(node, rest, evidence)


def _reads_like_a_neighbour(rest: str, node: Node) -> bool:
    """Whether the opening is all that tells this description from another in the same object."""
    fields = node.parent.schema["properties"] if node.parent else {}
    return len(fields) > _MOST_NEIGHBOURS or any(
        isinstance(field, dict) and field is not node.schema and str(field.get("description")).endswith(rest)
        for field in fields.values()
    )


RULE = Rule("filler-openings", "safe", "Removes a first sentence that only restates the name.", _edit)
