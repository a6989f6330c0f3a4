"""A first sentence that would be filler if it stood alone."""

from ..draft import Draft, Rule
from ..evidence.description import LONGEST
from ..evidence.sources import is_filler
from ..text.sentences import LEANING, with_gaps


def _edit(draft: Draft) -> None:
    for node in draft.unread():
        text = node.schema["description"]
        if node.keyword == "properties" and "." in text[:LONGEST]:
            opening, gap = with_gaps(text)[0]
            rest = text[len(opening + gap) :]
            stands_alone = rest[:1].isupper() and not LEANING.match(rest) and not rest.startswith("It ")
            if stands_alone and is_filler(opening, node, draft):
                draft.describe(node, rest)


RULE = Rule("filler-openings", "safe", "Removes a first sentence that only restates the name.", _edit)
