"""The words that a tool, and the names above a parameter, can put in the slots of `forms`."""

from itertools import chain, islice

from ..model import Evidence
from ..schema.walk import DEFINITIONS, Node
from ..text.normal_form import normal_words, singular_words
from ..text.word_lists import english
from ..text.words import mentions
from . import forms
from .description import Description
from .matching import match
from .name_slots import FIXED, Slots, name_slots, parameter_at
from .roles import acted_on, attribute, flag, place, query
from .roles.own_parameter import MOST_NEIGHBOURS, OwnParameter, read_name
from .tool_action import LONGEST, Action, Words, endings, gerund

_NEW = frozenset({"new", "updated", "desired"})
_BEFORE_A_VERB = frozenset({"to", "being", "that", "to process"})
_PLACE_WORDS = frozenset({"to", "which", "where", "containing", "that", "whose", "with"})


def match_in_tool(text: Description, node: Node, action: Action) -> Evidence | None:
    """Matches the text against all that the parameter, the names above it and its tool can give."""
    parameter = parameter_at(node)
    holder = next((above.parent for above in node.lineage() if above.keyword == "properties"), None)
    slots = chain(name_slots(parameter), _of_a_field(holder) if holder else _of_a_class(action))
    if parameter.type == "boolean":
        slots = chain(slots, flag.slots(normal_words(parameter.name), action, text.written))
    if not (holder and _is_the_input(holder) and singular_words(parameter.name)):
        return match(text, slots)
    own_slots = _of_own_parameter(OwnParameter(parameter, holder), action, text.words)
    return match(text, chain(slots, own_slots), _usual_meanings(node, action))


def _is_the_input(holder: Node) -> bool:
    """Whether this object is the tool's input, or only wraps it, as `body` does."""
    if holder.parent is None:
        return holder.path == "/inputSchema"
    return holder.path.startswith("/inputSchema") and all(
        above.keyword not in DEFINITIONS and _is_a_wrapper(singular_words(above.name[:LONGEST]))
        for above in holder.lineage()
    )


def _is_a_wrapper(name: Words) -> bool:
    return english.WRAPPERS.issuperset(name[:-1] if name[1:] == ("model",) else name)


def _usual_meanings(node: Node, action: Action) -> tuple[str, ...]:
    meanings = forms.WHEN_READING if action.only_reads else forms.USUAL_MEANINGS
    usual = meanings.get("".join(normal_words(node.name)), ())
    if any(c.kind == "read" and c.object == (node.name,) for c in action.clauses):
        return ()  # The `order` of `get_order`.
    if usual in forms.SIZES and node.parent:
        # Beside a `page_size`, only prose tells whether `limit` is for one page or for all.
        names = islice(node.parent.schema.get("properties", ()), MOST_NEIGHBOURS)
        if sum(meanings.get("".join(normal_words(name[:LONGEST]))) in forms.SIZES for name in names) > 1:
            return ()
    return usual


def _of_a_class(action: Action) -> Slots:
    """For the description of a whole schema or of a definition: "Input model for creating a user"."""
    yield "class_word", english.CLASS_WORDS
    yield "tool", [action.name]
    for clause in action.clauses:
        verbs = (*clause.verbs, *map(gerund, clause.verbs))
        yield "tool", [(verb, new, *clause.object) for verb in verbs for new in ("", "new")]


def _of_a_field(holder: Node) -> Slots:
    """A nested field belongs to the object above it, whatever the tool does."""
    if name := read_name(holder.name).words:
        is_class = len(name) > 1 and name[-1] in english.CLASS_WORDS | {"property", "spec"}
        yield "parent", [name, *endings(name[:-1] if is_class else name)]
        yield "by_verb", {"filter", "sort"}.intersection(name[-1:])
        if name[-1] == "filter":
            yield from ((slot, FIXED[slot]) for slot in ("filter", "to_match"))


def _of_own_parameter(own: OwnParameter, action: Action, said: Words) -> Slots:
    yield from _longer_names(own, action)
    yield from query.slots(own, action)
    if not own.name.is_reference and any(c.kind == "list" for c in action.clauses) and own.may_page_or_sort:
        return  # "The page to list comments for" is not a page of the results.
    # A role is worked out only for a text that has one of the words that it needs.
    text, has_verb = "".join(said), not _BEFORE_A_VERB.isdisjoint(said)
    if has_verb:
        yield from acted_on.of_an_operand(own, action)
    if said[-1] in ("operation", "process") and not own.name.is_bare:  # "Step of the review process".
        topics = [word for word in (*action.name, *action.said) if word in "".join(action.name)]
        yield "task", ["operation", *((topic, "process") for topic in topics)]
    for clause in action.clauses:
        if has_verb or not _NEW.isdisjoint(said):
            yield from acted_on.slots(own, clause)
        if mentions(text, (*clause.object[-1:], clause.verb[:-1], *_NEW, *english.ANY_THING)):
            yield from attribute.slots(own, clause, action, text)
        if not _PLACE_WORDS.isdisjoint(said):
            yield from place.slots(own, clause, action)


def _longer_names(own: OwnParameter, action: Action) -> Slots:
    name = own.name
    if name.is_reference and len(action.clauses) == 2:
        # `pg_id` is "the ID of the database" where `start_pg` "starts a database".
        named, said = action.clauses
        is_renamed = named.kind == said.kind and {*said.object[-1:], *said.rest}.isdisjoint(name.thing[-1:])
        if is_renamed and name.thing and name.is_object_of(named):
            yield "name", own.spellings_after(said.object, len(name.thing))
    if name.words == ("owner",) and read_name("repository") in own.neighbours:
        yield "name", own.spellings_after(("repository",))
    if name.thing == ("parent",) and name.is_id and action.only_reads:
        for clause in action.clauses:
            yield "name", own.spellings_after(("parent", *clause.object[-1:]), 1)
    if name.words == ("name",) and any(clause.kind in ("create", "update") for clause in action.clauses):
        yield "name", ["display name"]  # To find a thing, though, it matters which of its names is meant.
    if action.product.names and (name.is_id or name.is_a_thing):
        yield "product", [normal_words(" ".join(action.product.names))]
