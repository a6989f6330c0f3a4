"""Decides whether a description is filler, by looking for a source for each of its words."""

import re
from typing import NamedTuple

from ..draft import Draft
from ..list_cache import list_cache
from ..model import Evidence
from ..schema.walk import Node, without_null
from ..text.claims import is_optional_a_label
from ..text.normal_form import PLURAL, normal_words, singular_words
from ..text.word_lists import english
from ..text.words import mentions
from . import forms
from .description import Description, read
from .matching import match
from .name_slots import Parameter, name_slots
from .qualifiers import split_off_qualifiers
from .roles.own_parameter import read_name
from .tool_action import LONGEST, Action, Product, Words, action_of, gerund, participle
from .tool_slots import match_in_tool

_MOST_OTHER_WORDS = 5
_SLOT = re.compile(r"{\w++}")
_BRAND = re.compile(r"[a-z][A-Z]|[A-Z][A-Z0-9](?<!ID)")
_OPTIONAL = re.compile(r"(?i)(?:an |the )?optional:? ")
_UNIQUE = re.compile(r"(?i)(?<!\ba )\b(?:globally )?unique (?=\w*id\b|identifier\b)")
# The words that can be in filler whatever the names are.
_COMMON_WORDS = english.CLASS_WORDS.union(
    *english.TYPES.values(),
    english.PREPOSITIONS,
    english.ANY_THING,
    "name number repository pull http mode support display desired detail entry".split(),
    "another further created exclude".split(),
    re.findall("[a-z]+", _SLOT.sub("", str([forms.ALL, *forms.FIXED_WORDS.values()]))),
    re.findall("[a-z]+", " ".join(forms.SHORTHANDS.values())),
)


class _FirstLook(NamedTuple):
    """What the parameter's name and type alone can tell."""

    evidence: Evidence | None = None
    description: Description | None = None
    """Where the schema or the tool may tell more."""
    other_words: tuple[str, ...] = ()
    """Those that only the tool or the names above the parameter could give."""


def filler_evidence(text: str, node: Node, draft: Draft, product: Words = ()) -> Evidence | None:
    """A source for every word of `text`, as the description of this schema. None if some word has none.

    `product` is what the whole list is about, for a tool that doesn't name it.
    """
    if draft.options.filler and _is_users_filler(text, node, draft):
        return ((text, "a phrase in `rules.filler`"),)
    if len(text) > LONGEST or len(node.name) > LONGEST or (" of " in text and _may_be_dutch(text, draft)):
        return None
    if ("ptional" in text or "nique" in text) and (adjective := _empty_adjective(text, node, draft)):
        rest = filler_evidence(text.replace(adjective[0], "", 1), node, draft, product)
        return rest and (*rest, (adjective[0].strip(), adjective[1]))
    kind = node.schema.get("type")
    evidence, description, other_words = _first_look(text, node.name, kind if type(kind) is str else "unread")
    if evidence or not description:
        return evidence
    action = action_in(draft)
    action = action._replace(product=Product(product, is_sure=True)) if product else action
    # Most descriptions have a word that no slot can hold, and need no closer look.
    known = _words_of(action, node.parent.name[:LONGEST] if node.parent else "") if other_words else ""
    may_fit = all(map(known.__contains__, other_words))
    if may_fit and (evidence := match_in_tool(description, node, action)):
        return evidence
    if other_words and (may_fit or mentions(text, action.product.names) or _BRAND.search(text)):
        bare, qualifiers = split_off_qualifiers(text, read_name(node.name), action)
        rest = filler_evidence(bare, node, draft, product) if qualifiers else None
        return rest and (*rest, (qualifiers, "what the tool is about"))
    return None


def _may_be_dutch(text: str, draft: Draft) -> bool:
    """In Dutch, "of" means "or". So another word, here or early in the tool's text, must be English."""
    context = f"{text} {draft.description[:LONGEST]}"
    return " the " not in context and english.NOT_DUTCH.isdisjoint(context.lower().split())


def _empty_adjective(text: str, node: Node, draft: Draft) -> tuple[str, str] | None:
    """An "optional" or a "unique" that says nothing, with its source."""
    optional = _OPTIONAL.match(text) if node.presence is False else None
    if optional and is_optional_a_label(text[optional.end() :], without_null(node.schema)):
        return optional[0], "the schema"
    # Every ID is unique. But in a tool that creates, "unique" tells the caller to make one up.
    name, is_known = read_name(node.name), text[:4].lower() == "the "
    creates = any(
        c.kind == "create" and (name.is_object_of(c) or not is_known) for c in action_in(draft).clauses
    )
    return (unique[0], "what any ID is") if (unique := _UNIQUE.search(text)) and not creates else None


@list_cache
def _first_look(text: str, name: str, kind: str) -> _FirstLook:
    """Most filler needs no more, and a gateway repeats it thousands of times."""
    bare = text.strip().removesuffix(".").removesuffix("。")
    if not text.strip() or bare in english.MARKERS or bare.lower() in english.PLACEHOLDERS:
        return _FirstLook(((text, "a placeholder"),))
    if not (description := read(bare, name)):
        return _FirstLook()
    own = _words_for(name)
    words = " ".join(description.words).replace(PLURAL, "").split()
    other_words = tuple([word for word in words if word not in _COMMON_WORDS and word not in own])
    if len(other_words) > _MOST_OTHER_WORDS:
        return _FirstLook()
    evidence = None if other_words else match(description, name_slots(Parameter(name, kind)))
    return _FirstLook(evidence, description, other_words)


@list_cache
def _words_for(name: str) -> str:
    """Its own words, and those of what it usually means or is short for."""
    words = normal_words(name)
    meanings = [*forms.WHEN_READING.get("".join(words), ()), *english.LONG_NAMES.get("".join(words[-1:]), ())]
    return "".join([*singular_words(name), *map(participle, singular_words(name)[:1]), *meanings])


@list_cache
def _words_of(action: Action, parent: str) -> str:
    words = [*action.name, *action.product.names, *action.said, "".join(singular_words(parent))]
    for clause in action.clauses:
        words += [*clause.object, *clause.rest, *clause.verbs, clause.verb.removesuffix("e") + "ion"]
        words += [*map(participle, clause.verbs), *map(gerund, clause.verbs)]
    return " ".join(words)


def action_in(draft: Draft) -> Action:
    return action_of(draft.name, draft.description[: 2 * LONGEST], draft.is_read_only)


def _is_users_filler(text: str, node: Node, draft: Draft) -> bool:
    phrases = (p.replace("{name}", node.name).replace("{tool}", draft.name) for p in draft.options.filler)
    return _squeezed(text) in map(_squeezed, phrases)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_'\"`-]", "", text.casefold()).rstrip(".。")
