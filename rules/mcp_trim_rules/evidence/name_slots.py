"""The words that a parameter's own name and schema can put in the slots of `forms`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..schema.walk import Node, without_null
from ..text.normal_form import PLURAL, normal_words, singular
from ..text.word_lists import english
from .forms import FIXED_WORDS
from .tool_action import Words

Slots = Iterator[tuple[str, Iterable[str | Words]]]
"""Slots of `forms`, each with phrases that it can hold, in normal form. A slot may come several times."""

# A name with one of these can't be shortened or turned round: "Cache" says the opposite of `no_cache`.
_NEGATIONS = english.NEGATIONS | {"or", "skip", "disable", "exclude", "ignore", "hide"}


class Parameter(NamedTuple):
    """What a schema says of itself."""

    name: str
    type: str = "unread"
    """Empty if it has none."""
    item_type: str = ""
    has_choices: bool = False
    required: bool | None = None
    """None where the schema doesn't tell."""


def parameter_at(node: Node) -> Parameter:
    schema = without_null(node.schema)
    return Parameter(node.name, _type(schema), _type(schema.get("items")), "enum" in schema, node.presence)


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


def name_slots(parameter: Parameter) -> Slots:
    words = normal_words(parameter.name)
    yield "name", spellings(words, parameter.type)
    yield "type", _type_names(parameter)
    if parameter.required is not None:
        yield "presence", ["required" if parameter.required else "optional"]
    if parameter.has_choices and words:
        yield "name", [(*words, "type"), ("type", "of", *words)]
    if len(words) > 1:
        yield "code_name", [words]
    if _NEGATIONS.isdisjoint(words):
        yield "part_of_name", [words[-1:], thing_of(words)]
        yield "thing", [thing_of(words)]
    if parameter.type == "array":
        yield "list_of", FIXED_WORDS["list_of"]
        yield "list", FIXED_WORDS["list"]
    if parameter.type == "boolean" and words:
        yield "whether", FIXED_WORDS["whether"]
        yield "flag", _flags(words)
        yield "switch", [words] if _NEGATIONS.isdisjoint(words) else []
        yield "include", [words] if words[0] == "include" else []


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
        yield from ((*words[cut:], "of", *words[:cut]) for cut in range(1, len(words)))
    if first and singular(last) in english.REFERENCES:
        things = numbers([first, *((*first, noun) for noun in english.ANY_THING)])
        links = ("of", "for", "to" if last in ("path", "url") else "that identify+")
        yield from ((head, link, *thing) for head in heads for link in links for thing in things)
        yield from ((*thing, last) for thing in things)
    if kind == "object":
        yield from ((noun, "of", *words) for noun in ("detail+", "data"))
        yield from ((*words, noun) for noun in ("detail+", "data", "object"))
    if first in (("pull",), ("pr",)):
        yield from spellings(("pull", "request", last), kind)
    if last in english.KNOWN_BY_NAME and kind == "string":
        yield from [(*words, "name"), ("name", "of", *words)]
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


def _flags(words: Words) -> Iterator[Words]:
    """The name of a boolean as a clause: `is_final` is "final", and `more_needed` is "more is needed"."""
    yield words
    if words[0] == "is":
        yield words[1:]
    elif len(words) > 1:
        yield (words[0] + PLURAL, *words[1:])
        yield from ((*words[:-1], verb, words[-1]) for verb in ("is", "are") if words[-1].endswith("ed"))


def _type_names(parameter: Parameter) -> Iterator[str]:
    if parameter.type == "integer":
        yield "number"
    for word in english.TYPES.get(parameter.type, ()):
        yield word
        for item in english.TYPES.get(parameter.item_type, ()) if parameter.type == "array" else ():
            yield from (f"{word} of {item}{PLURAL}", f"{item} {word}")
