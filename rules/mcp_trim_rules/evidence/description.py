"""Reads a short description beside the name of the thing described, without looking at the tool."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..text import concepts as known
from ..text.concepts import concepts
from ..text.word_lists import english
from ..text.words import lowered, marks, split

LONGEST = 120
"""Characters. A longer description is never filler, and a longer name is not looked into."""

_IDLE = re.compile(rf"(?i)\b(?:{'|'.join(english.IDLE_PHRASES)})")
_FLAG = re.compile(rf"(?i)(?:{'|'.join(english.FLAG_OPENINGS)})\b,? ?")
_REWORDINGS = (
    ("string[]", "string array"),
    ("number[]", "number array"),
    ("ID(s)", "IDs"),
    ("hether or not", "hether"),
)
_UPDATED = re.compile(r"(?i)^(the )?updated\b")
# Punctuation within a phrase may be a format: "owner:repo", "lng, lat", "[tag]".
_PATTERN = re.compile(r"[，、\[,.:](?:(?<![.:])(?<!true,)|(?<=\w.)\w|\.)", re.ASCII)
_CAPITALS = re.compile(r" (?!ID|URL)([A-Z]{1,3})\b")
# "The inviting user", "the user sending it", but not "to be sent" or "for sending".
_PARTICIPLE = re.compile(r"(?<!\bbe )(?<!\bbeing )(?<!\bfor )\b[a-z]{3,}(?:ing|ed)\b")
_COUNT = re.compile(r"(?i)\bnumber of (?!the|this)")
_DIGIT = re.compile(r"\d")
_LITERAL_SIGN = re.compile("['\"`“_]")
_LITERAL = re.compile(r"""(?<!\w)['"`“]([^'"`”]*+)['"`”]|\b([^\W_]*+_\w++)""", re.ASCII)
# "The name of the parameter" is about some other parameter.
_OTHER_PARAMETER = re.compile(
    r"(?i)of the (?:param|arg|value)|^(?:the )?(?:param\w*+|arg\w*+|value) \w++\.?$"
)
_ASIDE = re.compile(r"[(:;（：；]|[.。]\s*+\w{2}.* ")
_BEFORE_VALUE = re.compile(r"[(:（：]| in | as ")
_UNIT = re.compile(rf"\b(?:in|as) (?!(?:{english.NOT_UNITS})\b)|[Aa]mount of (?!th)|[A-Z] amount")
_COMMON_FACTS = frozenset(["or", "and", "not", "only", "must", "all", "default", "each", "e.g.", "(e.g.,"])
"""Much prose has one of these guarded words, and testing for them first saves reading it."""
_FACTS = known.GUARDED - known.DIRECTIONS - set(concepts("new name"))  # Whatever the tool is.
_SMALL_WORDS = known.EMPTY | known.LINKS
_FILTER, _UPDATE, _DETAIL = concepts("filter update detail")


class Name(NamedTuple):
    words: frozenset[str]
    told: frozenset[str]
    """The words, and what they imply."""
    last: str
    joined: str
    """The name without case or separators."""
    is_generic: bool
    """It doesn't say what it is a name of: `id`, `type`, `url`."""
    picks_one: bool
    """It refers to a thing, and is no value of one: `shelf_id`, `branch`."""


class Phrase(NamedTuple):
    rest: frozenset[str]
    """The words that the name doesn't account for."""
    words: tuple[str, ...]
    """All but the empty ones, in order."""
    subject: tuple[str, ...]
    """The noun phrase for the thing described: "project ID" in "The project ID to look up"."""
    actions: frozenset[str]
    """Its verbs: the words that follow "to", and "filter" in "Filter by status" or "Status filter"."""
    is_flag: bool
    """It opens with "Whether", "If true" or the like."""
    is_plain: bool
    """It is one clause, with no aside and no "in ETH"."""
    lead: str = ""
    """Its first word after any such opening."""


@lru_cache(maxsize=2048)
def read_name(name: str) -> Name:
    words = concepts(name)
    told = frozenset(words).union(*[known.IMPLIED.get(word, ()) for word in words])
    joined = re.sub(r"[\W_]", "", name.lower())
    is_generic = bool(words) and known.GENERIC_NAMES.issuperset(words)
    picks_one = not (known.KINDS.isdisjoint(words) and known.KNOWN_BY_NAME.isdisjoint(words))
    return Name(frozenset(words), told, words[-1] if words else "", joined, is_generic, picks_one)


@lru_cache(maxsize=2048)
def read_phrase(text: str, name: str) -> Phrase | None:
    """None for text that is never filler: it has a number, a symbol, a quoted value or too many words."""
    own = read_name(name)
    bare = text.strip()
    if not bare or (bare.lower().rstrip(".。") in known.PLACEHOLDERS and bare not in english.VALUES):
        return Phrase(frozenset(), (), (), frozenset(), is_flag=False, is_plain=True)
    for old, new in _REWORDINGS:
        text = text.replace(old, new)
    if _has_fact(text, name, own):
        return None
    flag = _FLAG.match(text)
    plain = _IDLE.sub(" ", text[flag.end() :] if flag else text)
    if _UPDATE not in own.words:
        plain = _UPDATED.sub("new", plain)
    every = concepts(_respelled(plain, name, own.joined))
    words = tuple(word for word in every if word not in known.EMPTY or word in own.words)
    if not own.words & known.NEGATIONS <= set(words) or not _FACTS.intersection(words) <= own.told:
        return None
    if known.LINKS.issuperset(words) and own.words.isdisjoint(words):
        return None  # With no word of substance, it may be a value or a list of them: ",", "in, by".
    # "To" is a direction only at either end: "To date", "Branch to push to".
    ends = known.DIRECTIONS.intersection([*every[:1], *every[-1:], *(word for word in every if word != "to")])
    rest = (frozenset(words) - known.LINKS | ends) - own.words
    actions = frozenset(word for before, word in pairwise(words) if before == "to")
    if _FILTER in (words[:2] if "by" in words else words[-1:]):
        actions |= {_FILTER}
    is_plain = not _ASIDE.search(text) and not _UNIT.search(text)
    return Phrase(rest, words, _subject(words, own), actions, flag is not None, is_plain, every[0])


def differs_in_number(text: str, name: str) -> bool:
    """Whether one says several and the other one: "User IDs" on `user_id`, "Number of pages" on `page`."""
    if text.startswith(f"{name} to "):
        return False  # A gateway can have thousands of these.
    named = split(name)
    last, words = named[-1].lower() if named else "", lowered(text.replace("(s)", "s"))
    if last not in words and (f"{last}s" in words or last.removesuffix("s") in words):
        return True
    return last == "number" and _COUNT.search(text) is not None


def has_role(text: str, phrase: Phrase, name: str, names: str) -> bool:
    """Whether a participle beside the name says who does what. One in `names` is a noun: "meeting"."""
    if "ing" not in text and "ed" not in text:
        return False
    own = read_name(name).words
    before = {word for word, after in pairwise(phrase.words) if after in own} - {_DETAIL}
    beside = before | {word for earlier, word in pairwise(phrase.words) if earlier in own} - known.VAGUE
    found = _PARTICIPLE.findall(_UPDATED.sub("", text).lower())
    return any(concepts(word)[0] in beside - own and word not in names.lower() for word in found)


def _has_fact(text: str, name: str, own: Name) -> bool:
    if not (_COMMON_FACTS - own.words).isdisjoint(text.split()):
        return True
    if _DIGIT.search(text) and not _DIGIT.search(name):
        return True
    others = text.replace(name, " ") if name else text
    if marks(others) or _PATTERN.search(others):
        return True
    literals = _LITERAL.findall(text) if _LITERAL_SIGN.search(text) else ()
    if any(read_name(quoted or code).joined != own.joined for quoted, code in literals):
        return True
    if text.count(" ") >= english.MOST_WORDS and known.is_much(text, lowered(name)):
        return True
    if (capitals := _CAPITALS.findall(text)) and not _SMALL_WORDS.isdisjoint(concepts(" ".join(capitals))):
        return True  # "Grade A", "Country IT".
    *before, last = _BEFORE_VALUE.split(text)
    if before and (words := set(concepts(last))) and words <= _SMALL_WORDS and words.isdisjoint(own.words):
        return True  # A unit or a value that looks like a small word: "Length (in)", "Language: de".
    return own.is_generic and _OTHER_PARAMETER.search(text) is not None


def _respelled(text: str, name: str, joined: str) -> str:
    """`text` with the name spelled as in the schema, where spacing differs: "File path" for `filepath`."""
    words = text.split()
    plain = [word.strip(".,:") for word in text.lower().split()]
    if joined in plain:
        words[plain.index(joined)] = name
    elif joined in (pairs := list(map("".join, pairwise(plain)))):
        words[pairs.index(joined) : pairs.index(joined) + 2] = [name]
    return " ".join(words)


def _subject(words: tuple[str, ...], own: Name) -> tuple[str, ...]:
    if _FILTER in words[:2] and "by" in words[:-1]:
        words = words[words.index("by") + 1 :]
    elif words[-1] == _FILTER and _FILTER not in own.words:
        words = words[:-1]
    elif words[1:2] == ("of",) and words[0] in known.TYPES["array"] - own.words:
        words = (words[0], *words[2:])
    links = known.LINKS - own.words
    return words[: next((index for index, word in enumerate(words) if word in links), len(words))]
