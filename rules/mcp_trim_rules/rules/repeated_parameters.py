"""The same parameter, described in the same words in tool after tool."""

from collections import Counter, defaultdict

from ..draft import Draft, Rule
from ..model import size
from ..schema import Node

POINTER = "As in "


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    by_name: dict[str, list[tuple[Draft, Node]]] = defaultdict(list)
    for draft in drafts:
        for node in draft.schemas[0]:
            if node.keyword == "properties":
                by_name[node.name].append((draft, node))
    for uses in by_name.values():
        texts = [node.schema.get("description") for _, node in uses]
        if not isinstance(texts[0], str) or texts.count(texts[0]) < len(texts):
            _point_to_first(uses, names)
            continue
        for draft, node in uses[1:]:
            if draft is not uses[0][0] and node not in draft.frozen:
                draft.remove(node, "description")


def _point_to_first(uses: list[tuple[Draft, Node]], names: Counter[str]) -> None:
    """Where a name has several meanings, or goes undescribed somewhere, silence would be ambiguous."""
    described = [(d, n, text) for d, n in uses if isinstance(text := n.schema.get("description"), str)]
    meanings = Counter(draft for draft, _ in {(draft, text) for draft, _, text in described})
    homes: dict[str, Draft] = {}
    for draft, node, text in described:
        if text.startswith(POINTER):
            continue
        home = homes.get(text)
        if home is None and meanings[draft] == 1 and names[draft.name] == 1:
            homes[text] = draft
        elif home and home is not draft and node not in draft.frozen:
            pointer = POINTER + home.name
            # A name takes more tokens than prose of its length, and a pointer costs the reader a look.
            if size(text) >= size(pointer) * 1.5:
                draft.describe(node, pointer)


RULE = Rule(
    "repeated-parameters", "compact", "Describes a parameter once for the whole list.", edit_list=_edit
)
