"""The parameter is what the verb acts on: "… to delete" says nothing of `comment_id` in `delete_comment`."""

from ...text.word_lists import english
from ..forms import FIXED_WORDS
from ..name_slots import Slots
from ..tool_action import Action, Clause, Words, participle
from .own_parameter import Name, OwnParameter


def of_an_operand(own: OwnParameter, action: Action) -> Slots:
    """What else would `shuffle` do with `items`, or `mean` with `numbers`?"""
    operands = ("value", "number", "item") if own.schema.type == "array" else ("value",)
    is_operand = " ".join(own.name.words) in operands and all(o.last not in operands for o in own.neighbours)
    # With these verbs, a value may be the old one or the new.
    if is_operand and all(english.VERBS[kind].isdisjoint(action.name) for kind in ("move", "update")):
        yield "to_verb", [("to", *action.name[-1:])]
        yield "computed", [action.name[-1:]]


def slots(own: OwnParameter, clause: Clause) -> Slots:
    if (
        clause.verb == "set"
        and clause.object == own.name.thing
        and not (own.name.is_reference or clause.rest)
    ):
        yield "new", ["new", "desired"]  # `orientation` in `set_orientation`.
    if _is_acted_on(own, clause):
        link, place = clause.rest[:1], clause.rest[1:]
        yield "to_verb", to_verb(clause)
        yield "rest", [link + words for words in (place, place[:1], place[-1:]) if words]


def to_verb(clause: Clause) -> list[Words]:
    """Such as "to delete" and "to be deleted"."""
    active = [(opening, verb) for opening in FIXED_WORDS["active"] for verb in clause.verbs]
    passive = [(opening, participle(verb)) for opening in FIXED_WORDS["passive"] for verb in clause.verbs]
    about = [(*words, aspect) for words in active for aspect in FIXED_WORDS["about"] if clause.kind == "read"]
    return [*active, *passive, *about]


def _is_acted_on(own: OwnParameter, clause: Clause) -> bool:
    name = own.name
    if clause.kind == "submit" and name.last in english.PAYLOADS:
        return True
    if not clause.object:  # As in `sum`. With two of a kind, though, the verb tells which is which.
        return clause.kind == "other" and all(other.last != name.last for other in own.neighbours)
    if name.last == "type" and len(name.words) > 1:  # "Type of resource to delete".
        name = Name(name.words, name.words[:-1])
    if not name.is_object_of(clause):
        return False
    match clause.kind:
        case "update":  # A name may pick the thing, or be its new one.
            return name.is_id
        case "create":  # An ID may be one that the caller makes up.
            return not name.is_id or bool(clause.rest)
        case "list":  # One ID is more likely that of the things' parent.
            return own.is_batch and clause.verb in english.VERBS["read"]
        case "move":  # A path, or one of two IDs, may be either end.
            return name.is_id and all(english.CONTAINERS.intersection(o.thing[-1:]) for o in own.other_ids)
    return True
