"""Tool descriptions that don't help the model to choose: missing, the name again, or another tool's."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from ..text.normal_form import singular_words
from ..text.words import stems, terms
from .audited_tool import description
from .findings import Finding, finding, quoted
from .shapes import name_of

_SMALL_WORDS = frozenset(terms("a an the this specified that its s of for and tool function specific given"))
_TURNING_WORDS = frozenset(terms("no not never without only all one single multiple"))
_NEAR_WORDS = 8  # In a shorter description, one word is a real difference.
_SAY = "what the tool does, when to use it and what it returns. In Python, that is the function's docstring."


def _stems(text: str) -> list[str]:
    return stems(singular_words(text))


def _distinguishing_words(text: str) -> set[str]:
    """Words that may be all that sets a tool apart: the opening verb and noun, names, figures, negations."""
    pieces = text.split()
    marked = [piece for piece in pieces if not piece.strip(".,;:").isalpha() or not piece.islower()]
    return {*_stems(" ".join([*pieces[:2], *marked])), *_TURNING_WORDS}


def _fingerprints(words: list[str], distinguishing: set[str]) -> list[int]:
    """Two texts share a fingerprint if they are the same, or differ by one word that tells nothing apart.

    Each is the hash of the words before a gap and of those after it, so no pair of tools is ever compared.
    """
    before = list(accumulate(words, lambda seen, word: hash((seen, word)), initial=0))
    if len(words) < _NEAR_WORDS:
        return [before[-1]]
    after = list(accumulate(reversed(words), lambda seen, word: hash((seen, word)), initial=0))[::-1]
    gaps = [(n, n) for n in range(len(words) + 1)]
    gaps += [(n, n + 1) for n, word in enumerate(words) if word not in distinguishing]
    return [before[-1], *(hash((before[start], after[end])) for start, end in gaps)]


def descriptions(tools: Sequence[Any]) -> Iterator[Finding]:
    earlier: dict[int, Any] = {}
    for tool in tools:
        if not (name := name_of(tool)):
            continue
        if not (text := description(tool)):
            yield finding(
                "no-tool-description", name, "/description", "It has no description.", f"Say {_SAY}"
            )
            continue
        words, in_name = [word for word in _stems(text) if word not in _SMALL_WORDS], set(_stems(name))
        if in_name.issuperset(words):
            message = f"{quoted(text)} says no more than the name."
            yield finding("repeats-name", name, "/description", message, f"Say {_SAY}")
            continue
        marks = _fingerprints(words, in_name | _distinguishing_words(text))
        twins = [earlier.setdefault(mark, tool) for mark in marks]
        if twin := next((twin for twin in twins if twin["name"] != name), None):
            how = "the same" if description(twin) == text else "nearly the same"
            message = f"{quoted(text)} is {how} as the description of {quoted(twin['name'])}."
            fix = "Say what sets the two apart, and when to choose which."
            yield finding("same-description", name, "/description", message, fix)
