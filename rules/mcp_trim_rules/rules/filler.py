"""A description that can be worked out from the names, the schema and the tool's summary."""

from ..draft import Draft, Rule
from ..evidence.sources import is_filler


def _edit(draft: Draft) -> None:
    for node in draft.unread():
        if is_filler(node.schema["description"], node, draft):
            draft.remove(node, "description")


RULE = Rule("filler", "safe", "Removes a description that the names and the schema already give.", _edit)
