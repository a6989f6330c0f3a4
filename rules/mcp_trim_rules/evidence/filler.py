"""Decides whether a description is filler, by looking for a source for each of its words."""

import re
from typing import NamedTuple

from ..draft import Draft
from ..list_cache import list_cache
from ..model import Evidence
from ..schema.walk import Node
from ..text.normal_form import singular, singular_words
from ..text.word_lists import english
from . import forms
from .class_names import repeats_names
from .description import Description, read
from .matching import GENERATOR, match
from .name_slots import Parameter, name_slots
from .tool_action import LONGEST, Action, action_of, gerund, participle
from .tool_slots import match_in_tool

_MOST_OTHER_WORDS = 5
_STRUCT = re.compile(r"(\w++) (?:struct for \1|the model '\1')\.?")
_UNIQUE = re.compile(r"(?i)(?<!\ba )\b(?:globally )?unique (?=\w*id\b|identifier\b)")
# The words that can be in filler whatever the names are.
_COMMON_WORDS = english.CLASS_WORDS.union(
    *english.TYPES.values(),
    english.PREPOSITIONS,
    ["optional", "required", "name", "pull", "display", "desired", "detail", *english.ANY_THING],
    re.findall("[a-z]+", str([forms.ALL, forms.WHEN_READING, forms.FIXED_WORDS, english.LONG_NAMES])),
)


class _FirstLook(NamedTuple):
    """What the parameter's name alone can tell."""

    evidence: Evidence | None = None
    description: Description | None = None
    """Where the schema or the tool may tell more."""
    other_words: tuple[str, ...] = ()
    """Those that only the tool or the names above the parameter could give."""


def filler_evidence(text: str, node: Node, draft: Draft) -> Evidence | None:
    """A source for every word of `text`, as the description of this schema. None if some word has none."""
    if draft.options.filler and _is_users_filler(text, node, draft):
        return ((text, "a phrase in `rules.filler`"),)
    if len(text) > LONGEST or len(node.name) > LONGEST:
        return None
    # Any ID is unique. But a "unique ID" of something new is one that the caller makes up.
    if "nique" in text and (unique := _UNIQUE.search(text)):
        if text[:4].lower() != "the " and _creates(draft):
            return None
        rest = filler_evidence(text.replace(unique[0], "", 1), node, draft)
        return rest and (*rest, (unique[0].strip(), "what any ID is"))
    evidence, description, other_words = _first_look(text, node.name)
    if evidence:
        return evidence
    if (" struct " in text or " model '" in text) and (struct := _STRUCT.fullmatch(text)):
        return ((text, GENERATOR),) if repeats_names(struct[1], node, draft) else None
    if not description:
        return None
    action = action_of(draft.name, draft.description)
    if other_words:  # Most descriptions have a word that no slot can hold, and need no closer look.
        known = _words_of(action) + "".join(singular_words(node.parent.name[:LONGEST] if node.parent else ""))
        if not all(map(known.__contains__, other_words)):
            return None
    return match_in_tool(description, node, action)


@list_cache
def _first_look(text: str, name: str) -> _FirstLook:
    """Most filler needs no more, and a gateway repeats it thousands of times."""
    bare = text.strip().removesuffix(".").removesuffix("。")
    if not text.strip() or bare in english.MARKERS or bare.lower() in english.PLACEHOLDERS:
        return _FirstLook(((text, "a placeholder"),))
    if not (description := read(bare, name)):
        return _FirstLook()
    own = "".join(singular_words(name))
    words = map(singular, " ".join(description.words).split())
    other_words = tuple([word for word in words if word not in _COMMON_WORDS and word not in own])
    if len(other_words) > _MOST_OTHER_WORDS:
        return _FirstLook()
    evidence = None if other_words else match(description, name_slots(Parameter(name)))
    return _FirstLook(evidence, description, other_words)


@list_cache
def _words_of(action: Action) -> str:
    words = [*action.name, *action.product, *action.branded]
    for clause in action.clauses:
        words += [*clause.object, *clause.rest, *clause.verbs, clause.verb.removesuffix("e") + "ion"]
        words += [*map(participle, clause.verbs), *map(gerund, clause.verbs)]
    return " ".join(words)


def _creates(draft: Draft) -> bool:
    return any(clause.kind == "create" for clause in action_of(draft.name, draft.description).clauses)


def _is_users_filler(text: str, node: Node, draft: Draft) -> bool:
    phrases = (p.replace("{name}", node.name).replace("{tool}", draft.name) for p in draft.options.filler)
    return _squeezed(text) in map(_squeezed, phrases)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_'\"`-]", "", text.casefold()).rstrip(".。")
