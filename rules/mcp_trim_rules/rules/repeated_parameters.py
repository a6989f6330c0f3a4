"""The same parameter, described in the same words in tool after tool."""

import re
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..evidence.tool_action import LONGEST, action_of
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
_TO_VERB = re.compile(r" to ([a-z]++)(?=[.,] |\.?$| \()")


class _Meaning(NamedTuple):
    words: Hashable
    is_general: bool
    """The text says no more than `words`, so that it holds for another tool too."""


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    owners = {node: draft for draft in drafts for node in draft.schemas[0]}
    for nodes in namesakes(owners):
        meanings = {
            node: _meaning(node, owners[node])
            for node in nodes
            if isinstance(node.schema.get("description"), str)
        }
        if len({meaning.words for meaning in meanings.values()}) == len(meanings):
            continue
        for home, *others in _needing_no_pointer(nodes, meanings):
            text = home.schema["description"]
            for node in others if not (is_warning(text) or has_pointer(text)) else ():
                draft = owners[node]
                # Within one tool, only nested fields share a description, and a short unit stays on each.
                if node not in draft.frozen and (
                    draft is not owners[home]
                    or (node.depth > 1 and (len(text) > _LONG_TEXT or not states_fact(text)))
                ):
                    _replace(node, draft, "", owners[home])
                    del meanings[node]
        _point_to_first(meanings, owners, names)


def has_pointer(text: str) -> bool:
    return text.startswith(POINTER) or ("…" in text and " (as in " in text)


def _meaning(node: Node, draft: Draft) -> _Meaning:
    """In `delete_issue`, "ID or key of the issue to delete" means "The ID or key of the issue."."""
    text = node.schema["description"]
    # Beside a bare `name` or `id`, such a clause may be all that says whose it is.
    if (clause := _TO_VERB.search(text)) and not _is_generic(node):
        action = action_of(draft.name, draft.description)
        noun = singular_words(text[: clause.start()])[-1:]
        if any(clause[1] in own.verbs and own.object[-1:] == noun for own in action.clauses):
            return _Meaning(wording(text[: clause.start()] + text[clause.end() :]), is_general=False)
    return _Meaning(wording(text), is_general=True)


def _is_generic(node: Node) -> bool:
    return _GENERIC.issuperset(singular_words(node.name[:LONGEST]))


def _needing_no_pointer(nodes: list[Node], meanings: dict[Node, _Meaning]) -> list[list[Node]]:
    """Groups whose first description can stand for the others, since their name has no other meaning."""
    first = next(iter(meanings.values()))
    if all(meaning.words == first.words for meaning in meanings.values()):
        types = {str(without_null(node.schema).get("type")) for node in nodes}
        # Those that have no description can be taken to mean what the others do.
        is_one_thing = len(meanings) == len(nodes) or (len(types) == 1 and not _is_generic(nodes[0]))
        home = next((node for node, meaning in meanings.items() if meaning.is_general), None)
        if is_one_thing and home:
            return [[home, *(node for node in meanings if node is not home)]]
    # The neighbours of a tool's own parameter differ with the tool, so they can't stand in for a pointer.
    return [group for group in twins(nodes) if all(node.depth > 1 for node in group)]


def _point_to_first(meanings: dict[Node, _Meaning], owners: dict[Node, Draft], names: Counter[str]) -> None:
    """Where a name has several meanings, silence would be ambiguous."""
    in_tool = Counter(draft for draft, _ in {(owners[node], m.words) for node, m in meanings.items()})
    plain = {
        node: meaning
        for node, meaning in meanings.items()
        if not (has_pointer(node.schema["description"]) or is_warning(node.schema["description"]))
    }
    homes: dict[Hashable, Draft] = {}
    # The first tool, unless a later one makes much shorter pointers.
    for node, meaning in sorted(plain.items(), key=lambda item: len(owners[item[0]].name) // _SHORT_NAME):
        draft = owners[node]
        if in_tool[draft] == 1 and names[draft.name] == 1:
            homes.setdefault(meaning.words if meaning.is_general else node.schema["description"], draft)
    targets = {node.schema["description"] for node in meanings.keys() - plain.keys()}
    for node, meaning in plain.items():
        draft, text = owners[node], node.schema["description"]
        home = homes.get(meaning.words) or homes.get(text)
        if home and home is not draft and node not in draft.frozen and POINTER + draft.name not in targets:
            pointer = POINTER + home.name
            if size(text) >= size(pointer) * 1.25:  # A name takes more tokens than prose of its length.
                _replace(node, draft, pointer, home)


def _replace(node: Node, draft: Draft, pointer: str, home: Draft) -> None:
    draft.describe(node, pointer, ((node.schema["description"], f"the same parameter of {home.name}"),))


RULE = Rule(
    "repeated-parameters", "compact", "Describes a parameter once for the whole list.", edit_list=_edit
)
