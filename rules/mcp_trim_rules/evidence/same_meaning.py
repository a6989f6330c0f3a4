"""Tells when two tools describe a parameter alike, but for spelling and for what each tool does."""

import re

from ..draft import Draft
from ..schema.walk import Node
from ..text import concepts as known
from ..text.concepts import concepts
from .description import LONGEST, read_name
from .tool_action import purpose_of

_WORDS = r"(?: (?!in |as )[A-Za-z-]++){1,10}+(?=[.,] |\.?$| \()"
_CLAUSE = re.compile(rf"() (?:to|(?:for |from |in )?which|whose){_WORDS}")
_OBJECT = re.compile(rf"( that(?: will)? [a-z]++) the{_WORDS}")
_TOKEN = re.compile(r"\w++|[^\w\s.]|\.(?=\w)")
_IDLE = known.EMPTY | known.PLAIN | known.LINKS | frozenset(concepts("read"))
_ARTICLES = ("the", "The", "a", "A", "an", "An")


def gist(text: str, node: Node, draft: Draft) -> tuple[str, ...]:
    """In `delete_issue`, "ID or key of the issue to delete" has the gist of "The ID or key of the issue."."""

    def without_idle(clause: re.Match[str]) -> str:
        tool = purpose_of(draft)
        words = frozenset(concepts(clause[0][len(clause[1]) :]))
        guarded = known.GUARDED if tool.has_two_ends else known.GUARDED - known.DIRECTIONS
        return (
            clause[1] if words - _IDLE <= tool.name | tool.verbs and words.isdisjoint(guarded) else clause[0]
        )

    # Beside a bare `name` or `id`, such a clause may be all that says whose it is.
    if not read_name(node.name[:LONGEST]).is_generic:
        text = _CLAUSE.sub(without_idle, _OBJECT.sub(without_idle, text))
    tokens = [token for token in _TOKEN.findall(text) if token not in _ARTICLES]
    return (tokens[0].lower(), *tokens[1:]) if len(tokens) > 1 else (text,)
