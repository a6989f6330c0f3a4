"""The same sentence or paragraph in several tools."""

import re
from collections import Counter
from itertools import groupby

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..schema.same_name import namesakes
from ..schema.walk import Node
from ..text.sentences import with_gaps, without_sentences

_SHARE = 0.9
"""Of the list's tools. A sentence that nearly all of them have tells none from its neighbours."""
_FEWEST_TOOLS = 4
_STOPS = (".", "!", ")", "。")
_POINTER = "… (as in "
# Up to three whole words, or a few characters of a script that has no spaces.
_OPENING = re.compile(r"(?:[^\s.!?]{1,24}+(?:\s|$)){1,3}|[\u3000-\u9fff]{1,12}")
# A warning has to stand where it applies.
_WARNING = re.compile(
    r"(?i)warning|caution|danger|irreversib|permanent|destructive|undone|confirm|\bcosts?\b|charge|overwrit"
    r"|untrusted|\bnever\b|警告|不可逆|不可恢复|無法復原|元に戻|경고"
)

_Place = tuple[Draft, int]


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    tools_with = Counter(
        sentence for draft in drafts for sentence in {s for s, _ in with_gaps(draft.description)}
    )
    nearly_all = max(_SHARE * len(drafts), _FEWEST_TOOLS)
    # A heading stays with whatever stands under it.
    stamps = {text for text, count in tools_with.items() if count >= nearly_all and text.endswith(_STOPS)}
    _say_once({draft.top: draft for draft in drafts}, stamps, names)
    owners = {node: draft for draft in drafts for node in draft.schemas[0] if "description" in node.schema}
    for nodes in namesakes(owners):
        _say_once({node: owners[node] for node in nodes}, set(), names)


def _say_once(owners: dict[Node, Draft], stamps: set[str], names: Counter[str]) -> None:
    homes: dict[str, _Place] = {}
    for node, draft in owners.items():
        text = node.schema.get("description")
        if not isinstance(text, str) or "```" in text:
            continue
        parts = with_gaps(text)
        earlier = {
            index: homes[sentence]
            for index, (sentence, _) in enumerate(parts)
            if sentence in homes and homes[sentence][0] is not draft and not _WARNING.search(sentence)
        }
        if earlier and not draft.exempt and node not in draft.frozen:
            draft.describe(node, _shortened(parts, earlier, stamps))
        for index, (sentence, _) in enumerate(parts):
            if sentence and _POINTER not in sentence and names[draft.name] == 1:
                homes.setdefault(sentence, (draft, index))


def _shortened(parts: list[tuple[str, str]], earlier: dict[int, _Place], stamps: set[str]) -> str:
    # The first sentence that isn't stamped on all is what the thing is known by.
    own = next(
        (index for index, (sentence, _) in enumerate(parts) if sentence and sentence not in stamps), None
    )
    if own is None:
        return "".join(sentence + gap for sentence, gap in parts)
    replacements = {index: "" for index in earlier if parts[index][0] in stamps}
    shared = [index for index in earlier if index > own and index not in replacements]
    # A run of sentences that one earlier tool has in the same order becomes its first words and a pointer.
    runs = groupby(
        enumerate(shared), lambda at: (at[1] - at[0], at[1] - earlier[at[1]][1], earlier[at[1]][0])
    )
    for (_, _, home), places in runs:
        run = [index for _, index in places]
        opening = _OPENING.match(parts[run[0]][0])
        pointer = f"{' '.join(opening[0].split()).rstrip(',:')}{_POINTER}{home.name})." if opening else ""
        if pointer and sum(size(parts[index][0]) for index in run) >= 1.25 * size(pointer):
            replacements |= dict.fromkeys(run, "") | {run[0]: pointer}
    return without_sentences(parts, replacements)


RULE = Rule("repeated-passages", "compact", "Says once a passage that several tools share.", edit_list=_edit)
