"""A first sentence that would be filler if it stood alone."""

from ..draft import Draft, Rule
from ..evidence.filler import filler_evidence
from ..evidence.tool_action import LONGEST
from ..schema.walk import Node
from ..text.sentences import leans_on_previous, with_gaps

_MOST_NEIGHBOURS = 200  # Keeps the work linear.


def _edit(draft: Draft) -> None:
    for node in draft.unread():
        text = node.schema["description"]
        if node.keyword != "properties" or not any(
            stop in text[: min(LONGEST, len(text) - 1)] for stop in ".。"
        ):
            continue
        opening, gap = with_gaps(text[: 2 * LONGEST])[0]
        rest = text[len(opening + gap) :]
        if opening.endswith((".", "。")) and rest[:1].isalpha() and not leans_on_previous(rest):
            evidence = filler_evidence(opening, node, draft)
            if evidence and not _reads_like_a_neighbour(rest, node):
                draft.describe(node, rest, evidence)


def _reads_like_a_neighbour(rest: str, node: Node) -> bool:
    """Whether the opening is all that tells this description from another in the same object."""
    fields = node.parent.schema["properties"] if node.parent else {}
    return len(fields) > _MOST_NEIGHBOURS or any(
        isinstance(field, dict) and field is not node.schema and str(field.get("description")).endswith(rest)
        for field in fields.values()
    )


RULE = Rule("filler-openings", "safe", "Removes a first sentence that only restates the name.", _edit)
