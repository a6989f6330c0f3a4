"""Finds the form that a description fits, and names the source of each word."""

from collections import defaultdict
from functools import cache, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from ..model import Evidence
from ..text.normal_form import PLURAL
from . import forms
from .description import Description
from .name_slots import Slots, joined

GENERATOR = "a generator's phrase"
_SOURCES = {
    slot: source
    for source, slots in {
        "the name": "name part_of_name code_name identified service path amount",
        "the name of the switch": "flag state everywhere switch include",
        "the schema": "type list list_of",
        "the name above it": "parent by_verb to_match",
        "the tool's verb": "verb to_verb its_verb is_there new task containing added_to to_set mark",
        "that the tool only reads": "filter only to_list in_results",
        "the tool's object": "object owner attribute_owner on_owner new_thing results listed parts",
        "the tool's name": "tool rest product computed",
        GENERATOR: "class_word value",
    }.items()
    for slot in slots.split()
}
# The parameter's own name is not among these: "User IDs" on `user_id` says that it takes several.
_EITHER_NUMBER = frozenset(
    "object owner attribute_owner on_owner new_thing results listed parts parent tool class_word".split()
)


class _Part(NamedTuple):
    """A slot, or else a choice of fixed words."""

    slot: str
    phrases: frozenset[str]
    is_optional: bool


class _ParsedForm(NamedTuple):
    parts: tuple[_Part, ...]
    needed_slots: frozenset[str]
    needed_words: tuple[frozenset[str], ...]
    """A text must have one of each set."""
    source: str
    """What the evidence gives as the source of its fixed words."""


def match(text: Description, slots: Slots, usual: tuple[str, ...] = ()) -> Evidence | None:
    """`usual` are more forms, which hold only for this name."""
    words = [word.replace(" ", "") for word in text.words]
    runs = {run for start in range(len(words)) for run in accumulate(words[start:])}
    runs.update([run[:-1] for run in runs if run[-1] == PLURAL])
    said: dict[str, set[str]] = defaultdict(set)
    for slot, phrases in slots:
        if phrases and (found := runs & (phrases if type(phrases) is frozenset else joined(phrases))):
            said[slot] |= found
    for form in _forms_with(frozenset(said), usual):
        may_fit = not any(map(runs.isdisjoint, form.needed_words))
        if may_fit and (filled := _fill(form.parts, words, said)) is not None:
            return _evidence(text, [_SOURCES.get(slot, form.source) for slot in filled])
    return None


@lru_cache(maxsize=1024)
def _forms_with(slots: frozenset[str], usual: tuple[str, ...]) -> list[_ParsedForm]:
    return [form for form in _forms(usual) if form.needed_slots <= slots]


@cache
def _forms(usual: tuple[str, ...]) -> list[_ParsedForm]:
    if usual:
        return _forms(()) + [_parsed(form, "the usual meaning of the name") for form in usual]
    return [_parsed(form, GENERATOR if form in forms.GENERATORS else "grammar") for form in forms.ALL]


def _parsed(form: str, source: str) -> _ParsedForm:
    for short, long in forms.SHORTHANDS.items():
        form = form.replace(short, long)
    parts = []
    for part in form.split():
        bare = part.removesuffix("?")
        slot = bare.strip("{}") if bare.startswith("{") else ""
        parts.append(_Part(slot, frozenset(() if slot else bare.replace("_", "").split("|")), bare != part))
    needed = [part for part in parts if not part.is_optional]
    slots = frozenset(part.slot for part in needed if part.slot)
    return _ParsedForm(tuple(parts), slots, tuple(part.phrases for part in needed if not part.slot), source)


def _fill(parts: tuple[_Part, ...], words: list[str], slots: dict[str, set[str]]) -> list[str] | None:
    """The slot that takes each word, or None if the parts can't take exactly these words."""
    for done, (slot, fixed, is_optional) in enumerate(parts, 1):
        if phrases := slots.get(slot, fixed):
            for count, run in enumerate(accumulate(words), 1):
                fits = run in phrases or (slot in _EITHER_NUMBER and run.removesuffix(PLURAL) in phrases)
                if fits and (rest := _fill(parts[done:], words[count:], slots)) is not None:
                    return [slot] * count + rest
        if not is_optional:
            return None
    return None if words else []


def _evidence(text: Description, sources: list[str]) -> Evidence:
    by_place = dict(zip(text.places, sources, strict=True))
    runs = groupby(enumerate(text.written), lambda word: by_place.get(word[0], "grammar"))
    evidence = tuple((" ".join(word for _, word in run), source) for source, run in runs)
    return ((text.label.strip(), GENERATOR), *evidence) if text.label else evidence
