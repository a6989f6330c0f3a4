"""The words that a tool's verb and object, and the names above a parameter, can put in the slots of `forms`.

A slot is filled only with what a reader of the names alone would assume. Where the parameter could play
another part, the slot stays empty, and so a description that tells its part stays.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from ..schema.walk import DEFINITIONS, Node
from ..text.normal_form import normal_words, singular_words
from ..text.word_lists import english
from .forms import FIXED_WORDS
from .name_slots import Parameter, Slots, name_slots, phrases, spellings, thing_of
from .tool_action import LONGEST, Action, Clause, Words

_Fillings = Iterator[tuple[str, Iterable[str | Words]]]

_PARTICIPLES = {"get": "got", "send": "sent", "run": "run", "read": "read", "set": "set", "stop": "stopped"}
_MOST_NEIGHBOURS = 30
_PLACE_WORDS = frozenset({"to", "which", "where", "containing", "that"})
_TYING = ("set", "add", "remove")  # Verbs that tie one thing to another.
# How a verb of each kind leads to the place of its object. The second ones hold only for a known container,
# since "flights from" an airport and "a task for" a user are facts.
_LINKS = {
    "read": (("in", "for"), ("from",)),
    "list": (("in", "for"), ("from",)),
    "create": (("in",), ("for",)),
    "update": (("in",), ()),
    "delete": (("in",), ("from",)),
    "submit": ((), ("in", "on", "against")),
    "other": ((), ("in",)),
}


class _Own(NamedTuple):
    """One of the tool's own parameters."""

    words: Words
    thing: Words
    """What it refers to: "user" for `user_id`. Empty for a bare `id` or `name`."""
    is_id: bool
    is_batch: bool
    """It is an array, or a field of an array's items."""
    is_required: bool
    neighbours: list[Words]
    required_ids: list[Words]
    """Among those."""


def tool_slots(parameter: Parameter, node: Node, action: Action, said: Words) -> Slots:
    """`said` are the words to be matched. They only spare the work on slots that couldn't take any."""
    holder = next((above.parent for above in node.lineage() if above.keyword == "properties"), None)
    if holder is None:
        fillings = _of_a_class(action)
    elif _is_the_input(holder):
        fillings = _of_a_parameter(parameter, holder, action, said)
    else:
        fillings = _of_a_field(holder)
    found: dict[str, list[str | Words]] = defaultdict(list)
    for slot, each in fillings:
        found[slot] += each
    own = name_slots(parameter)
    return own | {slot: phrases(each) | own.get(slot, frozenset()) for slot, each in found.items()}


@lru_cache(maxsize=256)
def verb_forms(verb: str) -> Words:
    """The verb in four forms, such as "create", "created", "creating" and "creation"."""
    root = verb.removesuffix("e")
    participle = _PARTICIPLES.get(verb) or root.replace("ify", "ifi") + "ed"
    return verb, participle, root + "t" * root.endswith("et") + "ing", root + "ion"


def _is_the_input(holder: Node) -> bool:
    """Whether this object is the tool's input, or only wraps it, as `body` does."""
    return holder.path.startswith("/inputSchema") and all(
        above.keyword not in DEFINITIONS and english.WRAPPERS.issuperset(singular_words(above.name[:LONGEST]))
        for above in holder.lineage()
    )


def _endings(words: Words) -> list[Words]:
    """The phrase, and the phrase less its first words: "issue comment" and "comment"."""
    return [words[start:] for start in range(len(words))]


def _of_a_class(action: Action) -> _Fillings:
    """For the description of a whole schema or of a definition."""
    yield "class_word", [(word,) for word in english.CLASS_WORDS]
    yield "tool", [action.name]
    for clause in action.clauses:
        verbs = [form for verb in clause.verbs for form in verb_forms(verb)[::2]]
        objects = [clause.object, ("new", *clause.object)]
        yield "tool", [(verb, *phrase) for verb in verbs for phrase in objects]


def _of_a_field(holder: Node) -> _Fillings:
    """A nested field belongs to the object above it, whatever the tool does."""
    name = singular_words(holder.name[:LONGEST])
    is_class = len(name) > 1 and name[-1] in english.CLASS_WORDS | {"property", "spec"}
    yield "parent", [name, *_endings(name[:-1] if is_class else name)]
    above = next((up.name for up in holder.lineage() if up.name != holder.name), "")
    yield "parent", [(word, *name) for word in singular_words(above[:LONGEST])[:1]]


def _of_a_parameter(parameter: Parameter, holder: Node, action: Action, said: Words) -> _Fillings:
    words = singular_words(parameter.name)
    if not words:
        return
    names = islice(holder.schema["properties"], _MOST_NEIGHBOURS)
    others = {name: singular_words(name[:LONGEST]) for name in names if name != parameter.name}
    own = _Own(
        words,
        thing_of(words),
        is_id=_is_id(words),
        is_batch=parameter.type == "array" or holder.keyword == "items",
        is_required=bool(parameter.required),
        neighbours=list(others.values()),
        required_ids=[other for name, other in others.items() if _is_id(other) and holder.requires(name)],
    )
    yield from _as_a_query(own, parameter, action)
    yield from _longer_names(own, parameter, action)
    # "Gets the invoice of an order" may take the date of either, and "Removes a member from a team" its ID.
    has_two_owners = any(
        (clause.rest[:1] in (("of",), ("for",)) or (not own.thing and clause.verbs[0] in _TYING))
        and _leaves_a_second_thing(own, clause)
        for clause in action.clauses
    )
    wants_place = len(said) > 2 and not _PLACE_WORDS.isdisjoint(said)
    for clause in dict.fromkeys(action.clauses):
        if clause.verbs[0] == "set" and clause.object == own.words == own.thing and not clause.rest:
            yield "new", ["new", "desired"]
        if ("to" in said or "be" in said or "being" in said) and _is_acted_on(own, clause):
            link, place = clause.rest[:1], clause.rest[1:]
            yield "to_verb", _to_verb(clause)
            yield "rest", [link + words for words in (place, place[:1], place[-1:]) if words]
        if clause.kind in ("other", "submit"):
            yield "task", verb_forms(clause.verbs[0])[::3]
            yield "owner", clause.verbs[:1] if own.words[-1] in english.PAYLOADS else ()
        if _makes(clause) or not has_two_owners:
            yield from _as_an_attribute(own, clause)
        if wants_place:
            yield from _as_a_place(own, clause)


def _longer_names(own: _Own, parameter: Parameter, action: Action) -> _Fillings:
    """`comment_id` is "the issue comment ID" in `get_issue_comment`, and "the Acme comment ID" in Acme's."""
    things = []
    if any(own.thing in _endings(clause.object) for clause in action.clauses):
        things += [clause.object for clause in action.clauses if own.thing in _endings(clause.object)]
    if action.clauses and own.thing == action.clauses[0].object and own.is_id:
        things += [clause.object for clause in action.clauses if clause.object[:1] == own.thing[:1]]
    if own.thing and own.thing != own.words:
        things += [(*action.product, *own.thing)] if action.product else []
        things += [action.branded] if action.branded[1:] == own.thing else []
    ending = normal_words(parameter.name)[len(own.thing) :]
    for thing in things:
        yield "name", spellings((*thing, *ending), parameter.type)
    if own.words == ("name",) and any(clause.kind in ("create", "update") for clause in action.clauses):
        yield "name", ["display name"]  # To find a thing, though, it matters which of its names is meant.
    if own.is_id:
        yield "product", [action.product, action.branded[:1]]


def _leaves_a_second_thing(own: _Own, clause: Clause) -> bool:
    """Whether the clause names a thing besides its object, for which no other parameter stands."""
    if clause.rest[:1] in ((), ("by",), ("in",)):
        return False
    things = [thing_of(other)[-1:] for other in own.neighbours if _is_id(other)]
    return clause.verbs[0] in _TYING or clause.rest[-1:] not in things


def _makes(clause: Clause) -> bool:
    return clause.kind == "create" and clause.verbs[0] not in ("add", "insert")


def _is_id(words: Words) -> bool:
    return bool(words) and (words[-1] in english.IDS or words[1:][-1:] == ("number",))


def _names_object(words: Words, clause: Clause) -> bool:
    """Whether a name is the object or says which: `comment`, `comment_id` or `id` in `delete_comment`."""
    return thing_of(words) in _endings(clause.object) if thing_of(words) else bool(clause.object)


def _is_acted_on(own: _Own, clause: Clause) -> bool:
    """Whether "to delete" goes without saying of this parameter."""
    if own.words[-1] in english.PAYLOADS and clause.kind == "submit":
        return True
    if not clause.object:  # As in `sum`. With two of a kind, the verb tells which is which.
        return clause.kind == "other" and all(other[-1:] != own.words[-1:] for other in own.neighbours)
    if not _names_object(own.words[:-1] if own.words[1:][-1:] == ("type",) else own.words, clause):
        return False
    match clause.kind:
        case "update":  # A name may pick the thing, or be its new one.
            return own.is_id
        case "create":  # An ID may be one that the caller makes up.
            return not own.is_id or bool(clause.rest)
        case "list":
            return own.is_batch and clause.verbs[0] in english.VERBS["read"]
        case "move":  # A path, or one of two IDs, may be either end.
            ids = (thing_of(other)[-1:] for other in own.neighbours if _is_id(other))
            return own.is_id and all(english.CONTAINERS.intersection(thing) for thing in ids)
    return True


def _to_verb(clause: Clause) -> Iterator[Words]:
    for verb in clause.verbs:
        yield from ((opening, verb) for opening in FIXED_WORDS["active"])
        yield from ((opening, verb_forms(verb)[1]) for opening in FIXED_WORDS["passive"])


def _as_an_attribute(own: _Own, clause: Clause) -> _Fillings:
    """Where "of the invoice" goes without saying, as it does of a date in `create_invoice`."""
    verb, last = clause.verbs[0], own.words[-1]
    is_plain = last in english.ATTRIBUTES or last in english.PAYLOADS
    if not clause.object or not _is_an_attribute(own, clause):
        return
    # `add_user_to_group` has two things that may own a parameter.
    if _leaves_a_second_thing(own, clause) and not _makes(clause) and not (is_plain and own.thing):
        return
    is_picked = any(_names_object(other, clause) for other in own.required_ids)
    # The last word alone stands for the object only if the first can't be a second thing: `set_user_manager`.
    is_one_thing = clause.is_one_thing or is_picked or _makes(clause)
    is_whole = (is_one_thing and verb not in _TYING) or (
        clause.kind == "create" and last in ("text", "content")
    )
    owners = _endings(clause.object) if is_whole else [clause.object]
    if clause.kind == "create":
        owners += [("new", *owner) for owner in owners]
        yield "new_thing", owners
    if own.is_id and not own.thing and clause.kind != "list":
        owners += [(noun,) for noun in english.ANY_THING]
    yield "owner", owners
    # "The tab for the chart" tells that tab from the one that has the data.
    may_be_an_end = not english.CONTAINERS.isdisjoint(own.words) or not english.ENDS.isdisjoint(
        chain(*own.neighbours)
    )
    if is_plain or not own.thing or (len(own.words) > 1 and not may_be_an_end):
        yield "attribute_owner", owners
    if own.words in (("path",), ("url",)):
        yield "path", [own.words]
    has_id = is_picked or (own.thing == own.words and bool(own.required_ids))
    if (clause.kind == "update" or verb == "rename") and has_id and not own.is_id:
        yield "new", FIXED_WORDS["new"]


def _is_an_attribute(own: _Own, clause: Clause) -> bool:
    last = own.words[-1]
    match clause.kind:
        case "create":  # The ID that `create_folder` takes may be the new folder's or its parent's.
            return bool(own.thing) or not own.is_id
        case "list":  # So may the one that `list_comments` takes.
            return (bool(own.thing) or own.is_batch) and last not in english.PROOFS
        case "read" | "update" | "delete":
            return last not in english.PROOFS or len(own.words) > 1
        case "move":
            return (
                (own.is_id and not own.thing)
                or own.words[0] == "new"
                or (clause.verbs[0] == "rename" and last == "title")
            )
    # With any other verb, a size or a language may be that of the input or of the result.
    return last in english.REFERENCES | english.ATTRIBUTES | english.PAYLOADS


def _as_a_place(own: _Own, clause: Clause) -> _Fillings:
    """Where "to list cards from" goes without saying, as it does of a board in `list_cards`."""
    if not own.thing and _names_place(own, clause):  # "URL to navigate to".
        yield from [("link", clause.rest[:1]), ("verb", clause.verbs)]
    if not own.thing or (_names_object(own.words, clause) and clause.kind not in ("read", "list")):
        return
    if clause.kind == "update" and not own.is_required:
        return  # It may be where the thing is to go.
    is_container = own.thing[-1] in english.CONTAINERS
    anywhere, in_container = _LINKS.get(clause.kind, ((), ()))
    links: Words = ()
    if _names_place(own, clause):
        links = (clause.rest[0], *anywhere, *in_container * is_container)
    elif is_container and clause.verbs[0] in ("add", "post") and not clause.rest:
        links = ("to", "in")
    elif is_container and _makes(clause) and "from" not in clause.rest:
        links = (*anywhere, *in_container)
        yield "added_to", FIXED_WORDS["added_to"]
    elif (is_container or own.thing != own.words) and (clause.kind != "create" or "from" not in clause.rest):
        links = (*anywhere, *in_container * is_container)
    if links:
        yield "link", links
        yield "verb", clause.verbs
        if not clause.object and clause.rest[:1] == ("to",):  # `reply_to_thread` acts on a thread.
            yield "object", [clause.rest[-1:]]
        yield "object", [part[:end] for part in _endings(clause.object) for end in range(1, 5)]
        yield "is_there", [("will be", verb_forms(verb)[1]) for verb in clause.verbs]
    if "in" in links:
        yield "is_there", FIXED_WORDS["is_there"]
        yield "containing", FIXED_WORDS["containing"] + FIXED_WORDS["owning"] * is_container
        yield "its_verb", _to_verb(clause)
        if clause.verbs[0] == "add" and clause.rest[:1] == ("to",):  # "Adds a reaction to a message".
            yield "object", [clause.rest[1:2]]


def _names_place(own: _Own, clause: Clause) -> bool:
    """Whether the tool says how this parameter is tied to its verb: `list_id` in `add_card_to_list`."""
    place = tuple(word for word in clause.rest[1:] if word not in english.IDS)
    thing = own.thing or own.words
    return place[: len(thing)] == thing and english.PREPOSITIONS.isdisjoint(place)


def _as_a_query(own: _Own, parameter: Parameter, action: Action) -> _Fillings:
    """In a tool that only reads, a parameter can only narrow or page the results."""
    yield from [(slot, [("result",)]) for slot in ("results", "listed")]
    if action.only_reads:
        objects = [ending for clause in action.clauses for ending in _endings(clause.object)]
        yield "results", [("item",), ("response",), *objects]
        # An offset in `read_log` may count lines or bytes.
        yield "listed", [("item",), *objects] if action.clauses[0].kind == "list" else ()
        objects = [clause.object for clause in action.clauses]
        yield "results", [(word, words[-1]) for words in objects for word in words[:-1]]
        if own.words[0] == "include":  # "Include note content", on `include_content` in `get_notes`.
            included = normal_words(parameter.name)[1:]
            yield "include", [("include", *words[-1:], *included) for words in objects]
        yield "filter", FIXED_WORDS["filter"]
        if parameter.type in ("integer", "number") and own.words[0] == "maximum":
            yield "amount", name_slots(parameter)["name"]
