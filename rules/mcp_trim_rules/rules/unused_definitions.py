"""Some generators attach every definition of an API to every tool."""

import re
from collections import defaultdict

from ..draft import Draft, Rule
from ..schema.references import References
from ..schema.walk import DEFINITIONS, Node


def _edit(draft: Draft) -> None:
    for references in draft.references:
        if references.understood and references.root not in draft.frozen:
            for definition in _unused(draft, references):
                draft.remove_definition(references.root, definition)
            for keyword in DEFINITIONS:
                if references.root.schema.get(keyword) == {}:
                    draft.remove(references.root, keyword)
        draft.run_again |= bool(references.pinned)  # The keyword that holds a pointer may yet be removed.


def _unused(draft: Draft, references: References) -> list[Node]:
    uses = defaultdict(list)
    for definition, users in references.users.items():
        for user in users:
            uses[references.home[user]].append(definition)
    used = _reach([references.root], uses)
    unused = [node for node in references.definitions.values() if node not in used]
    if not unused:
        return []
    # Prose can refer to one too: "a JSON-encoded FilterSpec".
    prose = [node.description for node, home in references.home.items() if home in used]
    words = {word for text in [draft.description, *prose] for word in re.findall(r"\w+", text)}
    wanted = [node for node in unused if node.key in words or node in draft.frozen]
    draft.run_again |= bool(wanted)
    used = _reach([references.root, *wanted], uses)
    return [node for node in unused if node not in used]


def _reach(start: list[Node], uses: dict[Node, list[Node]]) -> set[Node]:
    reached, queue = set(start), list(start)
    while queue:
        fresh = set(uses.get(queue.pop(), ())) - reached
        reached |= fresh
        queue += fresh
    return reached


RULE = Rule("unused-definitions", "safe", "Removes definitions that nothing refers to.", _edit, DEFINITIONS)
