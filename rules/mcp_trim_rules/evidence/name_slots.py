"""The words that a parameter's own name and schema can put in the slots of `forms`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..list_cache import list_cache
from ..schema.walk import Node, without_null
from ..text.normal_form import PLURAL, normal_words, singular
from ..text.word_lists import english
from .forms import FIXED_WORDS
from .tool_action import Words

Slots = Iterable[tuple[str, Iterable[str | Words]]]
"""Slots of `forms`, each with phrases that it can hold, in normal form. A slot may come several times.

A frozenset of phrases must have been through `joined`. Any other collection is put through it later.
"""

# A name with one of these can't be shortened or turned round: "Cache" says the opposite of `no_cache`.
_NEGATIONS = english.OPPOSITES | {"or"}
_NAMED = {"cookie", "header", "variable", "secret", "field", "property", "attribute", "key"}


class Parameter(NamedTuple):
    """What a schema says of itself."""

    name: str
    type: str
    """Empty if it has none, and "unread" if the schema has not been searched for one."""
    item_type: str = ""
    has_choices: bool = False


def parameter_at(node: Node) -> Parameter:
    schema = without_null(node.schema)
    return Parameter(node.name, _type(schema), _type(schema.get("items")), "enum" in schema)


def _type(schema: Any) -> str:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return kind if isinstance(kind, str) else ""


def _both_numbers(each: Iterable[Words]) -> list[Words]:
    """Each noun phrase in the singular and in the plural."""
    return [(*words[:-1], singular(words[-1]) + end) for words in each if words for end in ("", PLURAL)]


def thing_of(words: Words) -> Words:
    """What a name refers to: "user" for `user_id` and `user`. Empty for a bare `id`."""
    # Alone, `index` may be a thing of its own, as in a search engine.
    is_reference = words and (singular(words[-1]) in english.REFERENCES or words[1:][-1:] == ("index",))
    return words[:-1] if is_reference else words


def joined(phrases: Iterable[str | Words]) -> frozenset[str]:
    """Phrases are compared without their spaces, so that "file path" matches `filepath`."""
    return frozenset(["".join(phrase).replace(" ", "") for phrase in phrases])


FIXED = {slot: joined(phrases) for slot, phrases in FIXED_WORDS.items()}


@list_cache
def name_slots(parameter: Parameter) -> list[tuple[str, frozenset[str]]]:
    return [(slot, phrases) for slot, given in _name_slots(parameter) if (phrases := joined(given))]


def _name_slots(parameter: Parameter) -> Slots:
    words = normal_words(parameter.name)
    yield "name", spellings(words, parameter.type)
    yield "type", _type_names(parameter)
    if parameter.has_choices and words:
        yield "name", [(*words, "type"), (*words, "mode"), ("type", "of", *words), *_both_numbers([words])]
        yield "name", ["http method"] if words == ("method",) else []  # The choices show which kind it is.
    yield "code_name", [words] if len(words) > 1 else []
    # "Order value" is an amount, and "Cookie value" is not the cookie's name.
    yield "value", [] if parameter.type == "number" or _NAMED.intersection(words[-1:]) else ["value"]
    if _NEGATIONS.isdisjoint(words):
        things = _both_numbers([thing_of(words)]) if parameter.type == "array" else [thing_of(words)]
        yield "part_of_name", [words[-1:], thing_of(words)]
        # "The board" says less than `board_id`. But a `page_number` need not stand for a page as a thing.
        yield "name", things if words[-1:] != ("number",) else []
        yield "identified", [words[:-1]] if words[-1:] == ("id",) else []
        yield "service", [words[:-1]] if english.LOGIN_PARTS.intersection(words[-1:]) else []
    if parameter.type == "array":
        yield "list_of", FIXED_WORDS["list_of"]
        yield "list", FIXED_WORDS["list"]


def spellings(words: Words, kind: str) -> Iterator[Words]:
    """The ways to say a name. Each has all its words, in their order or turned round with "of"."""
    if not words:
        return
    first, last = words[:-1], words[-1]
    # "User IDs" on a single `user_id` says that it takes several.
    numbers = _both_numbers if kind in ("array", "") else list
    heads = (last, *english.LONG_NAMES.get(last, ()))
    yield from numbers([(*first, head) for head in heads])
    if "of" not in words and _NEGATIONS.isdisjoint(words):
        yield from (
            (*words[cut:], link, *words[:cut]) for cut in range(1, len(words)) for link in ("of", "for")
        )
    if first and kind != "boolean":
        yield from _with_verb_last(words)
    if first and singular(last) in english.REFERENCES:
        things = numbers([first, *((*first, noun) for noun in english.ANY_THING)])
        links = ("of", "for", "to") if last in ("path", "url") else FIXED_WORDS["id_of"]
        yield from ((head, link, *thing) for head in heads for link in links for thing in things)
        yield from ((*thing, last) for thing in things)
    if kind == "object":
        yield from ((noun, "of", *words) for noun in ("detail+", "data"))
        yield from ((*words, noun) for noun in ("detail+", "data", "object"))
    if first and "filter" in (words[0], singular(last)):
        yield words[1:] if words[0] == "filter" else first
    if first in (("pull",), ("pr",)):
        yield from spellings(("pull", "request", last), kind)
    if singular(last) in english.KNOWN_BY_NAME and kind in ("string", "array"):
        name = "name" + PLURAL * (kind == "array")
        yield from [(*first, singular(last), name), (name, "of", *words)]
    if kind in ("integer", "number"):
        yield from _counts(words)


def _counts(words: Words) -> Iterator[Words]:
    """`page_count`, `num_pages` and `pages` are numbers of pages, but `page_number` is not."""
    if words[-1] == "count":
        yield from (("number", "of", *counted) for counted in _both_numbers([words[:-1]]))
    elif words[-1].endswith(PLURAL) and words[0] in ("maximum", "minimum"):
        yield (words[0], "number", "of", *words[1:])
    elif words[-1].endswith(PLURAL):
        yield ("number", "of", *(words[1:] if words[0] == "number" else words))


def _with_verb_last(words: Words) -> Iterator[Words]:
    """`exclude_tags`, `excluded_tags` and `tag_exclusions` are "tags to exclude"."""
    for verb, things in ((words[0], words[1:]), (singular(words[-1]), words[:-1])):
        if verb in english.LIST_VERBS:
            yield from ((*each, "to", english.LIST_VERBS[verb]) for each in _both_numbers([things]))


def _type_names(parameter: Parameter) -> Iterator[str]:
    if parameter.type == "integer":
        yield "number"
    for word in english.TYPES.get(parameter.type, ()):
        yield word
        for item in english.TYPES.get(parameter.item_type, ()) if parameter.type == "array" else ():
            yield from (f"{word} of {item}{PLURAL}", f"{item} {word}")
