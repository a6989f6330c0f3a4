"""One of a tool's own parameters, as its name and its neighbours show it."""

from itertools import islice
from typing import NamedTuple

from ...list_cache import list_cache
from ...schema.walk import Node
from ...text.normal_form import singular_words
from ...text.word_lists import english
from ..name_slots import Parameter, thing_of
from ..tool_action import LONGEST, Clause, Words, endings

MOST_NEIGHBOURS = 30


class Name(NamedTuple):
    words: Words
    thing: Words
    """What it refers to: "user" for `user_id` and for `user`. Empty for a bare `id` or `name`."""

    @property
    def last(self) -> str:
        return self.words[-1] if self.words else ""

    @property
    def is_bare(self) -> bool:
        return not self.thing

    @property
    def is_reference(self) -> bool:
        """Whether it says which thing is meant, as `user_id` and `file_path` do."""
        return self.thing != self.words

    @property
    def is_id(self) -> bool:
        return self.last in english.IDS or (self.last in ("number", "index") and not self.is_bare)

    def is_object_of(self, clause: Clause) -> bool:
        """`comment`, `comment_id` and `id` all stand for the object of `delete_comment`."""
        return bool(clause.object) if self.is_bare else self.thing in endings(clause.object)


@list_cache
def read_name(name: str) -> Name:
    words = singular_words(name[:LONGEST])
    return Name(words, thing_of(words))


class OwnParameter:
    def __init__(self, schema: Parameter, holder: Node) -> None:
        self.schema = schema
        self.name = read_name(schema.name)
        self.is_batch = schema.type == "array" or holder.keyword == "items"
        """It is an array, or a field of an array's items."""
        keys = [key for key in islice(holder.schema["properties"], MOST_NEIGHBOURS) if key != schema.name]
        self.neighbours = [read_name(key) for key in keys]
        self.other_ids = [name for name in self.neighbours if name.is_id]
        required = [read_name(key) for key in keys if key in holder.required_names]
        self.required_ids = [name for name in required if name.is_id]
