"""Decides whether a piece of prose can be worked out from the rest of its tool.

Every word must be accounted for. A parameter's own name can account for any word. The names around it and the
tool's summary can account for plain ones, but not for the thing described ("Project ID" on `project`), nor
for a unit, a direction, a negation or a format.
"""

import re
from itertools import pairwise
from typing import Any

from ..draft import Draft
from ..schema.walk import DEFINITIONS, Node, without_null
from ..text import concepts as known
from ..text.concepts import concepts
from ..text.words import marks
from .description import LONGEST, Name, Phrase, differs_in_number, has_role, read_name, read_phrase
from .tool_action import Purpose, purpose_of

_NOTHING: frozenset[str] = frozenset()
_ID, _NAME, _NUMBER, _NEW, _UPDATE, _FROM, _GET = concepts("id name number new update from get")
_DISPLAY, _ENABLE, _FILTER, _QUERY = concepts("display enable filter query")
_BY_VERBS = frozenset(concepts("filter sort group search"))
_ENDS_OF_A_RANGE = frozenset(concepts("number code email"))
_EXACT = re.compile(r"""\d++(?:\.\d++)?|(?<!\w)["'`][^"'`]*+["'`]|\b[A-Z]++(?:-[A-Z]++)++|(?<= )[A-Z]\b""")
_SINGLE = ("string", "integer", "number")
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
    if (phrase.rest or phrase.is_flag) and not _follows_from_schema_and_tool(text, phrase, node, draft):
        return False
    is_single = node.keyword == "properties" and without_null(node.schema).get("type") in _SINGLE
    return not (is_single and differs_in_number(text, node.name))


def repeats_names(title: str, node: Node, draft: Draft) -> bool:
    """Whether a title or class name holds only the names that lead to this schema."""
    if len(title) > LONGEST or len(node.name) > LONGEST or marks(title) or "," in title:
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
    if len(text) > LONGEST or marks(text) or " with " in text:
        return False
    tool = purpose_of(draft)
    rest = frozenset(concepts(text)) - known.EMPTY - known.LINKS
    if _GET not in tool.verbs:
        return rest <= _REPLY  # That a tool which changes something returns it is news.
    rest = rest - known.PLAIN - tool.name
    return rest.isdisjoint(known.GUARDED | known.KINDS) and rest <= tool.verbs | tool.summary


def covers(text: str, other: str) -> bool:
    """Whether `text` has every word and symbol of `other`, with the words in the same order."""
    if not other or other == text:
        return True
    if not text or not set(_EXACT.findall(other)) <= set(_EXACT.findall(text)):
        return False
    if other in text and (text.startswith(other) or not other.isascii()):
        return True
    said = concepts(text)
    if not known.NEGATIONS.intersection(said) <= set(concepts(other)):
        return False
    words = iter(said)
    needed = (word for word in concepts(other) if word not in known.EMPTY)
    return all(word in words for word in needed) and set(marks(other)) <= set(marks(text))


def _is_users_filler(text: str, name: str, phrases: tuple[str, ...]) -> bool:
    plain = _plain(text)
    return any(plain == _plain(phrase.replace("{name}", name)) for phrase in phrases)


def _plain(text: str) -> str:
    return re.sub(r"[\s_'\"`-]", "", text.casefold()).rstrip(".。")


def _follows_from_schema_and_tool(text: str, phrase: Phrase, node: Node, draft: Draft) -> bool:
    own, schema = read_name(node.name), without_null(node.schema)
    kind = schema.get("type")
    if phrase.is_flag and kind != "boolean":
        return False
    if _ENABLE in phrase.rest and own.words.isdisjoint(phrase.words):
        return False  # "True to enable" on `state`.
    inner = _type_words(schema.get("items"))
    if (
        kind == "array"
        and not inner
        and sum(word in known.TYPES[kind] - own.words for word in phrase.words) > 1
    ):
        return False  # "Array of arrays".
    typed = _type_words(schema) | inner
    if node.keyword == "properties":
        typed |= _PRESENCE[node.required]
    counts = phrase.words[:2] == (_NUMBER, "of") and node.name.endswith("s")  # "Number of pets" on `pets`.
    if counts or own.words & known.KINDS or _NUMBER in own.told or len(phrase.words) == 1:
        rest = phrase.rest - typed
    else:
        rest = phrase.rest - (typed - {_NUMBER})  # "Issue number" on `issue` says that it isn't the ID.
    if not rest:
        return True
    told = own.told | {_NAME} if own.last in known.KNOWN_BY_NAME and kind != "integer" else own.told
    is_named = node.parent is not None and node.keyword not in DEFINITIONS
    if not phrase.is_plain or (is_named and not _is_about_itself(phrase, own, told, typed, kind)):
        return False
    if own.last != "format" or not purpose_of(draft).has_two_ends:  # A conversion has an input format too.
        rest -= told
    if not rest:
        return True
    if not _follows_from_tool(phrase, rest, node, kind, purpose_of(draft)):
        return False
    return kind == "boolean" or not has_role(text, phrase, node.name, draft.name + node.path)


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
    is_own_parameter = node.parent is not None and node.parent.path == "/inputSchema"
    if own.picks_one and not tool.has_two_ends and own.words.isdisjoint(_ENDS_OF_A_RANGE):
        rest -= {way for way, verbs in known.ONE_WAY.items() if verbs & phrase.actions} - (
            {_FROM} if own.is_generic or _is_acted_on(own, tool) else set()
        )
    if _NEW in rest and _is_new_value(node, tool):
        rest -= {_NEW}
    if own.last == _NAME and not tool.verbs.isdisjoint((_NEW, _UPDATE)):
        rest -= {_DISPLAY}  # To find a thing, though, it matters which of its names is meant.
    path = _path_words(node)
    if _has_guarded_word(rest, own, kind, tool) or _states_role(phrase, rest - path, own, kind, tool):
        return False
    if _NEW in tool.verbs and _ID in own.told and _is_acted_on(own, tool) and is_own_parameter:
        return False  # The ID that `create_folder` takes may be the new folder's or its parent's.
    unnamed = rest - tool.verbs - path - tool.name
    if own.last not in known.EXACTING:
        unnamed -= known.PLAIN
    is_measure = own.last in known.EXACTING or (
        _NUMBER in own.told and not own.picks_one and not phrase.actions
    )
    if unnamed and (is_measure or not unnamed <= tool.summary or unnamed & known.KINDS):
        return False
    if own.is_generic:
        return _names_what_tool_acts_on(phrase, rest - phrase.actions - known.VAGUE - path, tool)
    # What qualifies a thing says which sort it is: "CSS selector", "Creation date".
    subject = phrase.subject if kind != "boolean" else ()
    qualifiers = [word for word, after in pairwise(subject) if after in own.words][-1:]
    if _QUERY in own.words and _QUERY in subject:
        qualifiers = list(subject)  # "CQL search query".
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
    is_changed = _UPDATE in tool.verbs and (own.is_generic or (own.picks_one and _is_acted_on(own, tool)))
    could_be_either = _ID not in own.told and (is_changed or (own.is_generic and tool.has_two_ends))
    return could_be_either and bool(words & tool.verbs or words & known.MOVES)


def _states_role(phrase: Phrase, rest: frozenset[str], own: Name, kind: Any, tool: Purpose) -> bool:
    """Whether plain words, by where they stand, tell which of several parts the parameter plays."""
    if kind == "boolean":  # "Remove volumes" on `volumes`.
        return phrase.lead in rest - known.PLAIN - known.VERBS["create"]
    last = phrase.words[-1]
    dangles = last in known.LINKS - known.DIRECTIONS - {"for", "of", "about"}
    if dangles and last == "by":  # "Quantity to change by".
        return _BY_VERBS.isdisjoint(phrase.actions)
    if dangles and (tool.has_two_ends or not own.picks_one or own.is_generic):
        return _BY_VERBS.isdisjoint(phrase.actions)  # "Text to replace with", "Path to create it in".
    if tool.has_two_ends:  # "ID of the list containing the card", "File name for the copy".
        return not own.picks_one or bool((rest - phrase.actions) & (known.MOVES | known.VAGUE))
    changes = _UPDATE in tool.verbs and not own.picks_one and not own.words <= tool.name
    return changes and bool(rest & phrase.actions - known.VAGUE - {_FILTER})  # "Labels to set".


def _is_acted_on(own: Name, tool: Purpose) -> bool:
    return bool(tool.acts_on) and own.words - known.KINDS <= {tool.acts_on[-1]}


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
