"""Searches a whole description for choices, a range, a default or "required". In doubt, it finds nothing.

It uses the patterns of `claims`, but can't ask as much. That module must understand all of a clause before a
rule deletes it, while about half of what the audit reports stands in the middle of other words.
"""

import re

from ..list_cache import list_cache
from . import claims
from .word_lists import english

_MAX_CHARACTERS = 4000  # Of one description. What is stated later is missed.


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return list(map(re.compile, patterns))


_QUOTED = r"""(?:`[^`\n]{1,40}`|'[^'\n]{1,40}'|"[^"\n]{1,40}")"""
_VALUE = rf"(?:{_QUOTED}|[A-Za-z0-9_](?:[A-Za-z0-9_./+-]{{0,38}}[A-Za-z0-9_])?)"
_GLOSS = r"(?: ?[(（][^()（）]{1,120}[)）])?"
_COMMA = r"(?:,? (?:or|and) |, ?| ?[|、，] ?| / | ?或 ?)"
_END = r"(?= ?(?:[;；)）。]|\.(?:\s|$)|$|\n(?![a-z'\"`])|\((?i:default)))"

_LEAD = rf"(?:{claims.CHOICES}|(?i:\b(?:can|must) be(?: either)?(?=:| [`'\"]))|取值为?(?=[:：]))\**[:：]?\s?"
_OPENING = r"(?:^|[:.] |： ?|\(| [-–—]{1,2} )"
_CHOICES = _patterns(
    rf"{_LEAD}[\[(]?({_VALUE}{_GLOSS}(?:{_COMMA}{_VALUE}{_GLOSS})++)\]?{_END}",
    rf"{_OPENING}({_QUOTED}{_GLOSS}(?:{_COMMA}{_QUOTED}{_GLOSS})++){_END}",
    rf"{_OPENING}({_VALUE}(?: ?\| ?{_VALUE})++){_END}",
    rf": ({_VALUE}(?:, {_VALUE})*,? or {_VALUE}){_END}",
)
# Without quotes these are kinds of value, not choices: "Project: name or ID".
_NOT_VALUES = english.REFERENCES | {"this", "code", "uri", "hash", "email", "handle", "ref", "token"}
_BULLETS = re.compile(rf"{_LEAD}(?=[-*] )")
_BULLET = re.compile(rf"(?:^|(?<=[^ -~]))[-*] ({_VALUE})(?= ?[:：(]| [-–—] |$)", re.MULTILINE)
_ITEM = re.compile(rf"(?:^|{_COMMA})({_VALUE}){_GLOSS}")
_OPEN_ENDED = re.compile(
    r"(?i)\be\.g\b|\beg\b|example|\bex\b|such as|\blike\b|\betc\b|\.\.\.|…|\bcommon|typical|\bcustom\b"
    r"|any other|also accept|accepted too|\bor an? |separated|delimited|combin"
    r"|\b(?:provide|specify|pass|supply|give)\b[a-z ]{1,10}(?:either|one of)"  # These list parameters.
    r"|\bz\. ?b\.|beispiel|exemple|ejemplo|[例如等등]|逗号|예:"
)

_STOP = r"(?= ?(?:[;；，)）\]。]|[.,](?!\d)|$|\n|\(|(?:and|inclusive|results|items|if)\b))"
_RANGES = _patterns(claims.BETWEEN, rf"(?:^|[(（ ]|范围[为是：:]?){claims.RANGE}{_STOP}")
_LOWEST = re.compile(rf"(?i){claims.MINIMUM}({claims.NUMBER}){_STOP}")
_HIGHEST = re.compile(rf"(?i){claims.MAXIMUM}({claims.NUMBER}){_STOP}")
_LOOSE = re.compile(r"(?i)\be\.g\b|example|typical|recommend|prefer|usual|suggest|[例如]|建议|推荐")

_DEFAULT = re.compile(rf"(?i){claims.DEFAULT}({claims.NUMBER}|{_VALUE}){_STOP}")

_REQUIRED = re.compile(
    rf"(?i)(?:^|[.。] ?)(?:this (?:parameter|field|argument) is |该字段)?"
    rf"{claims.REQUIRED}(?:[.:。，：]|$| - )"
    rf"|[(\[（]{claims.REQUIRED}[)\]）]"
)
_CONDITIONAL = re.compile(
    r"(?i)\b(?:if|when|unless|either|only|otherwise|optional|deprecated|instead)\b"
    r"|(?:^|\. )(?:for|with)\b|[时若或]|如果"
)
_NAMED_REQUIRED = re.compile(
    rf"(?m)(?:^|\. )(?:The )?[`'\"]?(\w++)[`'\"]?(?: parameter| argument| field)?"
    rf" is {claims.REQUIRED}(?=\.|$)"
)


@list_cache
def _flat(text: str) -> str:
    """Without indentation, and with a list that was wrapped after a comma on one line."""
    lines = [" ".join(words) for line in text[:_MAX_CHARACTERS].split("\n") if (words := line.split())]
    return "\n".join(lines).replace(",\n", ", ")


def _unquoted(value: str) -> str:
    return value.strip("`").strip("'\"")


@list_cache
def stated_choices(text: str) -> list[str]:
    """A closed list of at least two values."""
    text = _flat(text)
    values: list[str] = []
    if match := next(filter(None, (pattern.search(text) for pattern in _CHOICES)), None):
        before = text[: match.start(1)]
        is_aside = before.endswith(("(", "(either ")) and re.search(_QUOTED, before)  # On another value.
        values = [] if is_aside else _ITEM.findall(match[1])
    elif match := _BULLETS.search(text):
        values = _BULLET.findall(text[match.end() :])
    if sum(value.lower() in _NOT_VALUES for value in values) * 2 >= len(values):
        return []
    values = list(dict.fromkeys(map(_unquoted, values)))
    is_grammar = any(value.partition(" ")[0] in values for value in values if " " in value)  # `a`, `a desc`
    return values if len(values) > 1 and not is_grammar and not _OPEN_ENDED.search(text) else []


def number(text: str) -> float | None:
    if not re.fullmatch(claims.NUMBER, text) or len(text) > 30:
        return None
    digits = text.replace(",", "")
    return float(digits) if "." in digits else int(digits)


def stated_range(text: str) -> tuple[float | None, float | None]:
    """The lowest and the highest value, each None if the text doesn't give exactly one."""
    text = _flat(text)
    spans = {span for pattern in _RANGES for span in pattern.findall(text)}
    lows = {number(low) for low in [*_LOWEST.findall(text), *(span[0] for span in spans)]}
    highs = {number(high) for high in [*_HIGHEST.findall(text), *(span[1] for span in spans)]}
    if len(lows) > 1 or len(highs) > 1 or (spans and _LOOSE.search(text)):
        return None, None
    low, high = next(iter(lows), None), next(iter(highs), None)
    return (None, None) if low is not None and high is not None and low >= high else (low, high)


def stated_default(text: str) -> str | None:
    """As it is written, with its quotes. None if the text gives several, as it does for "it depends"."""
    values = _DEFAULT.findall(_flat(text))
    return values[0] if len(values) == 1 else None


@list_cache
def says_required(text: str) -> bool:
    """Whether a parameter's text calls it required, with no condition."""
    return bool(_REQUIRED.search(text := _flat(text))) and not _CONDITIONAL.search(text)


def named_as_required(text: str) -> set[str]:
    """The names in sentences such as "`id` is required." of a tool's text."""
    return set(_NAMED_REQUIRED.findall(text))
