"""One of a tool's own parameters, as its name and its neighbours show it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ...list_cache import list_cache
from ...schema.walk import Node
from ...text.normal_form import normal_words, singular_words
from ...text.word_lists import english
from ..forms import WHEN_READING
from ..name_slots import Parameter, spellings, thing_of
from ..tool_action import LONGEST, Clause, Words, endings

MOST_NEIGHBOURS = 30


class Name(NamedTuple):
    words: Words
    thing: Words
    """What it refers to: "user" for `user_id` and for `user`. Empty for a bare `id` or `name`."""
    last: str
    is_id: bool

    @property
    def is_bare(self) -> bool:
        return not self.thing

    @property
    def is_reference(self) -> bool:
        """Whether it says which thing is meant, as `user_id` and `file_path` do."""
        return self.thing != self.words

    @property
    def is_a_thing(self) -> bool:
        """Whether "Acme" before it is a product. Before a query or an amount, it is a language or a unit."""
        return bool(self.thing) and (self.is_reference or self.last in english.THINGS)

    def is_object_of(self, clause: Clause) -> bool:
        """`comment`, `comment_id` and `id` all stand for the object of `delete_comment`."""
        return bool(clause.object) if self.is_bare else self.thing in endings(clause.object)


@list_cache
def read_name(name: str) -> Name:
    words = singular_words(name[:LONGEST])
    thing, last = thing_of(words), "".join(words[-1:])
    return Name(words, thing, last, last in english.IDS or (last in ("number", "index") and bool(thing)))


class OwnParameter:
    def __init__(self, schema: Parameter, holder: Node) -> None:
        self.is_required = schema.name in holder.required_names
        self.schema = schema
        self.name = read_name(schema.name)
        self.is_batch = schema.type == "array" or holder.keyword == "items"
        """It is an array, or a field of an array's items."""
        self._holder = holder

    @property
    def may_page_or_sort(self) -> bool:
        """Whether, in a tool that lists, its name alone reads as paging, sorting or layout."""
        name = self.name
        is_amount = self.schema.type in ("integer", "number") and not name.is_reference
        has_usual_meaning = "".join(name.words) in WHEN_READING and name.last not in english.PAYLOADS
        return is_amount or has_usual_meaning or not english.LAYOUT_NAMES.isdisjoint(name.thing or name.words)

    @cached_property
    def neighbours(self) -> list[Name]:
        return list(map(read_name, self._other_keys()))

    @property
    def other_ids(self) -> list[Name]:
        return [name for name in self.neighbours if name.is_id]

    @cached_property
    def required_ids(self) -> list[Name]:
        required = filter(self._holder.required_names.__contains__, self._other_keys())
        return [name for name in map(read_name, required) if name.is_id]

    def _other_keys(self) -> list[str]:
        keys = islice(self._holder.schema["properties"], MOST_NEIGHBOURS)
        return [key for key in keys if key != self.schema.name]

    def spellings_after(self, start: Words, replaced: int = 0) -> Iterator[Words]:
        """The ways to say its name with these words in front, in the place of so many of its own."""
        return spellings((*start, *normal_words(self.schema.name)[replaced:]), self.schema.type)
