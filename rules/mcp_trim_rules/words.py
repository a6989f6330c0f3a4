"""Splits names and prose into comparable words."""

import re
from functools import lru_cache

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[{_CJK}]+|[^\W\d_{_CJK}]+")


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return str(Stemmer.Stemmer("english").stemWord(word.lower()))


def terms(text: str) -> list[str]:
    """The stemmed words of prose or of a name in any spelling. CJK text comes as pairs of characters."""
    found = []
    for word in _WORD.findall(text):
        if word >= "\u3040" and len(word) > 2:
            found += [word[i : i + 2] for i in range(len(word) - 1)]
        else:
            found.append(stem(word))
    return found
