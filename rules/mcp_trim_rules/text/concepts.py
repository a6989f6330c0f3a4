"""The word lists, stemmed and with each synonym replaced by the first of its group."""

import re
from functools import lru_cache

from .word_lists import english
from .word_lists.cjk import GLOSSARY
from .words import is_cjk, lowered, split, stem


def _groups(table: str) -> list[str]:
    return [group.strip() for group in re.split(r"[|\n]", table) if group.strip()]


_EMPTY_FORMS = frozenset(english.EMPTY.split())
_NOT_THEIR_VERB = frozenset(english.NOT_THEIR_VERB.split())
_LONGEST_CACHED = 200
_GRAMMAR = frozenset(english.GRAMMAR.split())
_ENGLISH = {word: english for english, words in GLOSSARY.items() for word in words.split()}
_GLOSSED = re.compile(f"({'|'.join(sorted(_ENGLISH, key=len, reverse=True))})")


def _base(word: str) -> str:
    word = word.lower()
    singular = word.removesuffix("s")
    if word in _EMPTY_FORMS:
        return f"~{singular}"
    stemmed = stem(word)
    is_derived = singular.endswith(english.ENDINGS) and len(stemmed) < len(singular) - 1
    return singular if is_derived or singular in _NOT_THEIR_VERB else stemmed


_FIRST_OF_GROUP = {
    _base(word): _base(group.split()[0]) for group in _groups(english.SYNONYMS) for word in group.split()
}


@lru_cache(maxsize=16_384)
def _concept(word: str) -> str:
    base = _base(word)
    return _FIRST_OF_GROUP.get(base, base)


def concepts(text: str) -> list[str]:
    """The words of `text`, such that two are equal when they mean the same. Unknown CJK stays as it is."""
    words = split(text)
    if not text.isascii():
        words = [_ENGLISH.get(part, part) for word in words for part in _parts(word) if part]
    if len(text) < _LONGEST_CACHED:
        return list(map(_concept, words))
    return [_concept(word) if len(word) < _LONGEST_CACHED else word for word in words]


def is_much(text: str, kept: set[str]) -> bool:
    """Whether `text` has too many words that are not among those `kept`, which are in lower case."""
    return len(lowered(text) - _GRAMMAR - kept) > english.MOST_WORDS


def _parts(word: str) -> list[str]:
    return _GLOSSED.split(word) if is_cjk(word) else [word]


def _set(words: str) -> frozenset[str]:
    return frozenset(map(_concept, words.split()))


PLACEHOLDERS = frozenset(_groups(english.PLACEHOLDERS))
STATUSES = frozenset(_groups(english.STATUSES))
LINKS = _set(english.LINKS)
EMPTY = _set(english.EMPTY)
VAGUE = _set(english.VAGUE)
PLAIN = VAGUE | _set(english.PLAIN)
ASPECTS = _set(english.ASPECTS)
UNSPOKEN = _set(english.UNSPOKEN)
GUARDED = _set(english.GUARDED) | _set(english.DIRECTIONS)
ROLES = _set(english.ROLES)
SELECTIONS = _set(english.SELECTIONS)
UNITS = _set(english.UNITS)
KINDS = _set(english.KINDS)
GENERIC_NAMES = KINDS | _set(english.GENERIC_NAMES)
KNOWN_BY_NAME = _set(english.KNOWN_BY_NAME)
DIRECTIONS = _set(english.DIRECTIONS)
ONE_WAY = {way: _set(verbs) for ways, verbs in english.ONE_WAY.items() for way in _set(ways)}
EXACTING = _set(english.EXACTING)
MOVES = _set(english.MOVES)
NEGATIONS = _set(english.NEGATIONS)
CLASS_WORDS = _set(english.CLASS_WORDS)
TYPES = {kind: _set(words) for kind, words in english.TYPES.items()}
VERBS = {kind: _set(words) for kind, words in english.VERBS.items()}
KINDS_OF_TOOL = {kind: _set(words) for kind, words in english.KINDS_OF_TOOL.items()}
IMPLIED = {_concept(word): _set(words) for word, words in english.IMPLIED.items()}
