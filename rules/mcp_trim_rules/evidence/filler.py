"""Matches a description against the forms that filler takes, and says where each of its words comes from."""

import re
from functools import cache, lru_cache
from itertools import chain, groupby
from typing import NamedTuple

from ..draft import Draft
from ..model import Evidence
from ..schema.walk import Node
from ..text.normal_form import normal_words, singular, singular_words, written_and_normal
from ..text.word_lists import english
from . import forms
from .class_names import repeats_names
from .name_slots import Parameter, Slots, name_slots, parameter_at
from .tool_action import LONGEST, Action, action_of
from .tool_slots import tool_slots, verb_forms

_GENERATOR = "a generator's phrase"
_SOURCES = {
    slot: source
    for source, slots in {
        "the name": "name part_of_name code_name thing path amount flag switch include",
        "the schema": "type list list_of whether presence",
        "the name above it": "parent",
        "the tool's verb": "verb to_verb its_verb is_there new filter task containing added_to",
        "the tool's object": "object owner attribute_owner new_thing results listed",
        "the tool's name": "tool rest product",
        _GENERATOR: "class_word",
    }.items()
    for slot in slots.split()
}
# The words that can be in filler whatever the tool is.
_COMMON_WORDS = english.CLASS_WORDS.union(
    *english.TYPES.values(),
    english.PREPOSITIONS,
    ["optional", "required", "name", "pull", "display", "desired", "detail", *english.ANY_THING],
    re.findall("[a-z]+", str([forms.ALL, forms.WHEN_READING, forms.FIXED_WORDS, english.LONG_NAMES])),
)
_LABEL = re.compile(
    r"(?i)(?:(?:path|query|header|body|form|input) )?(?:param(?:eter)?|arg(?:ument)?|field|property|参数)"
    r"(?: ?[:：] ?| (?=['\"`]))|(?:please )?(?:specif(?:y|ies)|enter|provide) (?=the )"
)
_STRUCT = re.compile(r"(\w++) (?:struct for \1|the model '\1')")
_PRESENCE = re.compile(r"(?i)^[(（](optional|required)[)）]|[(（](optional|required)[)）]$")
# Any other punctuation may be a format or a value: "owner:repo", "lng, lat", "(s)".
_WORDS_ONLY = re.compile(r"(?:[\w\s]|(?<=\w)-(?=\w)|(?<=[Tt]rue),)*+")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
_UNIQUE = re.compile(r"(?i)(?<!\ba )\b(?:globally )?unique (?=\w*id\b|identifier\b)")


class _Part(NamedTuple):
    """A slot or some fixed words in a form."""

    slot: str
    phrases: frozenset[str]
    is_optional: bool


class _Text(NamedTuple):
    label: str
    """What a generator put first, such as "Path parameter:"."""
    written: tuple[str, ...]
    places: tuple[int, ...]
    """Which of `written` are not articles."""
    words: tuple[str, ...]
    """Those, in normal form."""
    uncommon: tuple[str, ...]
    """Those that only the tool or the names above the parameter could give."""


def filler_evidence(text: str, node: Node, draft: Draft) -> Evidence | None:
    """A source for every word of `text`, as the description of this schema. None if some word has none."""
    if draft.options.filler and _is_users_filler(text, node, draft):
        return ((text, "a phrase in `rules.filler`"),)
    if len(text) > LONGEST or len(node.name) > LONGEST:
        return None
    bare = text.strip().removesuffix(".").removesuffix("。")
    if not text.strip() or bare in english.MARKERS or bare.lower() in english.PLACEHOLDERS:
        return ((text, "a placeholder"),)
    if struct := _STRUCT.fullmatch(bare):
        return ((text, _GENERATOR),) if repeats_names(struct[1], node, draft) else None
    if "nique" in bare and (bare[:4].lower() == "the " or not _creates(draft)):
        bare = _UNIQUE.sub(
            "", bare
        )  # Any ID is unique, but of a new thing's it says that the caller makes it up.
    if (read := _read(bare, node.name)) is None:
        return None
    parameter = parameter_at(node)
    return _from_parameter_alone(read, parameter) or _from_tool(read, parameter, node, draft)


def _creates(draft: Draft) -> bool:
    return any(clause.kind == "create" for clause in action_of(draft.name, draft.description).clauses)


def _is_users_filler(text: str, node: Node, draft: Draft) -> bool:
    phrases = (p.replace("{name}", node.name).replace("{tool}", draft.name) for p in draft.options.filler)
    return _squeezed(text) in map(_squeezed, phrases)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_'\"`-]", "", text.casefold()).rstrip(".。")


@lru_cache(maxsize=2048)
def _read(text: str, name: str) -> _Text | None:
    """The words of a description. None if it has anything besides words."""
    label = match[0] if (match := _LABEL.match(text)) else ""
    text = text[len(label) :].replace("[]", " array") if text.endswith("[]") else text[len(label) :]
    for quote in "'\"`":
        text = text.replace(f"{quote}{name}{quote}", name)
    text = _POSSESSIVE.sub("", _PRESENCE.sub(r" \1\2 ", text))
    if not _WORDS_ONLY.fullmatch(text) or not (pairs := written_and_normal(text)):
        return None
    places = tuple(place for place in range(len(pairs)) if not _is_article(pairs, place))
    words, own = tuple(pairs[place][1] for place in places), "".join(singular_words(name))
    nouns = [singular(part) for word in words for part in word.split()]
    uncommon = tuple(word for word in nouns if word not in _COMMON_WORDS and word not in own)
    return _Text(label, tuple(word for word, _ in pairs), places, words, uncommon)


def _is_article(pairs: list[tuple[str, str]], place: int) -> bool:
    """Not the letter in "Grade A" or "plan A price"."""
    written, normal = pairs[place]
    if not written.isascii():
        return normal in english.ARTICLES
    return normal in english.ARTICLES and place < len(pairs) - 1 and (not place or written.islower())


@lru_cache(maxsize=2048)
def _from_parameter_alone(text: _Text, parameter: Parameter) -> Evidence | None:
    """Most filler needs no more, and a gateway repeats it thousands of times."""
    return None if text.uncommon else _match(text, name_slots(parameter), ())


def _from_tool(text: _Text, parameter: Parameter, node: Node, draft: Draft) -> Evidence | None:
    action = action_of(draft.name, draft.description)
    if text.uncommon:  # Most descriptions have a word that no slot can hold, and need no closer look.
        known = _words_of(action) + "".join(singular_words(node.parent.name[:LONGEST] if node.parent else ""))
        if not all(word in known for word in text.uncommon):
            return None
    slots = tool_slots(parameter, node, action)
    meanings = forms.WHEN_READING if action.only_reads else forms.USUAL_MEANINGS
    usual = meanings.get("".join(normal_words(node.name)), ()) if "results" in slots else ()
    return _match(text, slots, usual)


@lru_cache(maxsize=256)
def _words_of(action: Action) -> str:
    words = [*action.name, *action.product, *action.branded]
    for clause in action.clauses:
        words += [*clause.object, *clause.rest, *chain(*map(verb_forms, clause.verbs))]
    return " ".join(words)


def _match(text: _Text, slots: Slots, usual: tuple[str, ...]) -> Evidence | None:
    for source, group in (
        ("grammar", forms.GRAMMAR),
        (_GENERATOR, forms.GENERATORS),
        ("grammar", forms.PLACES + forms.FLAGS + forms.FILTERS),
        ("the usual meaning of the name", usual),
    ):
        for form in group:
            if (filled := _fill(_parts(form), text.words, slots)) is not None:
                return _evidence(text, [_SOURCES.get(slot, source) for slot in filled])
    return None


@cache
def _parts(form: str) -> tuple[_Part, ...]:
    parts = []
    for part in f"{{presence}}? {form} {{presence}}?".split():
        bare = part.removesuffix("?")
        slot = bare.strip("{}") if bare.startswith("{") else ""
        parts.append(_Part(slot, frozenset(() if slot else bare.replace("_", "").split("|")), bare != part))
    return tuple(parts)


def _fill(parts: tuple[_Part, ...], words: tuple[str, ...], slots: Slots) -> list[str] | None:
    """The slot that takes each word, or None if the parts can't take exactly these words."""
    if not parts:
        return None if words else []
    part, phrase = parts[0], ""
    if phrases := slots.get(part.slot, part.phrases):
        for count, word in enumerate(words, 1):
            phrase += word.replace(" ", "")
            if phrase in phrases and (rest := _fill(parts[1:], words[count:], slots)) is not None:
                return [part.slot] * count + rest
    return _fill(parts[1:], words, slots) if part.is_optional else None


def _evidence(text: _Text, sources: list[str]) -> Evidence:
    by_place = dict(zip(text.places, sources, strict=True))
    runs = groupby(enumerate(text.written), lambda word: by_place.get(word[0], "grammar"))
    evidence = tuple((" ".join(word for _, word in run), source) for source, run in runs)
    return ((text.label.strip(), _GENERATOR), *evidence) if text.label else evidence
