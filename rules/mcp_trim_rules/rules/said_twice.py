"""Text that one tool says twice."""

import re

from ..draft import Draft, Rule
from ..schema.same_name import FEWEST_COPIES, copies
from ..schema.walk import COMBINERS, Node
from ..text.word_lists import english
from ..text.words import terms

# The same words with another sense: "Admin only. Admin only fields are hidden."
_OTHER_SENSE = re.compile(r"[^.\n]{0,200}?\b(?:not|only|instead|is|are)\b")
_NEXT_WORD = re.compile(r" ?\w++")
_SMALL_WORDS = frozenset(f" {word}" for word in english.STOP_WORDS)


def _edit(draft: Draft) -> None:
    _say_summary_once(draft)
    described = draft.described()
    for node in reversed(described):
        if node.keyword != "properties" and node.description == _text_above(node, draft):
            draft.remove_description(node, "the description above it")
    for nodes in draft.schemas if len(described) > 1 else ():
        texts = [text for node in nodes if "description" in node.schema and (text := node.description)]
        if len(texts) - len(set(texts)) >= FEWEST_COPIES - 1:
            _say_fields_once(nodes, draft)


def _say_fields_once(nodes: list[Node], draft: Draft) -> None:
    """A generator writes out a shared type in each place that uses it. That takes several copies to prove."""
    for first, *others in copies(nodes):
        for node in others:
            if node not in draft.frozen:
                draft.remove_description(node, f"the same field at {first.path}")


def _say_summary_once(draft: Draft) -> None:
    """Generators join an operation's summary to a description that begins with the same words."""
    first, gap, rest = draft.description.partition("\n\n" if "\n\n" in draft.description[:200] else ". ")
    if gap and len(first) < 200 and rest[:3] == first[:3] and "\n" not in first:
        verb, _, words = first.removesuffix(".").partition(" ")
        verb_again, _, again = rest.partition(" ")
        is_same = words and again.startswith(words) and terms(verb) == terms(verb_again)
        # "Cancel an order item" doesn't say "Cancel an order".
        after = _NEXT_WORD.match(again, len(words))
        if is_same and (not after or after[0] in _SMALL_WORDS) and not _OTHER_SENSE.match(rest):
            draft.describe(draft.top, rest, ((first, "the next sentence"),))


def _text_above(node: Node, draft: Draft) -> object:
    """The description of what this schema is a part of, if it has no name of its own."""
    if node.parent is None:
        return draft.description
    return node.parent.schema.get("description") if node.keyword in ("items", *COMBINERS) else None


RULE = Rule("said-twice", "safe", "Says once what one tool says twice.", _edit)
