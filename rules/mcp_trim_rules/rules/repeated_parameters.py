"""The same parameter, described in the same words in tool after tool."""

import re
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..evidence.filler import filler_evidence
from ..evidence.tool_action import LONGEST
from ..schema.same_name import namesakes, twins
from ..schema.walk import Node, without_null
from ..text.normal_form import singular_words, states_fact
from ..text.word_lists import english
from ..text.wording import is_warning, wording

POINTER = "As in "
_SHORT_NAME = 16
_LONG_TEXT = 80

_GENERIC = english.REFERENCES | {
    "type",
    "kind",
    "value",
    "data",
    "input",
    "item",
    "target",
    "status",
    "state",
}
_CLAUSE = re.compile(
    r" (?:to|containing|where|(?:for|from|in) which)(?: [A-Za-z-]++){1,8}+(?=[.,] |\.?$| \()"
)
_POINTS_AWAY = re.compile(r"(?i)\b(?:above|below)\b|上記|上述|下記")


class _Meaning(NamedTuple):
    text: str
    """The description, less a clause that only says what its own tool does."""
    clause: str
    words: Hashable


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    owners = {node: draft for draft in drafts for node in draft.input_nodes}
    for nodes in namesakes(owners):
        described = [node for node in nodes if node.description]
        meanings = {node: _meaning(node, owners[node]) for node in described} if described[1:] else {}
        if len({meaning.words for meaning in meanings.values()}) == len(meanings):
            continue
        for home, *others in _needing_no_pointer(nodes, meanings):
            text = meanings[home].text
            for node in others if _may_move(text) else ():
                draft = owners[node]
                # Within one tool, only nested fields share a description, and a short unit stays on each.
                is_apart = draft is not owners[home]
                may_share = node.depth > 1 and (len(text) > _LONG_TEXT or not states_fact(text))
                if (
                    (is_apart or may_share)
                    and node not in draft.frozen
                    and _generalise(home, owners[home], meanings[home])
                ):
                    _replace(node, draft, "", owners[home])
                    del meanings[node]
        _point_to_first(meanings, owners, names)


def has_pointer(text: str) -> bool:
    return text.startswith(POINTER) or ("…" in text and " (as in " in text)


def _may_move(text: str) -> bool:
    return not (has_pointer(text) or is_warning(text) or _POINTS_AWAY.search(text))


def _meaning(node: Node, draft: Draft) -> _Meaning:
    """In `delete_issue`, "Key or ID of the issue to delete" on `issue_id` means "Key or ID of the issue"."""
    text = node.description
    # Beside a bare `name` or `id`, such a clause may be all that says whose it is.
    if (clause := _CLAUSE.search(text, 0, 2 * LONGEST)) and not _is_generic(node):
        noun = singular_words(text[: clause.start()].rpartition(" ")[2])
        is_of_name = bool(noun) and noun[-1] in singular_words(node.name[:LONGEST])
        if is_of_name and filler_evidence(node.name + clause[0], node, draft):
            text = text[: clause.start()] + text[clause.end() :]
            return _Meaning(text, clause[0].strip(), wording(text))
    return _Meaning(text, "", wording(text))


def _generalise(home: Node, draft: Draft, meaning: _Meaning) -> bool:
    """Makes a description hold for other tools too, if it can."""
    if meaning.clause and home not in draft.frozen:
        draft.describe(home, meaning.text, ((meaning.clause, "the tool's verb and object"),))
    return bool(home.description == meaning.text)


def _is_generic(node: Node) -> bool:
    return _GENERIC.issuperset(singular_words(node.name[:LONGEST]))


def _needing_no_pointer(nodes: list[Node], meanings: dict[Node, _Meaning]) -> list[list[Node]]:
    """Groups whose first description can stand for the others, since their name has no other meaning."""
    first = next(iter(meanings.values()))
    if all(meaning.words == first.words for meaning in meanings.values()):
        types = {str(without_null(node.schema).get("type")) for node in nodes}
        # Those that have no description can be taken to mean what the others do.
        is_one_thing = len(meanings) == len(nodes) or (len(types) == 1 and not _is_generic(nodes[0]))
        if is_one_thing:
            return [list(meanings)]
    # The neighbours of a tool's own parameter differ with the tool, so they can't stand in for a pointer.
    return [group for group in twins(nodes) if all(node.depth > 1 for node in group)]


def _point_to_first(meanings: dict[Node, _Meaning], owners: dict[Node, Draft], names: Counter[str]) -> None:
    """Where a name has several meanings, silence would be ambiguous."""
    in_tool = Counter(draft for draft, _ in {(owners[node], m.words) for node, m in meanings.items()})
    plain = {node: meaning for node, meaning in meanings.items() if _may_move(meaning.text)}
    homes: dict[Hashable, Node] = {}
    # The first tool, unless a later one makes much shorter pointers.
    for node in sorted(plain, key=lambda node: len(owners[node].name) // _SHORT_NAME):
        if in_tool[owners[node]] == 1 and names[owners[node].name] == 1:
            homes.setdefault(plain[node].words, node)
    targets = {meaning.text for meaning in meanings.values()}
    for node, meaning in plain.items():
        draft, home = owners[node], homes.get(meaning.words, node)
        pointer = POINTER + owners[home].name
        is_free = (
            owners[home] is not draft and node not in draft.frozen and POINTER + draft.name not in targets
        )
        # A name takes more tokens than prose of its length.
        is_shorter = size(node.description) >= size(pointer) * 1.25
        if is_free and is_shorter and _generalise(home, owners[home], plain[home]):
            _replace(node, draft, pointer, owners[home])


def _replace(node: Node, draft: Draft, pointer: str, home: Draft) -> None:
    draft.describe(node, pointer, ((node.description, f"the same parameter of {home.name}"),))


RULE = Rule(
    "repeated-parameters", "compact", "Describes a parameter once for the whole list.", edit_list=_edit
)
