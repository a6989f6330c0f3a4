"""Reads a short description as a row of words, without looking at its tool."""

import re
from typing import NamedTuple

from ..text.normal_form import written_and_normal
from ..text.word_lists import english

_MOST_WORDS = 18
# Much prose has one of these, and testing for them first saves reading it.
_NEVER_FILLER = frozenset("and only must all each e.g. (e.g. (e.g., (default: -".split())
_LABEL = re.compile(
    r"(?i)(?:(?:path|query|header|body|form|input) )?(?:param(?:eter)?|arg(?:ument)?|field|property|参数)"
    r"(?: ?[:：] ?| (?=['\"`]))|(?:please )?(?:specif(?:y|ies)|enter|provide) (?=the )"
)
_PRESENCE = re.compile(r"(?i)^[(（](optional|required)[)）]|[(（](optional|required)[)）]$")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
# Punctuation may be a format or a value, as in "owner:repo" or "(s)". A hyphen and "If true," are not.
_PUNCTUATION = re.compile(r"[^\w\s](?<![Tt]rue,)(?!(?<=\w-)\w)")


class Description(NamedTuple):
    label: str
    """What a generator put first, such as "Path parameter:"."""
    written: tuple[str, ...]
    """The words after that."""
    places: tuple[int, ...]
    """Which of those are not articles."""
    words: tuple[str, ...]
    """The words at those places, in normal form."""


def read(text: str, name: str) -> Description | None:
    """None if the text has anything besides words. It may quote the name of what it describes."""
    spaced = text.split()
    if len(spaced) > _MOST_WORDS or not _NEVER_FILLER.isdisjoint(spaced):
        return None
    label = match[0] if (match := _LABEL.match(text)) else ""
    text = text[len(label) :]
    if _PUNCTUATION.search(text):
        for quote in "'\"`":
            text = text.replace(f"{quote}{name}{quote}", name)
        text = _POSSESSIVE.sub("", _PRESENCE.sub(r" \1\2 ", text))
        text = f"{text[:-2]} array" if text.endswith("[]") else text
        if _PUNCTUATION.search(text):
            return None
    pairs = written_and_normal(text)
    places = [n for n, (_, word) in enumerate(pairs) if word not in english.ARTICLES or _is_letter(pairs, n)]
    if not places:
        return None
    written, normal = zip(*pairs, strict=True)
    return Description(label, written, tuple(places), tuple([normal[place] for place in places]))


def _is_letter(pairs: list[tuple[str, str]], place: int) -> bool:
    """Whether what looks like an article is none: "Grade A", "plan A price"."""
    written = pairs[place][0]
    return written.isascii() and (place == len(pairs) - 1 or (place > 0 and not written.islower()))
