"""Reads a short description as a row of words, without looking at its tool."""

import re
from typing import NamedTuple

from ..text.normal_form import normal_word, written_words
from ..text.word_lists import english

_MOST_WORDS = 18
# A quick way to rule out most prose. The units are here since a name can't show their letter case.
_NEVER_FILLER = frozenset("and only must each e.g. (e.g. (e.g., (default: - Kb Mb Gb mW MW".split())
_AFTER_AN_ARTICLE = {
    "a": frozenset("list string boolean flag new name title description label".split()),
    "an": frozenset({"array"}),
}
_LABEL = re.compile(
    r"(?i)(?:(?:path|query|header|body|form|input) )?(?:param(?:eter)?|arg(?:ument)?|field|property|参数)"
    r"(?: ?[:：] ?| (?=['\"`]))|(?:please )?(?:specif(?:y|ies)|enter|provide) (?=the )"
)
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
        text = _POSSESSIVE.sub("", text).replace("nable/disable", "nable or disable")
        text = f"{text[:-2]} array" if text.endswith("[]") else text
        if _PUNCTUATION.search(text):
            return None
    written = written_words(text)
    normal = list(map(normal_word, written))
    places = [n for n, word in enumerate(normal) if word not in english.ARTICLES or _is_a_word(written, n)]
    if not places:
        return None
    return Description(label, tuple(written), tuple(places), tuple([normal[place] for place in places]))


def _is_a_word(written: list[str], place: int) -> bool:
    """Whether what looks like an article may be none: "Grade A", "A record", or German's "An Konto"."""
    word = written[place]
    if place == len(written) - 1 or (place > 0 and not word.islower()):
        return word.isascii()
    nouns = _AFTER_AN_ARTICLE.get(word.lower())
    is_in_english = place > 0 and not english.ONLY_ENGLISH.isdisjoint(written)
    return nouns is not None and not is_in_english and written[place + 1].lower() not in nouns
