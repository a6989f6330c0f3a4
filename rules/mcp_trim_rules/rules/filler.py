"""A description of which every word has a source in the rest of its tool. See the `evidence` package."""

from collections import Counter

from ..draft import Draft, Rule
from ..evidence.filler import action_in, filler_evidence
from ..evidence.tool_action import LONGEST, Words
from ..text.words import mentions

_SAMPLE = 30  # Tools, which is plenty to show what a list is about.
_FEWEST_TOOLS = 3
_SHARE_OF_ALL = 0.25
_SHARE_OF_NAMING = 0.8


def _edit(draft: Draft) -> None:
    for node, text in draft.unread().items():
        if evidence := filler_evidence(text, node, draft):
            draft.remove(node, "description", evidence)


def _edit_list(drafts: list[Draft]) -> None:
    """Judges again what names the list's product, in the tools that name no other."""
    sample = drafts[:: len(drafts) // _SAMPLE + 1]
    product = _product_of(sample) if any(draft.described() for draft in sample) else ()
    for draft in drafts if product else ():
        for node in draft.described():
            text = node.schema["description"]
            names_it = (
                len(text) <= LONGEST and mentions(text, product) and set(product) >= set(_product(draft))
            )
            if names_it and (evidence := filler_evidence(text, node, draft, product)):
                draft.remove(node, "description", evidence)


def _product(draft: Draft) -> Words:
    return action_in(draft).product.names


def _product_of(drafts: list[Draft]) -> Words:
    """The names that many tools give as their product where few give another."""
    named = list(filter(None, map(_product, drafts)))
    needed = max(_FEWEST_TOOLS, _SHARE_OF_ALL * len(drafts), _SHARE_OF_NAMING * len(named))
    counts = Counter(word for product in named for word in product)
    names = [draft.name[:LONGEST].lower() for draft in drafts]
    found = [word for word, count in counts.items() if count >= needed]
    # A word in only some of the names is there to tell those tools from the others.
    return tuple(word for word in found if len({word in name for name in names}) == 1)


RULE = Rule(
    "filler",
    "safe",
    "Removes a description that the names and the schema already give.",
    _edit,
    edit_list=_edit_list,
)
