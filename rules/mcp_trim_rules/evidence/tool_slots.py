"""The words that a tool, and the names above a parameter, can put in the slots of `forms`."""

from itertools import chain, islice

from ..model import Evidence
from ..schema.walk import DEFINITIONS, Node
from ..text.normal_form import normal_words, singular_words
from ..text.word_lists import english
from . import forms
from .description import Description
from .matching import match
from .name_slots import Slots, name_slots, parameter_at, spellings
from .roles import acted_on, attribute, place, query
from .roles.own_parameter import MOST_NEIGHBOURS, OwnParameter
from .tool_action import LONGEST, Action, Words, endings, gerund

_PLACE_WORDS = frozenset({"to", "which", "where", "containing", "that", "whose"})


def match_in_tool(text: Description, node: Node, action: Action) -> Evidence | None:
    """Matches the text against all that the parameter, the names above it and its tool can give."""
    parameter = parameter_at(node)
    holder = next((above.parent for above in node.lineage() if above.keyword == "properties"), None)
    slots = chain(name_slots(parameter), _of_a_field(holder) if holder else _of_a_class(action))
    if not (holder and _is_the_input(holder) and singular_words(parameter.name)):
        return match(text, slots)
    own_slots = _of_own_parameter(OwnParameter(parameter, holder), action, text.words)
    return match(text, chain(slots, own_slots), _usual_meanings(node, action))


def _is_the_input(holder: Node) -> bool:
    """Whether this object is the tool's input, or only wraps it, as `body` does."""
    return holder.path.startswith("/inputSchema") and all(
        above.keyword not in DEFINITIONS and english.WRAPPERS.issuperset(singular_words(above.name[:LONGEST]))
        for above in holder.lineage()
    )


def _usual_meanings(node: Node, action: Action) -> tuple[str, ...]:
    meanings = forms.WHEN_READING if action.only_reads else forms.USUAL_MEANINGS
    usual = meanings.get("".join(normal_words(node.name)), ())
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
    if name := singular_words(holder.name[:LONGEST]):
        is_class = len(name) > 1 and name[-1] in english.CLASS_WORDS | {"property", "spec"}
        yield "parent", [name, *endings(name[:-1] if is_class else name)]
        # "This histogram series", for `histogramChart.series`.
        above = next((up.name for up in holder.lineage() if up.name != holder.name), "")
        yield "parent", [(word, *name) for word in singular_words(above[:LONGEST])[:1]]


def _of_own_parameter(own: OwnParameter, action: Action, said: Words) -> Slots:
    yield from _longer_names(own, action)
    yield from query.slots(own, action)
    yield from acted_on.of_an_operand(own, action)
    for clause in action.clauses:
        yield from acted_on.slots(own, clause)
        yield from attribute.slots(own, clause, action)
        if not _PLACE_WORDS.isdisjoint(said):
            yield from place.slots(own, clause)


def _longer_names(own: OwnParameter, action: Action) -> Slots:
    """`comment_id` is "the issue comment ID" in `get_issue_comment`, and "the Acme comment ID" in Acme's."""
    name = own.name
    things = [clause.object for clause in action.clauses if name.thing in endings(clause.object)[1:]]
    if name.is_reference and not name.is_bare:
        things += [(*action.product, *name.thing)] if action.product else []
        things += [action.branded] if action.branded[1:] == name.thing else []
    for thing in things:
        yield "name", spellings((*thing, *normal_words(own.schema.name)[len(name.thing) :]), own.schema.type)
    if name.words == ("name",) and any(clause.kind in ("create", "update") for clause in action.clauses):
        yield "name", ["display name"]  # To find a thing, though, it matters which of its names is meant.
    if name.is_id:
        yield "product", [action.product, action.branded[:1]]
