"""Follows a text through the changes made to it, so that each piece that went has its rule."""

import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_WORDS = re.compile(r"(?:[^\W\u2e80-\uffef]+|\S)\s*|\s+")  # In Chinese and Japanese, each character.
_MOST_WORDS = 4_000  # Matching is quadratic. Past this, all between the first and last difference is shown.


class Piece(NamedTuple):
    text: str
    rule: str | None = None  # None for text that stayed, and empty where no rule is known.


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, old, new)))


def _shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    head = _shared_start(old, new)
    return head, _shared_start(old[head:][::-1], new[head:][::-1])


def _matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where a run of shared words starts in each text, and its length."""
    head, tail = _shared_ends(old, new)
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    yield 0, 0, head
    if len(left) + len(right) <= _MOST_WORDS:
        runs = SequenceMatcher(None, left, right, autojunk=len(right) > 500).get_matching_blocks()
        yield from ((head + i, head + j, length) for i, j, length in runs)
    yield len(old) - tail, len(new) - tail, tail


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Both texts, cut into stretches that belong together. Words match whatever space follows them."""
    old_end = new_end = 0
    for i, j, length in _matches([word.strip() for word in old], [word.strip() for word in new]):
        yield "".join(old[old_end:i]), "".join(new[new_end:j])
        old_end, new_end = i + length, j + length
        yield from zip(old[i:old_end], new[j:new_end], strict=True)


def _edits(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """In order, how many characters stay, then go, then come."""
    for left, right in _blocks(_WORDS.findall(old), _WORDS.findall(new)):
        head, tail = _shared_ends(left, right) if left.strip() == right.strip() else (0, 0)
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
