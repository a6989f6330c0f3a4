"""Text that one tool says twice."""

from collections import defaultdict
from collections.abc import Iterable

from ..draft import Draft, Rule
from ..schema import COMBINERS, Node
from ..words import marks, terms

_LONGEST_PATH = 4


def _edit(draft: Draft) -> None:
    if ". " in draft.description or "\n" in draft.description:
        _say_summary_once(draft)
    described = draft.described()
    if not described:
        return
    for node in reversed(described):
        if node.schema["description"] == _text_above(node, draft):
            draft.remove(node, "description")
    for nodes in draft.schemas:
        named = [node for node in nodes if node.keyword == "properties"]
        texts = [text for node in named if isinstance(text := node.schema.get("description"), str)]
        if len(set(texts)) < len(texts):
            _say_fields_once(named, 1, draft)


def _say_summary_once(draft: Draft) -> None:
    """Generators join an operation's summary to a description that begins with the same words."""
    first, gap, rest = draft.description.partition("\n\n" if "\n\n" in draft.description[:200] else ". ")
    if gap and 0 < len(first) < 200 and rest[:1].isupper() and "\n" not in first:
        words = terms(first)
        if words and not marks(first) and terms(rest[: len(first) + 20])[: len(words)] == words:
            draft.describe(draft.top, rest)


def _text_above(node: Node, draft: Draft) -> object:
    """The description of what this schema is a part of, if it has no name of its own."""
    if node.parent is None:
        return draft.description
    return node.parent.schema.get("description") if node.keyword in ("items", *COMBINERS) else None


def _say_fields_once(nodes: Iterable[Node], length: int, draft: Draft) -> None:
    """Keep the first description of fields whose paths end alike, where all of those have the same one.

    The end of an undescribed field's path then leads to one description only.
    """
    groups = defaultdict(list)
    for node in nodes:
        groups[_ending(node, length)].append(node)
    for first, *others in groups.values():
        texts = [node.schema.get("description") for node in (first, *others)]
        if not others or not any(isinstance(text, str) for text in texts):
            continue
        if texts.count(texts[0]) == len(texts):
            for node in others:
                if node not in draft.frozen and node.depth > 1:
                    draft.remove(node, "description")
        elif length < _LONGEST_PATH:
            _say_fields_once([first, *others], length + 1, draft)


def _ending(node: Node, length: int) -> tuple[object, ...]:
    if length == 1:
        return (node.name,)
    return tuple(above.key for above in node.lineage() if isinstance(above.key, str))[:length]


RULE = Rule("said-twice", "safe", "Says once what one tool says twice.", _edit)
