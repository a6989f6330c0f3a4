"""A first sentence that would be filler if it stood alone."""

import re

from ..draft import Draft, Rule
from ..evidence.description import LONGEST
from ..evidence.sources import is_filler
from ..text.sentences import LEANING

_BREAK = re.compile(rf"(?<!\b[Mm]ax)(?<!\b[Mm]in)\.\s++(?!{LEANING.pattern}|It )(?=[A-Z])")


def _edit(draft: Draft) -> None:
    for node in draft.unread():
        text = node.schema["description"]
        stop = text.find(".", 0, LONGEST)
        if stop > 0 and node.keyword == "properties" and (gap := _BREAK.match(text, stop)):
            opening = text[: stop + 1]
            if is_filler(opening, node, draft):
                draft.describe(node, text[gap.end() :])


RULE = Rule("filler-openings", "safe", "Removes a first sentence that only restates the name.", _edit)
