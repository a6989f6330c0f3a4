"""Follows a text through the changes made to it, so that each piece that went has its rule."""

import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_WORDS = re.compile(r"(?:\w+|\S)\s*|\s+")
_MOST_WORDS = 4_000  # Matching is quadratic. Past this, all between the first and last difference is shown.


class Piece(NamedTuple):
    text: str
    rule: str | None = None  # None for text that stayed, and empty where no rule is known.


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, old, new)))


def _shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    head = _shared_start(old, new)
    return head, _shared_start(old[head:][::-1], new[head:][::-1])


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Both texts, cut into stretches that belong together."""
    head, tail = _shared_ends(old, new)
    yield "".join(old[:head]), "".join(new[:head])
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(left) + len(right) > _MOST_WORDS:
        yield "".join(left), "".join(right)
    else:
        words = SequenceMatcher(None, [*map(str.strip, left)], [*map(str.strip, right)], len(right) > 500)
        for tag, i, i_end, j, j_end in words.get_opcodes():
            if tag == "equal":
                yield from zip(left[i:i_end], right[j:j_end], strict=True)
            else:
                yield "".join(left[i:i_end]), "".join(right[j:j_end])
    yield "".join(old[len(old) - tail :]), "".join(new[len(new) - tail :])


def _edits(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """In order, how many characters stay, then go, then come."""
    for left, right in _blocks(_WORDS.findall(old), _WORDS.findall(new)):
        head, tail = _shared_ends(left, right)
        if head + tail < len(right):  # Words were replaced, and letters that they share mean nothing.
            head = tail = 0
        yield head, len(left) - head - tail, len(right) - head - tail
        yield tail, 0, 0


def _pieces(text: str, rules: Sequence[str | None]) -> list[Piece]:
    runs = itertools.groupby(zip(text, rules, strict=True), lambda pair: pair[1])
    return [Piece("".join(character for character, _ in run), rule) for rule, run in runs]


def followed(original: str, steps: Sequence[tuple[str, str]]) -> tuple[list[Piece], list[Piece]]:
    """The original and the last text in pieces. Each step is a rule and the text that it left."""
    removed_by: list[str | None] = [None] * len(original)
    sources: list[int | str] = list(
        range(len(original))
    )  # A place in the original, or the rule that wrote it.
    text = original
    for rule, result in steps:
        rest = iter(sources)
        sources = []
        for stay, go, come in _edits(text, result):
            sources += itertools.islice(rest, stay)
            for source in itertools.islice(rest, go):
                if isinstance(source, int):
                    removed_by[source] = rule
            sources += [rule] * come
        text = result
    written_by = [source if isinstance(source, str) else None for source in sources]
    return _pieces(original, removed_by), _pieces(text, written_by)
