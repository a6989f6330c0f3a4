"""Decides whether a piece of prose can be worked out from the rest of its tool.

Every word must be accounted for. A parameter's own name can account for any word. The names around it and the
tool's summary can account for plain ones, but not for the thing described ("Project ID" on `project`), nor
for a unit, a direction, a negation or a format.
"""

import re
from itertools import pairwise
from typing import Any

from . import vocabulary as known
from .draft import Draft
from .phrases import LONGEST, Name, Phrase, read_name, read_phrase
from .purpose import Purpose, purpose_of
from .schema import DEFINITIONS, Node, without_null
from .vocabulary import concepts
from .words import marks

_NOTHING: frozenset[str] = frozenset()
_ID, _NAME, _NUMBER, _NEW, _UPDATE, _FROM, _GET = concepts("id name number new update from get")
_REPLY = frozenset(concepts("result response"))
_PRESENCE = (frozenset(concepts("optional")), frozenset(concepts("required")))


def is_filler(text: str, node: Node, draft: Draft) -> bool:
    """Whether `text`, as the description of this schema, says nothing that the tool doesn't."""
    if draft.options.filler and _is_users_filler(text, node.name, draft.options.filler):
        return True
    if len(text) > LONGEST or len(node.name) > LONGEST:
        return False
    phrase = read_phrase(text, node.name)
    if phrase is None:
        return False
    return not (phrase.rest or phrase.is_flag) or _follows_from_schema_and_tool(phrase, node, draft)


def repeats_names(title: str, node: Node, draft: Draft) -> bool:
    """Whether a title or class name holds only the names that lead to this schema."""
    if len(title) > LONGEST or len(node.name) > LONGEST or marks(title):
        return False
    own, said = read_name(node.name), read_name(title)
    if said.words <= own.words or said.joined == own.joined:
        return True
    is_class = not node.parent or not node.schema.keys().isdisjoint(("properties", "enum", "$ref"))
    if not is_class or node.is_one_of_several:
        return False
    return said.words <= known.CLASS_WORDS | read_name(draft.name[:LONGEST]).words | _path_words(node)


def repeats_summary(text: str, draft: Draft) -> bool:
    """Whether prose about a tool's reply holds only what its name and summary say."""
    if len(text) > LONGEST or marks(text):
        return False
    tool = purpose_of(draft)
    rest = frozenset(concepts(text)) - known.EMPTY - known.LINKS
    if _GET not in tool.verbs:
        return rest <= _REPLY  # That a tool which changes something returns it is news.
    rest = rest - known.PLAIN - tool.name
    return rest.isdisjoint(known.GUARDED | known.KINDS) and rest <= tool.verbs | tool.summary


def covers(text: str, other: str) -> bool:
    """Whether `text` has every word and symbol of `other`, with the words in the same order."""
    if other in text:
        return True
    if not text:
        return False
    words = iter(concepts(text))
    needed = (word for word in concepts(other) if word not in known.EMPTY)
    return all(word in words for word in needed) and set(marks(other)) <= set(marks(text))


def _is_users_filler(text: str, name: str, phrases: tuple[str, ...]) -> bool:
    plain = _plain(text)
    return any(plain == _plain(phrase.replace("{name}", name)) for phrase in phrases)


def _plain(text: str) -> str:
    return re.sub(r"[\s_'\"`-]", "", text.casefold()).rstrip(".。")


def _follows_from_schema_and_tool(phrase: Phrase, node: Node, draft: Draft) -> bool:
    own, schema = read_name(node.name), without_null(node.schema)
    kind = schema.get("type")
    if phrase.is_flag and kind != "boolean":
        return False
    typed = _type_words(schema) | _type_words(schema.get("items"))
    if node.keyword == "properties":
        typed |= _PRESENCE[node.required]
    if own.words & known.KINDS or _NUMBER in own.told or len(phrase.words) == 1:
        rest = phrase.rest - typed
    else:
        rest = phrase.rest - (typed - {_NUMBER})  # "Issue number" on `issue` says that it isn't the ID.
    if not rest:
        return True
    told = own.told | {_NAME} if own.last in known.KNOWN_BY_NAME and kind != "integer" else own.told
    is_named = node.parent is not None and node.keyword not in DEFINITIONS
    if is_named and not _is_about_itself(phrase, own, told, typed, kind):
        return False
    rest -= told
    return not rest or (phrase.is_plain and _follows_from_tool(phrase, rest, node, kind, purpose_of(draft)))


def _is_about_itself(
    phrase: Phrase, own: Name, told: frozenset[str], typed: frozenset[str], kind: Any
) -> bool:
    """Whether the thing described is the one named, unlike "Project ID" on `project`."""
    said = frozenset(phrase.words)
    for word in own.words - known.EMPTY - known.LINKS - known.UNSPOKEN - said:
        # "Workspace ID" on `team_id` says what a team is.
        if said.isdisjoint(known.IMPLIED.get(word, ())):
            return False
    subject = [word for word in phrase.subject if word not in typed or word in told]
    return not said.isdisjoint(told) and (kind == "boolean" or not subject or subject[-1] in told)


def _follows_from_tool(phrase: Phrase, rest: frozenset[str], node: Node, kind: Any, tool: Purpose) -> bool:
    own = read_name(node.name)
    picks_one = not own.words.isdisjoint(known.KINDS | known.KNOWN_BY_NAME)
    if picks_one and not tool.has_two_ends and phrase.actions:
        rest -= known.DIRECTIONS - {_FROM} if own.is_generic else known.DIRECTIONS
    if _NEW in rest and _is_new_value(node, tool):
        rest -= {_NEW}
    if _has_guarded_word(rest, own, kind, tool):
        return False
    path = _path_words(node)
    things = rest - tool.verbs - known.PLAIN - path
    unnamed = things - tool.name
    if not unnamed <= tool.summary or unnamed & known.KINDS:
        return False
    if tool.has_two_ends and not picks_one and things - known.MOVES:
        return False
    if own.is_generic:
        return _names_what_tool_acts_on(phrase, rest - phrase.actions - known.VAGUE - path, tool)
    # What qualifies a thing says which sort it is: "CSS selector", "Creation date".
    subject = phrase.subject if kind != "boolean" else ()
    qualifiers = [word for word, after in pairwise(subject) if after in own.words][-1:]
    return (rest - tool.name - path - known.PLAIN).isdisjoint(qualifiers)


def _has_guarded_word(words: frozenset[str], own: Name, kind: Any, tool: Purpose) -> bool:
    """Whether one of the words is a fact about this parameter, whatever else in the tool uses it."""
    if words & known.GUARDED:
        return True
    if kind in ("integer", "number") and own.words.isdisjoint(known.KINDS) and words & known.UNITS:
        return True
    if (kind == "boolean" or own.words <= known.SELECTIONS) and words & known.ROLES:
        return True
    # "Name of the tag to update" is not the new name.
    could_be_either = own.is_generic and _ID not in own.told and (tool.has_two_ends or _UPDATE in tool.verbs)
    return could_be_either and bool(words & tool.verbs or words & known.MOVES)


def _names_what_tool_acts_on(phrase: Phrase, nouns: frozenset[str], tool: Purpose) -> bool:
    """A bare `id` goes without saying for a comment in `get_issue_comment`, but not for an issue."""
    if not nouns:
        return True
    for start in range(len(tool.acts_on)):
        ending = tool.acts_on[start:]
        if nouns <= set(ending) and f" {' '.join(ending)} " in f" {' '.join(phrase.words)} ":
            return True
    return False


def _is_new_value(node: Node, tool: Purpose) -> bool:
    """Whether "new" goes without saying: the tool makes the thing, or another parameter picks it out."""
    if _NEW in tool.verbs:
        return True
    required = node.parent.schema.get("required") if node.parent else None
    if _UPDATE not in tool.verbs or not isinstance(required, list) or _ID in read_name(node.name).told:
        return False
    return any(_ID in read_name(str(name)[:LONGEST]).told for name in required[:20] if name != node.name)


def _type_words(schema: Any) -> frozenset[str]:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return known.TYPES.get(kind, _NOTHING) if isinstance(kind, str) else _NOTHING


def _path_words(node: Node) -> frozenset[str]:
    return _NOTHING.union(*[read_name(above.name[:LONGEST]).words for above in node.lineage() if above.name])
