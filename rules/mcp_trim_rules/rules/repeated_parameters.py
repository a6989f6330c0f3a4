"""The same parameter, described in the same words in tool after tool."""

import re
from collections import Counter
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

_CLAUSE = re.compile(
    r" (?:to|containing|where|(?:for|from|in) which)(?: [A-Za-z-]++){1,8}+(?=[.,] |\.?$| \()"
)
_POINTS_AWAY = re.compile(r"(?i)\b(?:above|below)\b|上記|上述|下記")


class _Use(NamedTuple):
    """One described parameter, in one tool."""

    node: Node
    draft: Draft
    text: str
    """The description, less a clause that only says what its own tool does."""
    clause: str
    meaning: tuple[str, ...]
    """The same for two texts that say the same."""


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    owners = {node: draft for draft in drafts for node in draft.input_nodes}
    for nodes in namesakes(owners):
        described = [node for node in nodes if node.description]
        uses = {node: _use(node, owners[node]) for node in described} if described[1:] else {}
        if len({use.meaning for use in uses.values()}) == len(uses):
            continue
        for first, *others in _needing_no_pointer(nodes, uses):
            for node in others:
                if _may_go_silently(uses[node], uses[first]) and _refer(uses[node], uses[first], ""):
                    del uses[node]
        _point_to_first(list(uses.values()), names)


def has_pointer(text: str) -> bool:
    return text.startswith(POINTER) or ("…" in text and " (as in " in text)


def _may_move(text: str) -> bool:
    return not (has_pointer(text) or is_warning(text) or _POINTS_AWAY.search(text))


def _use(node: Node, draft: Draft) -> _Use:
    """In `delete_issue`, "Key or ID of the issue to delete" on `issue_id` means "Key or ID of the issue"."""
    text = node.description
    # Beside a bare `name` or `id`, such a clause may be all that says whose it is.
    if (clause := _CLAUSE.search(text, 0, 2 * LONGEST)) and not _is_generic(node):
        noun = singular_words(text[: clause.start()].rpartition(" ")[2])
        is_of_name = bool(noun) and noun[-1] in singular_words(node.name[:LONGEST])
        if is_of_name and filler_evidence(node.name + clause[0], node, draft):
            text = text[: clause.start()] + text[clause.end() :]
            return _Use(node, draft, text, clause[0].strip(), wording(text))
    return _Use(node, draft, text, "", wording(text))


def _is_generic(node: Node) -> bool:
    return english.GENERIC_NAMES.issuperset(singular_words(node.name[:LONGEST]))


def _needing_no_pointer(nodes: list[Node], uses: dict[Node, _Use]) -> list[list[Node]]:
    """Groups whose first description can stand for the others, since their name has no other meaning."""
    types = {str(without_null(node.schema).get("type")) for node in nodes}
    # Those that have no description can be taken to mean what the others do.
    is_one_thing = len(uses) == len(nodes) or (len(types) == 1 and not _is_generic(nodes[0]))
    if is_one_thing and len({use.meaning for use in uses.values()}) == 1:
        return [list(uses)]
    # The neighbours of a tool's own parameter differ with the tool, so they can't stand in for a pointer.
    return [group for group in twins(nodes) if all(node.depth > 1 for node in group)]


def _may_go_silently(use: _Use, home: _Use) -> bool:
    # Within one tool, only nested fields share a description, and a short unit stays on each.
    may_share = use.draft is not home.draft or (
        use.node.depth > 1 and (len(home.text) > _LONG_TEXT or not states_fact(home.text))
    )
    return may_share and _may_move(home.text)


def _point_to_first(uses: list[_Use], names: Counter[str]) -> None:
    """Where a name has several meanings, silence would be ambiguous."""
    meanings_in = Counter(draft for draft, _ in {(use.draft, use.meaning) for use in uses})
    movable = [use for use in uses if _may_move(use.text)]
    homes: dict[tuple[str, ...], _Use] = {}
    # The first tool, unless a later one makes much shorter pointers.
    for use in sorted(movable, key=lambda use: len(use.draft.name) // _SHORT_NAME):
        if meanings_in[use.draft] == 1 and names[use.draft.name] == 1:
            homes.setdefault(use.meaning, use)
    texts = {use.text for use in uses}
    for use in movable:
        home = homes.get(use.meaning, use)
        pointer = POINTER + home.draft.name
        is_pointed_at = POINTER + use.draft.name in texts
        if home.draft is not use.draft and not is_pointed_at and is_shorter(pointer, use.node.description):
            _refer(use, home, pointer)


def is_shorter(pointer: str, text: str) -> bool:
    """In tokens, of which a tool's name takes more than prose of its length."""
    return size(text) >= 1.25 * size(pointer)


def _refer(use: _Use, home: _Use, pointer: str) -> bool:
    """Replaces a description, if it may be edited and its home can be made to hold for other tools too."""
    if use.node in use.draft.frozen or (home.clause and home.node in home.draft.frozen):
        return False
    home.draft.describe(home.node, home.text, ((home.clause, "the tool's verb and object"),))
    source = f"the same parameter of {home.draft.name}"
    use.draft.describe(use.node, pointer, ((use.node.description, source),))
    return True


RULE = Rule(
    "repeated-parameters", "compact", "Describes a parameter once for the whole list.", edit_list=_edit
)
