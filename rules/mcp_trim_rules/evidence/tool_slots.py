"""The words that a tool, and the names above a parameter, can put in the slots of `forms`."""

from collections import defaultdict

from ..schema.walk import DEFINITIONS, Node
from ..text.normal_form import normal_words, singular_words
from ..text.word_lists import english
from .name_slots import Parameter, Slots, name_slots, phrases, spellings
from .roles import acted_on, attribute, place, query
from .roles.own_parameter import Fillings, OwnParameter
from .tool_action import LONGEST, Action, Words, endings, gerund

_PLACE_WORDS = frozenset({"to", "which", "where", "containing", "that", "whose"})


def tool_slots(parameter: Parameter, node: Node, action: Action, said: Words) -> Slots:
    """With those of `name_slots`. `said` are the words to be matched, which only spare some needless work."""
    holder = next((above.parent for above in node.lineage() if above.keyword == "properties"), None)
    fillings = list(_of_a_field(holder) if holder else _of_a_class(action))
    if holder and _is_the_input(holder) and singular_words(parameter.name):
        fillings += _of_own_parameter(OwnParameter(parameter, holder), action, said)
    found: dict[str, list[str | Words]] = defaultdict(list)
    for slot, each in fillings:
        found[slot] += each
    own = name_slots(parameter)
    return own | {slot: phrases(each) | own.get(slot, frozenset()) for slot, each in found.items()}


def _is_the_input(holder: Node) -> bool:
    """Whether this object is the tool's input, or only wraps it, as `body` does."""
    return holder.path.startswith("/inputSchema") and all(
        above.keyword not in DEFINITIONS and english.WRAPPERS.issuperset(singular_words(above.name[:LONGEST]))
        for above in holder.lineage()
    )


def _of_a_class(action: Action) -> Fillings:
    """For the description of a whole schema or of a definition: "Input model for creating a user"."""
    yield "class_word", english.CLASS_WORDS
    yield "tool", [action.name]
    for clause in action.clauses:
        verbs = (*clause.verbs, *map(gerund, clause.verbs))
        yield "tool", [(verb, new, *clause.object) for verb in verbs for new in ("", "new")]


def _of_a_field(holder: Node) -> Fillings:
    """A nested field belongs to the object above it, whatever the tool does."""
    if name := singular_words(holder.name[:LONGEST]):
        is_class = len(name) > 1 and name[-1] in english.CLASS_WORDS | {"property", "spec"}
        yield "parent", [name, *endings(name[:-1] if is_class else name)]
        # "This histogram series", for `histogramChart.series`.
        above = next((up.name for up in holder.lineage() if up.name != holder.name), "")
        yield "parent", [(word, *name) for word in singular_words(above[:LONGEST])[:1]]


def _of_own_parameter(own: OwnParameter, action: Action, said: Words) -> Fillings:
    yield from _longer_names(own, action)
    yield from query.fillings(own, action)
    yield from acted_on.of_an_operand(own, action)
    for clause in action.clauses:
        yield from acted_on.fillings(own, clause)
        yield from attribute.fillings(own, clause, action)
        if not _PLACE_WORDS.isdisjoint(said):
            yield from place.fillings(own, clause)


def _longer_names(own: OwnParameter, action: Action) -> Fillings:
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
