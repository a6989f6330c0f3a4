"""Decides whether a piece of prose can be worked out from the rest of its tool.

Every word must be accounted for. The parameter's own name can account for any word. The names around it
and the tool's summary can account for the plain ones, but not for the thing described ("Project ID" on
`project`), nor for a unit, a direction, a negation or a format.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from . import lexicon
from . import vocabulary as known
from .draft import Draft
from .schema import DEFINITIONS, Node, without_null
from .vocabulary import concepts
from .words import marks

_LONGEST = 120
"""Characters. A longer description is never filler."""
_MOST_WORDS = 5
"""How many words may leave the tool with one description."""
_SUMMARY = re.compile(r"[^\n.。:：]{0,160}")
_PLACE = re.compile(rf"(?i)\b(?:{lexicon.PLACES}) (?=param)")
_LITERAL = re.compile(r"""['"`“]([^'"`”]*+)['"`”](?!\w)""")
_NOTHING: frozenset[str] = frozenset()
_SMALL_WORDS = known.EMPTY | known.LINKS
_ID, _NAME, _NUMBER, _NEW, _UPDATE, _FILTER = concepts("id name number new update filter")
_IDENTIFIERS = frozenset(concepts("id uuid gid sid iid uid key number"))
_ROLE_OF_FLAG = frozenset(concepts("include return show"))
_PRESENCE = (frozenset(concepts("optional")), frozenset(concepts("required")))


class _Name(NamedTuple):
    words: frozenset[str]
    told: frozenset[str]
    """The words, and what they imply."""
    joined: str


class _Phrase(NamedTuple):
    words: frozenset[str]
    """All but the empty ones."""
    lead: tuple[str, ...]
    """The first noun phrase, which names the thing described."""
    ends: frozenset[str]
    """Directions that open or close the phrase: "From date", "Branch to merge into"."""


class _Tool(NamedTuple):
    name: frozenset[str]
    objects: frozenset[str]
    """What the tool's name says that it acts on."""
    verbs: frozenset[str]
    summary: frozenset[str]


def is_filler(text: str, node: Node, draft: Draft) -> bool:
    """Whether `text`, as the description of this schema, says nothing that the tool doesn't."""
    if draft.options.filler and _is_users_filler(text, node.name, draft.options.filler):
        return True
    if len(text) > _LONGEST or len(node.name) > _LONGEST:
        return False
    rest = _beyond_name(text, node.name)
    if not rest:
        return rest is not None
    phrase = _phrase(text, node.name)
    return phrase is not None and _follows_from_tool(phrase, rest, node, draft)


def repeats_names(title: str, node: Node, draft: Draft) -> bool:
    """Whether a title or class name holds only the names that lead to this schema."""
    if len(title) > _LONGEST or len(node.name) > _LONGEST or marks(title):
        return False
    own = _name(node.name)
    rest = _name(title).words - own.words
    if not rest or _name(title).joined == own.joined:
        return True
    if node.parent and not {"properties", "enum", "$ref"} & node.schema.keys():
        return False
    rest -= known.CLASS_WORDS | _name(draft.name[:_LONGEST]).words
    return rest <= _path_words(node)


def repeats_summary(text: str, draft: Draft) -> bool:
    """Whether prose about the tool as a whole holds only the words of its name and summary."""
    if len(text) > _LONGEST or marks(text):
        return False
    tool = _tool(draft)
    rest = frozenset(concepts(text)) - _SMALL_WORDS - known.NOUNS - known.RELATIONS - tool.name
    return rest.isdisjoint(known.GUARDED | known.KINDS) and rest <= tool.verbs | tool.summary


def covers(text: str, other: str) -> bool:
    """Whether `text` has every word and symbol of `other`, with the words in the same order."""
    if other in text:
        return True
    words = iter(concepts(text))
    return set(marks(other)) <= set(marks(text)) and all(
        word in words for word in concepts(other) if word not in known.EMPTY
    )


def _is_users_filler(text: str, name: str, phrases: tuple[str, ...]) -> bool:
    plain = _plain(text)
    return any(plain == _plain(phrase.replace("{name}", name)) for phrase in phrases)


def _plain(text: str) -> str:
    return re.sub(r"[\s_'\"`-]", "", text.casefold()).rstrip(".。")


@lru_cache(maxsize=8192)
def _name(name: str) -> _Name:
    words = concepts(name)
    told = frozenset(words).union(*(known.IMPLIED.get(word, ()) for word in words))
    return _Name(frozenset(words), told, re.sub(r"[\W_]", "", name.lower()))


@lru_cache(maxsize=8192)
def _beyond_name(text: str, name: str) -> frozenset[str] | None:
    """The words of `text` that the name doesn't account for. None if nothing could account for them."""
    if text.strip().lower().rstrip(".。") in known.PLACEHOLDERS and text.strip(" .") not in ("none", "null"):
        return _NOTHING
    phrase, own = _phrase(text, name), _name(name)
    if phrase is None or not (own.words & known.NEGATIONS) <= phrase.words:
        return None
    return (phrase.words - own.words) | (phrase.ends - own.words)


@lru_cache(maxsize=8192)
def _phrase(text: str, name: str) -> _Phrase | None:
    """None for text with a symbol or a quoted value in it."""
    text = _PLACE.sub("", text).replace("string[]", "string array").replace("number[]", "number array")
    own = _name(name)
    if marks(text.replace(name, " ") if name else text) or ".." in text:
        return None
    if any(_name(literal).joined != own.joined for literal in _LITERAL.findall(text)):
        return None
    words = concepts(_respelled(text, name, own.joined))
    content = [word for word in words if word not in known.EMPTY or word in own.words]
    if text.isascii():
        stop = next((i for i, word in enumerate(content) if word in known.LINKS - own.words), len(content))
    else:
        stop = len(content)
    ends = known.DIRECTIONS.intersection([*words[:1], *(w for w in words if w != "to"), *words[-1:]])
    return _Phrase(frozenset(content) - known.LINKS, tuple(content[:stop]), ends)


def _respelled(text: str, name: str, joined: str) -> str:
    """`text` with the name spelled as in the schema, where they differ by a space: "File path", `filepath`."""
    words = text.split()
    for start in range(len(words)):
        for end in (start + 1, start + 2):
            if joined and "".join(words[start:end]).lower().strip(".,:") == joined:
                return " ".join([*words[:start], name, *words[end:]])
    return text


def _tool(draft: Draft) -> _Tool:
    if _Tool not in draft.memo:
        summary = _SUMMARY.match(draft.description)
        draft.memo[_Tool] = _read_tool(draft.name[:_LONGEST], summary[0] if summary else "")
    tool: _Tool = draft.memo[_Tool]
    return tool


@lru_cache(maxsize=256)
def _read_tool(name: str, summary: str) -> _Tool:
    words, said = concepts(name), concepts(summary)
    kinds = [kind for kind, verbs in known.KINDS_OF_TOOL.items() if not verbs.isdisjoint(words + said[:1])]
    verbs = _NOTHING.union(*(known.VERBS[kind] for kind in kinds))
    if "read" in kinds and name.lower().endswith("s"):
        verbs |= known.VERBS["list"]
    # What stands before the verb is a namespace, unless nothing stands after it.
    verb = next((i for i, word in enumerate(words[:-1]) if word in verbs), -1)
    objects = frozenset(words[verb + 1 :]) - verbs - _SMALL_WORDS - known.NOUNS - known.KINDS
    return _Tool(frozenset(words), objects, verbs, frozenset(said))


def _path_words(node: Node) -> frozenset[str]:
    return _NOTHING.union(*(_name(above.name[:_LONGEST]).words for above in node.lineage()))


def _schema_words(schema: dict[str, Any], node: Node) -> frozenset[str]:
    """The words that the schema's keywords account for."""
    words = _type_words(schema)
    if isinstance(schema.get("items"), dict):
        words |= _type_words(schema["items"]) - known.TYPES["boolean"]
    return words | _PRESENCE[node.required] if node.keyword == "properties" else words


def _type_words(schema: dict[str, Any]) -> frozenset[str]:
    kind = schema.get("type")
    return known.TYPES.get(kind, _NOTHING) if isinstance(kind, str) else _NOTHING


def _follows_from_tool(phrase: _Phrase, rest: frozenset[str], node: Node, draft: Draft) -> bool:
    own, schema = _name(node.name), without_null(node.schema)
    kind = schema.get("type")
    typed = _schema_words(schema, node)
    if phrase.words <= typed and not phrase.ends:
        return True
    told = own.told | {_NAME} if own.words <= known.KNOWN_BY_NAME and kind != "integer" else own.told
    if (
        node.parent
        and node.keyword not in DEFINITIONS
        and not _is_about_itself(phrase, own, told, typed, kind)
    ):
        return False
    tool = _tool(draft)
    rest = rest - told - typed
    if phrase.ends and tool.name.isdisjoint(known.MOVES) and phrase.lead:
        rest -= phrase.ends
    if _NEW in rest and _is_new_value(node, tool):
        rest -= {_NEW}
    if not rest.isdisjoint(known.GUARDED) or not rest.isdisjoint(known.DIRECTIONS):
        return False
    if kind in ("integer", "number") and not own.words & known.KINDS and rest & known.UNITS:
        return False
    if kind == "boolean" and rest & _ROLE_OF_FLAG:
        return False
    path = _path_words(node)
    things = rest - tool.verbs - known.NOUNS - known.RELATIONS - path
    if len(phrase.words - tool.name - tool.summary - path) > _MOST_WORDS:
        return False
    if not things:
        return True
    if own.words and own.words <= known.GENERIC_NAMES:
        return things <= tool.name and tool.objects - _sibling_words(node, draft) <= phrase.words
    # What qualifies the name says which sort it is: "ISBN code", "CSS selector".
    if len(phrase.lead) > 1 and phrase.lead[-2] in things - tool.name and own.words & known.KINDS:
        return False
    return all(word in tool.name or word in tool.summary for word in things)


def _is_about_itself(
    phrase: _Phrase, own: _Name, told: frozenset[str], typed: frozenset[str], kind: Any
) -> bool:
    """Whether the thing described is the one named, unlike "Project ID" on `project`."""
    if phrase.words.isdisjoint(told):
        return False
    if kind == "boolean":
        return own.words - _SMALL_WORDS <= phrase.words
    if _NUMBER in phrase.words and _NUMBER not in told and not own.words & known.KINDS:
        return False
    if not (phrase.words - told).isdisjoint(known.KINDS - typed) and not own.words & phrase.words:
        return False
    lead = [word for word in phrase.lead if word not in typed]
    return not lead or lead[-1] in told or lead[0] == _FILTER


def _is_new_value(node: Node, tool: _Tool) -> bool:
    """Whether "new" goes without saying: the tool makes the thing, or another parameter picks it out."""
    if _NEW in tool.verbs:
        return True
    properties = node.parent.schema.get("required") if node.parent else None
    if _UPDATE not in tool.verbs or not isinstance(properties, list) or _name(node.name).words & _IDENTIFIERS:
        return False
    return any(_ID in _name(str(name)[:_LONGEST]).told for name in properties[:20] if name != node.name)


def _sibling_words(node: Node, draft: Draft) -> frozenset[str]:
    """The words in the names of the other properties of the same object."""
    holder = node.parent
    if holder not in draft.memo:
        names = holder.schema.get("properties") if holder else None
        names = names if isinstance(names, dict) else {}
        draft.memo[holder] = _NOTHING.union(*(_name(name[:_LONGEST]).words for name in names))
    words: frozenset[str] = draft.memo[holder]
    return words
