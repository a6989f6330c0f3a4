"""A phrase that a generator stamped on nearly every parameter, found from the list itself."""

from collections import defaultdict

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..model import Template
from ..schema.walk import Node
from ..text.words import split, terms

_SHARE = 0.7
"""Of the list's parameters. Below it, the phrase tells those that have it from those that don't."""
_FEWEST_NAMES = 6
_MOST_WORDS = 6
_LONGEST = 120


def templates_in(drafts: list[Draft]) -> list[tuple[Template, list[tuple[Draft, Node]]]]:
    """Each template of the list, with the parameters that bear it."""
    uses = defaultdict(list)
    total = 0
    for draft in drafts:
        for node in draft.schemas[0]:
            if node.keyword == "properties":
                total += 1
                if node not in draft.frozen and (phrase := _phrase(node)):
                    uses[phrase].append((draft, node))
    return [
        (Template(phrase, len(found), sum(_bytes(node) for _, node in found)), found)
        for phrase, found in uses.items()
        if len(found) >= _SHARE * total
        and len({node.name for _, node in found}) >= _FEWEST_NAMES
        # A number or a longer text is somebody's statement, not a generator's stamp.
        and not any(map(str.isdigit, phrase))
        and len(terms(phrase.replace("{name}", " "))) <= _MOST_WORDS
    ]


def _phrase(node: Node) -> str | None:
    """The description with `{name}` in the place of the parameter's name."""
    text = node.schema.get("description")
    if not isinstance(text, str) or len(text) > _LONGEST or len(text.lower()) != len(text):
        return None
    for name in (node.name.lower(), " ".join(split(node.name)).lower()):
        start = text.lower().find(name) if name else -1
        while start >= 0:
            before, after = text[:start], text[start + len(name) :]
            if not any(edge.isascii() and edge.isalnum() for edge in before[-1:] + after[:1]):
                return f"{before}{{name}}{after}"
            start = text.lower().find(name, start + 1)
    return None


def _bytes(node: Node) -> int:
    return size({"description": node.schema["description"]}) - (1 if len(node.schema) > 1 else 2)


def _edit(drafts: list[Draft]) -> None:
    for _, found in templates_in(drafts):
        for draft, node in found[1:]:
            draft.remove(node, "description")


RULE = Rule(
    "templates", "compact", "Says once a template that nearly every parameter bears.", edit_list=_edit
)
