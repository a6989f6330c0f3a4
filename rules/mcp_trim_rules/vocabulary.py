"""The word lists, stemmed and with each synonym replaced by the first of its group."""

import re
from functools import lru_cache

from . import lexicon
from .glossary import GLOSSARY
from .words import is_cjk, split, stem


def _groups(table: str) -> list[str]:
    return [group.strip() for group in re.split(r"[|\n]", table) if group.strip()]


_FIRST_OF_GROUP = {
    stem(word): stem(group.split()[0]) for group in _groups(lexicon.SYNONYMS) for word in group.split()
}
_ENGLISH = {word: english for english, words in GLOSSARY.items() for word in words.split()}
_GLOSSED = re.compile(f"({'|'.join(sorted(_ENGLISH, key=len, reverse=True))})")


@lru_cache(maxsize=16_384)
def _concept(word: str) -> str:
    stemmed = stem(word)
    return _FIRST_OF_GROUP.get(stemmed, stemmed)


def concepts(text: str) -> list[str]:
    """The words of `text`, such that two are equal when they mean the same. Unknown CJK stays as it is."""
    words = split(text)
    if not text.isascii():
        words = [_ENGLISH.get(part, part) for word in words for part in _parts(word) if part]
    return [_concept(word) if len(word) < 100 else word for word in words]


def _parts(word: str) -> list[str]:
    return _GLOSSED.split(word) if is_cjk(word) else [word]


def _set(words: str) -> frozenset[str]:
    return frozenset(map(_concept, words.split()))


PLACEHOLDERS = frozenset(["", *_groups(lexicon.PLACEHOLDERS)])
LINKS = _set(lexicon.LINKS)
EMPTY = _set(lexicon.ARTICLES) | _set(lexicon.EMPTY)
RELATIONS = _set(lexicon.RELATIONS)
NOUNS = _set(lexicon.NOUNS)
GUARDED = _set(lexicon.GUARDED)
UNITS = _set(lexicon.UNITS)
KINDS = _set(lexicon.KINDS)
GENERIC_NAMES = KINDS | _set(lexicon.GENERIC_NAMES)
KNOWN_BY_NAME = _set(lexicon.KNOWN_BY_NAME)
DIRECTIONS = _set(lexicon.DIRECTIONS)
MOVES = _set(lexicon.MOVES)
NEGATIONS = _set(lexicon.NEGATIONS)
CLASS_WORDS = _set(lexicon.CLASS_WORDS)
TYPES = {kind: _set(words) for kind, words in lexicon.TYPES.items()}
VERBS = {kind: _set(words) for kind, words in lexicon.VERBS.items()}
KINDS_OF_TOOL = {kind: _set(words) for kind, words in lexicon.KINDS_OF_TOOL.items()}
IMPLIED = {_concept(word): _set(words) for word, words in lexicon.IMPLIED.items()}
