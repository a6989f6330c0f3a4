"""Follows a text through the changes made to it, so that each piece that went has its rule."""

import itertools
import operator
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_WORDS = re.compile(r"[^\W\u2e80-\uffef]+|\S")  # In Chinese and Japanese, each character.
_MOST_WORDS = 3_000  # For difflib, whose time is quadratic.

Stretch = tuple[int, int, int]  # How many characters stay, then go, then come.


class Piece(NamedTuple):
    text: str
    rule: str | None = None  # None for text that stayed, and empty where no rule is known.


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, old, new)))


def _shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    head = _shared_start(old, new)
    return head, _shared_start(old[head:][::-1], new[head:][::-1])


def _greedy_matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Each new word at its next place in the old text. It finds all that stayed if words only went."""
    places = defaultdict(list)
    for i, word in enumerate(old):
        places[word].append(i)
    i = -1
    for j, word in enumerate(new):
        if (later := bisect_right(places[word], i)) < len(places[word]):
            i = places[word][later]
            yield i, j, 1


def _matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where a run of shared words starts in each text, and its length."""
    head, tail = _shared_ends(old, new)
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    runs: Iterable[tuple[int, int, int]] = _greedy_matches(left, right)
    if len(left) + len(right) <= _MOST_WORDS:
        runs = SequenceMatcher(None, left, right, autojunk=len(right) > 200).get_matching_blocks()
    yield 0, 0, head
    yield from ((head + i, head + j, length) for i, j, length in runs)
    yield len(old) - tail, len(new) - tail, tail


def _between(old: str, new: str) -> Iterator[Stretch]:
    """What lies between two shared words. Only the space at its ends can have stayed."""
    head, tail = _shared_ends(old, new)
    head, tail = min(head, len(new) - len(new.lstrip())), min(tail, len(new) - len(new.rstrip()))
    yield head, len(old) - head - tail, len(new) - head - tail
    yield tail, 0, 0


def _edits(old: str, new: str) -> Iterator[Stretch]:
    old_words, new_words = list(_WORDS.finditer(old)), list(_WORDS.finditer(new))
    old_end = new_end = 0
    for i, j, length in _matches([word[0] for word in old_words], [word[0] for word in new_words]):
        for left, right in zip(old_words[i : i + length], new_words[j : j + length], strict=True):
            yield from _between(old[old_end : left.start()], new[new_end : right.start()])
            yield len(left[0]), 0, 0
            old_end, new_end = left.end(), right.end()
    yield from _between(old[old_end:], new[new_end:])


def _pieces(text: str, rules: Sequence[str | None]) -> list[Piece]:
    runs = itertools.groupby(zip(text, rules, strict=True), lambda pair: pair[1])
    return [Piece("".join(character for character, _ in run), rule) for rule, run in runs]


def attributed(original: str, steps: Sequence[tuple[str, str]]) -> tuple[list[Piece], list[Piece]]:
    """The original and the last text in pieces. Each step is a rule and the text that it left."""
    removed_by: list[str | None] = [None] * len(original)
    # For each character of the text so far, its place in the original or the rule that wrote it.
    sources: list[int | str] = list(range(len(original)))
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
