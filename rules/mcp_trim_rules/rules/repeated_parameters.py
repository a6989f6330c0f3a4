"""The same parameter, described in the same words in tool after tool."""

from collections import Counter
from collections.abc import Hashable

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..evidence.description import LONGEST, read_name
from ..evidence.same_meaning import gist
from ..evidence.sources import covers
from ..schema.same_name import namesakes, twins
from ..schema.walk import Node, without_null

_POINTER = "As in "
_MOST_WORDINGS = 8


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    owners = {node: draft for draft in drafts for node in draft.schemas[0]}
    for nodes in namesakes(owners):
        gists = _gists(nodes, owners)
        if len(set(gists.values())) == len(gists):
            continue
        for first, *others in _needing_no_pointer(nodes, gists):
            for node in others:
                if owners[node] is not owners[first] and node not in owners[node].frozen:
                    owners[node].remove(node, "description")
                    del gists[node]
        _point_to_first(gists, owners, names)


def _gists(nodes: list[Node], owners: dict[Node, Draft]) -> dict[Node, Hashable]:
    return {
        node: text if text.startswith(_POINTER) else gist(text, node, owners[node])
        for node in nodes
        if isinstance(text := node.schema.get("description"), str)
    }


def _needing_no_pointer(nodes: list[Node], gists: dict[Node, Hashable]) -> list[list[Node]]:
    texts = {meaning: node.schema["description"] for node, meaning in gists.items()}
    if len(texts) <= _MOST_WORDINGS and (len(gists) == len(nodes) or _means_one_thing(nodes)):
        # If the others only say part of the fullest wording, a model that reads any of them is not misled.
        fullest = max(texts, key=lambda meaning: len(texts[meaning]))
        if all(covers(texts[fullest], text) for text in texts.values()):
            return [[node for node, meaning in gists.items() if meaning == fullest]]
    # The neighbours of a tool's own parameter differ with the tool, so they can't stand in for a pointer.
    return [
        group
        for group in twins(nodes)
        if all(node.depth > 1 for node in group) and not group[0].schema["description"].startswith(_POINTER)
    ]


def _means_one_thing(nodes: list[Node]) -> bool:
    """Whether those of a name that have no description can be taken to mean what the others do."""
    types = {str(without_null(node.schema).get("type")) for node in nodes}
    return len(types) == 1 and not read_name(nodes[0].name[:LONGEST]).is_generic


def _point_to_first(gists: dict[Node, Hashable], owners: dict[Node, Draft], names: Counter[str]) -> None:
    """Where a name has several meanings, silence would be ambiguous."""
    meanings = Counter(draft for draft, _ in {(owners[node], meaning) for node, meaning in gists.items()})
    homes: dict[Hashable, Draft] = {}
    for node, meaning in gists.items():
        draft, home, text = owners[node], homes.get(meaning), node.schema["description"]
        if text.startswith(_POINTER):
            continue
        if home is None and meanings[draft] == 1 and names[draft.name] == 1:
            homes[meaning] = draft
        elif home and home is not draft and node not in draft.frozen:
            pointer = _POINTER + home.name
            # A name takes more tokens than prose of its length.
            if size(text) >= size(pointer) * 1.25:
                draft.describe(node, pointer)


RULE = Rule(
    "repeated-parameters", "compact", "Describes a parameter once for the whole list.", edit_list=_edit
)
