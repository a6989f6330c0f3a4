"""In a tool that only reads, a parameter can only narrow or page the results, so "Filter by" says nothing."""

from ...text.normal_form import normal_words
from ..forms import FIXED_WORDS
from ..name_slots import Slots, spellings
from ..tool_action import Action, endings
from .own_parameter import OwnParameter


def slots(own: OwnParameter, action: Action) -> Slots:
    yield "results", ["result"]
    yield "listed", ["result"]
    if not action.only_reads:
        return
    objects = [clause.object for clause in action.clauses if clause.object]
    nouns = [ending for words in objects for ending in endings(words)]
    yield "filter", FIXED_WORDS["filter"]
    yield "results", ["item", "response", *nouns]
    yield "results", [(word, words[-1]) for words in objects for word in words[:-1]]
    if action.clauses[0].kind == "list":  # In `read_log`, an offset may count lines or bytes.
        yield "listed", ["item", *nouns]
    if own.name.words[0] == "include":  # "Include note content", on `include_content` in `get_notes`.
        included = normal_words(own.schema.name)[1:]
        yield "include", [("include", words[-1], *included) for words in objects]
    if own.name.words[0] == "maximum" and own.schema.type in ("integer", "number"):
        yield "amount", spellings(normal_words(own.schema.name), own.schema.type)
