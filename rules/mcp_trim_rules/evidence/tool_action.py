"""What a tool's name and first sentence say that it does."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..draft import Draft
from ..text import concepts as known
from ..text.concepts import concepts
from .description import LONGEST

_SUMMARY = re.compile(r"[^\n.。:：]{0,160}")
# Where a summary offers a choice or a list, a parameter that picks from it says something.
_CHOICE = re.compile(r"(?:^| )[^ ,/]++(?:[,/]| or | and )| with ")
_VERSION = re.compile(r"[vV]\d++")


class Purpose(NamedTuple):
    name: frozenset[str]
    acts_on: tuple[str, ...]
    """The words that the name ends with, such as "issue comment". Empty if it acts on two things."""
    verbs: frozenset[str]
    """The ways to say what it does."""
    summary: frozenset[str]
    has_two_ends: bool
    """It moves, copies or converts something."""


def purpose_of(draft: Draft) -> Purpose:
    summary = _SUMMARY.match(draft.description)
    return _read(draft.name[:LONGEST], summary[0] if summary else "")


@lru_cache(maxsize=256)
def _read(name: str, summary: str) -> Purpose:
    words, said = concepts(_VERSION.sub("", name)), concepts(_CHOICE.split(summary, 1)[0])
    if "or" in words[1:]:
        words, said = words[: words.index("or", 1) - 1] + words[words.index("or", 1) + 2 :], []
    kinds = [kind for kind, verbs in known.KINDS_OF_TOOL.items() if not verbs.isdisjoint(words + said[:1])]
    if "read" in kinds and name.endswith("s"):
        kinds.append("list")
    verbs = frozenset[str]().union(*(known.VERBS[kind] for kind in kinds))
    nouns = words[: words.index("by")] if "by" in words else words
    acts_on = [word for word in nouns if word not in known.EMPTY and word not in known.ASPECTS]
    if acts_on and acts_on[-1] in verbs and verbs.isdisjoint(acts_on[:-1]):
        acts_on.pop()  # As in `project-create`.
    if not known.LINKS.isdisjoint(nouns):
        acts_on = []  # As in `add_user_to_group`.
    # A merge request is a thing, not a merge.
    has_two_ends = any(word in known.MOVES and after != "request" for word, after in pairwise([*words, ""]))
    return Purpose(frozenset(words), tuple(acts_on), verbs, frozenset(said), has_two_ends)
