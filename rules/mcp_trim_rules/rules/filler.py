"""A description of which every word has a source in the rest of its tool. See the `evidence` package."""

from ..draft import Draft, Rule
from ..evidence.filler import filler_evidence


def _edit(draft: Draft) -> None:
    for node, text in draft.unread().items():
        if evidence := filler_evidence(text, node, draft):
            draft.remove(node, "description", evidence)


RULE = Rule("filler", "safe", "Removes a description that the names and the schema already give.", _edit)
