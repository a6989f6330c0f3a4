"""The parameter is a switch: "Enable CORS" says nothing of a boolean `cors`."""

import re
from collections.abc import Iterator

from ...text.normal_form import PLURAL, singular
from ...text.word_lists import english
from ..name_slots import FIXED, Slots
from ..tool_action import Action, Words, participle

_ON = ("enable", "enabled", "use")
_NO_VERB = re.compile(rf"(?:{re.escape(PLURAL)}|...ing)$")
_ACTORS = ("root", "admin", "user", "bot")
_VERBS = frozenset().union(*english.VERBS.values())
_TURNS_OFF = english.OPPOSITES | english.VERBS["delete"] | english.STOPPING_VERBS


def slots(words: Words, action: Action, written: Words) -> Slots:
    if not words:
        return
    yield "flag", _clauses(words)
    # Alone, `download` or `duplicate` reads as "do it now", and not as a setting or a state.
    is_a_command = len(words) == 1 and words[0] in _VERBS
    yield "state", () if is_a_command else _clauses(words)
    yield "everywhere", [words] if words[0] == "all" else []
    yield "parts", [clause.object[-1:] for clause in action.clauses]
    yield "task", [noun for c in action.clauses[:1] for noun in (c.verb, c.verb.removesuffix("e") + "ion")]
    yield "include", [words] if words[0] == "include" else []
    # In `disable_features`, a reader would take `cors` for what to turn off.
    if _TURNS_OFF.isdisjoint((*words, *action.name)) and not is_a_command:
        feature = tuple(word for word in words if word not in _ON)
        yield "switch", [(*feature, "mode"), (*feature, "support")]
        # Any word alone may be a verb that we don't know, such as `comment`. "Comments" and "SSL" are not.
        is_a_noun = words[1:] or _NO_VERB.search(words[0]) or words[0].upper() in written
        yield "switch", [feature] if is_a_noun and words[-1] not in english.GENERIC_NAMES else []
    # In a tool that reads, to "mark as read" is a side effect. To "create as root" tells who does it.
    if action.clauses and action.clauses[0].kind in ("create", "update") and words[-1] not in _ACTORS:
        yield "mark", [*FIXED["mark"], action.clauses[0].verb]


def _clauses(words: Words) -> Iterator[Words]:
    """`is_final` is "final", `more_needed` is "more is needed", and `allow_edits` is "edits are allowed"."""
    first, rest = words[0], words[1:]
    yield words
    if first == "is":
        yield rest
    elif rest:
        yield (first + PLURAL, *rest)
        for be in ("is", "are", "should be"):
            yield (*rest, be, participle(singular(first)))
            for start in (first, "another", "further") if first == "next" else (first,):
                yield (start, *rest[:-1], be, rest[-1]) if rest[-1].endswith("ed") else words
