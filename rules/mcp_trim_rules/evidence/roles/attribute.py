"""The parameter belongs to the object: "… of the invoice" says nothing of `date` in `create_invoice`."""

from ...text.word_lists import english
from ..forms import FIXED_WORDS
from ..name_slots import Slots, joined
from ..tool_action import Action, Clause, Words, endings
from .own_parameter import OwnParameter


def slots(own: OwnParameter, clause: Clause, action: Action, text: str) -> Slots:
    name = own.name
    if clause.kind in ("other", "submit"):  # "Options for the simulation", "The reply text".
        yield "task", [clause.verb, clause.verb.removesuffix("e") + "ion"]
        yield "owner", [clause.verb] if name.last in english.PAYLOADS else []
    if not (clause.object and _belongs_to_object(own, clause)) or _has_another_owner(own, clause, action):
        return
    is_picked = any(other.is_object_of(clause) for other in own.required_ids)
    owners = joined(_ways_to_say_object(own, clause, is_picked=is_picked))
    yield "owner", owners
    if name.is_reference and (english.CONTAINERS | {"group"}).intersection(name.thing[-1:]):
        for start in {clause.object, clause.object[:1]}:
            if "".join(start + name.thing) in text:  # "The name of the user group", on `group_name`.
                yield "name", own.spellings_after(start)
    if clause.kind == "create" or (clause.kind == "update" and own.schema.type != "array"):
        yield "to_set", ["to set"]  # To set a list is also to drop what it had.
    if clause.kind == "create":
        yield "new_thing", owners
    if not _may_be_a_place(own):
        yield "attribute_owner", owners
        if own.schema.type == "boolean" or "toset" in text:
            yield "on_owner", [link + owner for link in ("for", "on", "in") for owner in owners]
    if name.words in (("path",), ("url",)):
        yield "path", [name.words]
    # Unless a required ID says which thing changes, a parameter may be there to find it.
    is_new_value = not name.is_id and (is_picked or (own.required_ids and not name.is_reference))
    # "New quantity" is not an amount to add, and "new tags" may be all of them or only more.
    may_add_up = own.schema.type in ("integer", "number", "array", "object") or name.last in english.AMOUNTS
    if is_new_value and not may_add_up and (clause.kind == "update" or clause.verb == "rename"):
        yield "new", ["new"] if name.last in ("date", "time") else FIXED_WORDS["new"]  # "Updated date".


def _belongs_to_object(own: OwnParameter, clause: Clause) -> bool:
    name = own.name
    match clause.kind:
        case "create":  # The ID that `create_folder` takes may be the new folder's or its parent's.
            return not (name.is_bare and name.is_id)
        case "list":  # So may the one that `list_comments` takes.
            return (own.is_batch or not name.is_bare) and name.last not in english.CREDENTIALS
        case "read" | "update" | "delete":  # A password may be the caller's.
            return name.last not in english.CREDENTIALS or len(name.words) > 1
        case "move":
            is_new_title = clause.verb == "rename" and name.last == "title"
            return (name.is_bare and name.is_id) or name.words[0] == "new" or is_new_title
    # With any other verb, a size or a language may be that of the input or of the result.
    return name.is_reference or _is_plain(own)


def _is_plain(own: OwnParameter) -> bool:
    """Whether it is a title, a text or the like, which only the object would have."""
    return own.name.last in english.ATTRIBUTES or own.name.last in english.PAYLOADS


def _has_another_owner(own: OwnParameter, clause: Clause, action: Action) -> bool:
    """Whether the tool names a second thing that the parameter may belong to."""
    if clause.makes:
        return False
    if _names_a_second_thing(own, clause) and (own.name.is_bare or not _is_plain(own)):
        return True  # `add_user_to_group`.
    # "Gets the invoice of an order" may take the date of either, and "Removes a member from a team" the ID.
    return any(
        (other.link in ("of", "for") or (own.name.is_bare and other.may_tie))
        and _names_a_second_thing(own, other)
        for other in action.clauses
    )


def _names_a_second_thing(own: OwnParameter, clause: Clause) -> bool:
    """One that has an ID parameter of its own doesn't count, unless the verb ties the two together."""
    if clause.link in ("", "by", "in"):
        return False
    return clause.ties or all(other.thing[-1:] != clause.rest[-1:] for other in own.other_ids)


def _ways_to_say_object(own: OwnParameter, clause: Clause, *, is_picked: bool) -> list[Words]:
    # The last word alone stands for the object only if the first can't be a second thing: `set_user_manager`.
    is_one_thing = (clause.is_one_thing or is_picked or clause.makes) and not clause.ties
    is_its_text = clause.kind == "create" and own.name.last in ("text", "content")
    owners = endings(clause.object) if is_one_thing or is_its_text else [clause.object]
    if clause.kind == "create":
        owners += [(new, *owner) for owner in owners for new in ("new", "created")]
    if own.name.is_bare and own.name.is_id and clause.kind != "list":
        owners += [(noun,) for noun in english.ANY_THING]
    return owners


def _may_be_a_place(own: OwnParameter) -> bool:
    """Whether "for" may tell one end from the other: "the tab for the chart" is not the one with the data."""
    if own.name.is_bare or _is_plain(own) or own.schema.type == "boolean":
        return False
    if len(own.name.words) == 1 or not english.CONTAINERS.isdisjoint(own.name.words):
        return True
    return any(english.ENDS.intersection(other.words) for other in own.neighbours)
