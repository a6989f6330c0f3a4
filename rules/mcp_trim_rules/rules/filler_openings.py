"""A first sentence that would be filler if it stood alone."""

import re

from ..draft import Draft, Rule
from ..phrases import LONGEST
from ..prose import sentences
from ..restatement import is_filler

_STANDS_ALONE = re.compile(r"(?!(?:Also|And|Or|But|Otherwise)\b)[A-Z]")


def _edit(draft: Draft) -> None:
    for node in draft.unread():
        text = node.schema["description"]
        if node.keyword == "properties" and "." in text[:-1]:
            opening, gap = sentences(text[: LONGEST + 10])[0]
            rest = text[len(opening) + len(gap) :]
            if (
                gap
                and _STANDS_ALONE.match(rest)
                and opening.endswith(".")
                and is_filler(opening, node, draft)
            ):
                draft.describe(node, rest)


RULE = Rule("filler-openings", "safe", "Removes a first sentence that only restates the name.", _edit)
