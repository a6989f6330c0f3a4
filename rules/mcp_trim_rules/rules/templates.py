"""A phrase that a generator stamped on nearly every parameter. The list itself shows it, in any language."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..draft import Draft, Rule
from ..evidence.tool_action import LONGEST
from ..list_cache import list_cache
from ..model import Template
from ..schema.walk import Node, without_null
from ..text.normal_form import content_words, singular_words, states_fact
from ..text.word_lists import english
from ..text.words import split, terms

_SHARE = 0.7
"""Of the list's parameters. Below it, the phrase tells those that have it from those that don't."""
_FEWEST_NAMES = 6
_FEWEST_TOOLS_AT_COMPACT = 6
_MOST_WORDS = 6

# What it takes to prove a generator, and so to remove its template at level `safe`.
_SHARE_OF_DESCRIBED = 0.9
_SHARE_OF_ALL = 0.5
_FEWEST_TOOLS = 3
_FEWEST_TOOLS_FOR_UNKNOWN_WORDS = 30
"""A person may write "Exclude by {name}" all over a small server, but hardly all over a large one."""
_FEWEST_KINDS = 3

_KIND_BY_NAME = {name: kind for kind, names in english.KINDS_OF_VALUE.items() for name in names}
_MAY_HAVE_A_UNIT = frozenset({"integer", "number", "array", "object"})


class TemplateUses(NamedTuple):
    """A template, and where it stands."""

    phrase: str
    places: list[tuple[Draft, Node]]
    is_proven: bool
    """No one could have meant it of all these parameters."""
    is_everywhere: bool
    """Every parameter has it, and it can't be a unit, so `compact` may say it once."""


def remove_kept_template(drafts: Iterable[Draft]) -> Template | None:
    """Removes the template that `safe` keeps, if there is one, to find what it costs."""
    template = _template_of(drafts)
    if not template or template.is_proven:
        return None
    saved = 0
    for draft, node in template.places:
        draft.rule = RULE.name
        draft.remove(node, "description")
        saved += draft.changes[-1].saved
    return Template(template.phrase, len(template.places), saved)


def _template_of(drafts: Iterable[Draft]) -> TemplateUses | None:
    """The list's template, if it has one."""
    fields = [(draft, node) for draft in drafts for node in draft.input_nodes if node.keyword == "properties"]
    described = [(draft, node) for draft, node in fields if node.schema.get("description")]
    short = [(d, n) for d, n in described if 0 < len(n.description) <= LONGEST and len(n.name) <= LONGEST]
    total = len(fields)
    uses: dict[str, list[tuple[Draft, Node]]] = defaultdict(list)
    for draft, node in short:
        # Each new phrase is a parameter without the template, so most lists are ruled out early.
        if len(uses) > len(short) - _SHARE_OF_ALL * total + 1:
            return None
        uses[_phrase(node.description, node.name, draft.name)].append((draft, node))
    phrase = max(uses, key=lambda phrase: len(uses[phrase]), default="")
    places = uses[phrase]
    if len(places) < _SHARE_OF_ALL * total or len({node.name for _, node in places}) < _FEWEST_NAMES:
        return None
    # A phrase with a number or many words was written by a person, and may state a fact.
    if any(map(str.isdigit, phrase)) or len(terms(_own_words(phrase))) > _MOST_WORDS:
        return None
    tools = len({draft for draft, _ in places})
    is_no_unit = _share_no_unit([node for _, node in places]) and not states_fact(_own_words(phrase))
    is_proven = (
        is_no_unit
        and len(places) >= _SHARE_OF_DESCRIBED * len(described)
        and tools >= (_FEWEST_TOOLS if _is_known(phrase) else _FEWEST_TOOLS_FOR_UNKNOWN_WORDS)
    )
    is_everywhere = is_no_unit and len(places) == total and tools >= _FEWEST_TOOLS_AT_COMPACT
    if not is_proven and (len(places) < _SHARE * total or "{name}" not in phrase):
        return None
    editable = [(draft, node) for draft, node in places if node not in draft.frozen]
    return TemplateUses(phrase, editable, is_proven, is_everywhere)


def _own_words(phrase: str) -> str:
    return phrase.replace("{name}", " ").replace("{tool}", " ")


def _is_known(phrase: str) -> bool:
    """Whether it has only words that generators are known to write."""
    return content_words(_own_words(phrase)) <= english.TEMPLATE_WORDS


def _phrase(text: str, name: str, tool: str) -> str:
    """The description with `{name}` and `{tool}` in the place of those names."""
    if tool in text and tool not in name:
        text = _with_slot(text, tool, "{tool}")
    return _with_slot(text, name, "{name}")


@list_cache
def _with_slot(text: str, name: str, slot: str) -> str:
    lower = _lower(text)
    for spelling in (_lower(name), _lower(" ".join(split(name)))):
        start = lower.find(spelling) if spelling else -1
        while start >= 0:
            before, after = text[:start], text[start + len(spelling) :]
            if not any(edge.isascii() and edge.isalnum() for edge in before[-1:] + after[:1]):
                return before + slot + after
            start = lower.find(spelling, start + 1)
    return text


def _lower(text: str) -> str:
    """Keeps each letter's place. Only İ has a longer lower case."""
    return text.replace("İ", "i").lower()


def _share_no_unit(nodes: list[Node]) -> bool:
    """Whether their values are of so many kinds (a URL, a title, a switch) that no unit fits all."""
    kinds = set()
    for name, kind in {(node.name, str(without_null(node.schema).get("type"))) for node in nodes}:
        if kind in _MAY_HAVE_A_UNIT:
            kinds.add("measure")
        elif kind == "boolean":
            kinds.add(kind)
        else:
            kinds.update(_KIND_BY_NAME[word] for word in singular_words(name)[-1:] if word in _KIND_BY_NAME)
    return len(kinds) >= _FEWEST_KINDS


def _edit(drafts: list[Draft]) -> None:
    template = _template_of(drafts)
    if not template or not (
        template.is_proven or (template.is_everywhere and drafts[0].options.level == "compact")
    ):
        return
    # Words that we don't know are said once, in case they mean something after all.
    going = template.places[0 if template.is_proven and _is_known(template.phrase) else 1 :]
    source = f"the list's template, “{template.phrase}”"
    for draft, node in going:
        draft.remove_description(node, source)


RULE = Rule(
    "templates", "safe", "Removes a phrase that a generator stamped on every parameter.", edit_list=_edit
)
