"""The parameter is where the object is: "… to list cards from" says nothing of `board_id` in `list_cards`."""

from ...list_cache import list_cache
from ...text.word_lists import english
from ..name_slots import FIXED, Slots, joined
from ..tool_action import Action, Clause, Words, endings, participle
from .acted_on import to_verb
from .own_parameter import OwnParameter

# The words that lead from a verb of each kind to any place.
_LINKS = {
    "read": ("in", "for"),
    "list": ("in", "for"),
    "create": ("in",),
    "update": ("in",),
    "delete": ("in",),
}
# These hold only for a known container, since "flights from" an airport and "a task for" a user are facts.
_CONTAINER_LINKS = {
    "read": ("from",),
    "list": ("from",),
    "create": ("for",),
    "delete": ("from",),
    "submit": ("in", "on", "against"),
    "other": ("in",),
}


def slots(own: OwnParameter, clause: Clause, action: Action) -> Slots:
    if not (links := _links(own, clause, action)):
        return
    yield "link", links
    yield "object", _objects(clause.object, action.said[1:8] if clause.kind in ("read", "list") else ())
    if clause.link == "to" and (not clause.object or (_is_container(own) and not _is_named(own, clause))):
        yield "object", [clause.rest[-1:]]  # `reply_to_thread` acts on a thread.
    yield "is_there", [(be, participle(verb)) for be in ("will be", "is") for verb in clause.verbs]
    if "in" in links:
        yield "is_there", FIXED["is_there"]
        yield "containing", FIXED["containing"]
        yield "its_verb", to_verb(clause.verbs, clause.kind)
    if "in" in links and _is_container(own):
        yield "containing", FIXED["owning"]
        yield "added_to", FIXED["added_to"] if clause.makes else ()


@list_cache
def _objects(*phrases: Words) -> frozenset[str]:
    """Any run of their words."""
    runs = [words[:end] for phrase in phrases for words in endings(phrase) for end in range(1, 5)]
    return joined([*runs, *english.ANY_THING])


def _links(own: OwnParameter, clause: Clause, action: Action) -> Words:
    """The words that may lead from the verb to this parameter. Empty if it may be no place."""
    name = own.name
    if name.is_bare:
        return (clause.link,) if _is_named(own, clause) else ()  # "URL to navigate to".
    if name.is_object_of(clause) and clause.kind not in ("read", "list"):
        return ()
    if name.last in english.KINDS_OF_VALUE["prose"]:
        return ()  # A `comment` may be the one to reply to, or the reply.
    if clause.kind == "update" and not own.is_required:
        return ()  # It may be where the thing is to go.
    usual: Words = _LINKS.get(clause.kind, ())
    if _is_container(own):
        usual += _CONTAINER_LINKS.get(clause.kind, ())
    if _is_named(own, clause):
        return (clause.link, *usual)
    if clause.kind == "create" and "from" in clause.rest:
        return ()  # It may be the place of what the new thing is made from.
    if _is_container(own) and clause.verb in ("add", "post") and not clause.rest:
        return ("to", "in")
    if not english.LAYOUT_NAMES.isdisjoint(name.thing):
        return ()  # "The currency to get the price in" is not the thing that has the price.
    if _is_container(own) or name.is_reference or name.last == "region":
        return usual
    # "The city to get the weather for", but flights to a place and from another have two.
    is_one_way = all(other.link not in ("to", "from", "between") for other in action.clauses)
    return ("for",) if clause.kind in ("read", "list") and is_one_way else ()


def _is_container(own: OwnParameter) -> bool:
    return not english.CONTAINERS.isdisjoint(own.name.thing[-1:])


def _is_named(own: OwnParameter, clause: Clause) -> bool:
    """Whether the tool says how this parameter is tied to its verb: `list_id` in `add_card_to_list`."""
    place = tuple(word for word in clause.rest[1:] if word not in english.IDS)
    thing = own.name.thing or own.name.words
    return place[: len(thing)] == thing and english.PREPOSITIONS.isdisjoint(place)
