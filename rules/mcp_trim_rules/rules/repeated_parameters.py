"""The same parameter, described in the same words in tool after tool.

A copy is replaced by a pointer, never just deleted: nothing would show that the text applies there too.
"""

import re
from collections import Counter
from typing import NamedTuple

from mcp_trim_json import as_text, size

from ..draft import Draft, Rule
from ..schema.same_name import same_named
from ..schema.walk import Node
from ..text.wording import is_warning, wording
from .schema_echo import facts_of

_POINTER = "As in "
_SHORT_NAME = 16
# Read in another tool, these words would mean something else.
_OWN_PLACE = re.compile(
    r"(?i)\b(?:above|below|here|following|earlier|in the description|this kind"
    r"|(?:next|other|previous) param\w*|(?:this|same|current|previous|prior|last|preceding) (?:\w++ )??"
    r"(?:tool|endpoint|operation|function|method|action|command|call|request|response|reply|result|page)s?)\b"
    r"|上記|上述|下記|[本此该該](?:工具|接口)|上一?[次页頁]|このツール|前回|이 도구"
)


class _Use(NamedTuple):
    """One described parameter, in one tool."""

    node: Node
    draft: Draft
    text: str
    meaning: tuple[str, ...]
    """The wording with the type, choices and bounds, since "the first choice" depends on those."""


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    owners = {node: draft for draft in drafts for node in draft.input_nodes}
    for nodes in same_named(owners):
        uses = [_use(node, owners[node]) for node in nodes if node.description]
        if len({use.meaning for use in uses}) < len(uses):
            _point_to_first(uses, names)


def _use(node: Node, draft: Draft) -> _Use:
    values = as_text(list(map(facts_of(node).get, ("type", "enum", "default", "minimum", "maximum"))))
    return _Use(node, draft, node.description, (*wording(node.description), values))


def _may_move(text: str) -> bool:
    return not (text.startswith(_POINTER) or is_warning(text) or _OWN_PLACE.search(text))


def _point_to_first(uses: list[_Use], names: Counter[str]) -> None:
    meanings_in = Counter(draft for draft, _ in {(use.draft, use.meaning) for use in uses})
    movable = [use for use in uses if _may_move(use.text)]
    homes: dict[tuple[str, ...], _Use] = {}
    # The first tool, unless a later one makes much shorter pointers.
    for use in sorted(movable, key=lambda use: len(use.draft.name) // _SHORT_NAME):
        if meanings_in[use.draft] == 1 and names[use.draft.name] == 1:
            homes.setdefault(use.meaning, use)
    texts = {use.text for use in uses}
    for use in (use for use in movable if use.node not in use.draft.frozen):
        home = homes.get(use.meaning, use)
        pointer = _POINTER + home.draft.name
        # A tool's name takes more tokens than prose of its length.
        is_shorter = size(use.text) >= 1.25 * size(pointer)
        if is_shorter and home.draft is not use.draft and _POINTER + use.draft.name not in texts:
            evidence = ((use.text, f"the same parameter of {home.draft.name}"),)
            use.draft.describe(use.node, pointer, evidence)


RULE = Rule(
    "repeated-parameters", "compact", "Describes a parameter once for the whole list.", edit_list=_edit
)
