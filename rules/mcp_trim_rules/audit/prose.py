"""Reads choices, a range, a default or "required" out of a description. In doubt, it reads nothing."""

import re

_MAX_CHARACTERS = 4000  # Of one description. What is stated later is missed.

_QUOTED = r"""(?:`[^`\n]{1,40}`|'[^'\n]{1,40}'|"[^"\n]{1,40}")"""
_VALUE = rf"(?:{_QUOTED}|[A-Za-z0-9_](?:[A-Za-z0-9_./+-]{{0,38}}[A-Za-z0-9_])?)"
_GLOSS = r"(?: ?[(（][^()（）]{1,120}[)）])?"
_COMMA = r"(?:,? (?:or|and) |, ?| ?[|、，] ?| / | ?或 ?)"
_END = r"(?= ?(?:[;；)）。]|\.(?:\s|$)|$|\n(?![a-z'\"`])|\((?i:default)))"

_LEAD = (
    r"(?i:\bone of(?: the following)?(?: values)?|\b(?:can|must) be(?: either)?(?=:? [`'\"])"
    r"|\b(?:valid|possible|allowed|accepted|supported|available|permitted) (?:values|options|choices)"
    r"(?: are| include)?|\b(?:options|values|choices|enum)(?: are|(?=:))|\beither(?= [`'\"])"
    r"|可选值[有为]?|枚举值|取值[为]?(?=[:：]))\**[:：]?\s{0,20}"
)
_CHOICES = [
    re.compile(rf"{_LEAD}[\[(]?(?P<list>{_VALUE}{_GLOSS}(?:{_COMMA}{_VALUE}{_GLOSS})+)\]?{_END}"),
    re.compile(rf"(?:^|[:：] ?|\()(?P<list>{_QUOTED}{_GLOSS}(?:{_COMMA}{_QUOTED}{_GLOSS})+){_END}"),
    re.compile(rf"(?:^|[:：] ?|\()(?P<list>{_VALUE}(?: ?\| ?{_VALUE})+){_END}"),
    re.compile(rf": (?P<list>{_VALUE}(?:, {_VALUE})*,? or {_VALUE}){_END}"),
]
_BULLETS = re.compile(rf"{_LEAD}(?=[-*] )")
_BULLET = re.compile(rf"(?:^|(?<=[^ -~]))\s*[-*] ({_VALUE})(?= ?[:：(]| [-–—] |$)", re.MULTILINE)
_ITEM = re.compile(rf"(?:^|{_COMMA})({_VALUE}){_GLOSS}")
_OPEN_ENDED = re.compile(
    r"\be\.g\b|\beg\b|example|\bex\b|such as|\blike\b|\betc\b|\.\.\.|…|\bcommon|typical|\bcustom\b|any other"
    r"|also accept|\bor an? |separated|delimited|combin|\bz\. ?b\.|beispiel|exemple|ejemplo|[例如等]|逗号|등|예:",
    re.IGNORECASE,
)

_NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
_STOP = r"(?= ?(?:[;；，)）\]。]|[.,](?!\d)|$|\n|\(|and\b|inclusive))"
_RANGES = [
    re.compile(rf"\bbetween `?({_NUMBER})`? and `?({_NUMBER})\b", re.IGNORECASE),
    re.compile(
        rf"(?:[(（]|, |: |\brange(?: is| of|:)? |\bfrom |范围[为是：:]?)({_NUMBER}) ?(?:[-–~]|\.\.|to) ?({_NUMBER}){_STOP}",
        re.IGNORECASE,
    ),
]
_IS = r"(?: value| allowed)?(?: is| of)?[ :=]{1,3}"
_LOWEST = re.compile(rf"(?:\bmin(?:imum)?{_IS}|be at least |最小值?[为是：:]? ?)({_NUMBER}){_STOP}", re.IGNORECASE)
_HIGHEST = re.compile(
    rf"(?:\bmax(?:imum)?{_IS}|be at most |最大(?:值|支持)?[为是：:]? ?)({_NUMBER}){_STOP}", re.IGNORECASE
)
_LOOSE = re.compile(r"\be\.g\b|example|typical|recommend|prefer|usual|suggest|[例如]|建议|推荐", re.IGNORECASE)

_DEFAULT = re.compile(
    rf"(?:\bdefaults?(?: value)?(?: is| to)?[ :=]{{1,3}}|默认值?[为是：:]? ?)({_NUMBER}|{_VALUE}){_STOP}", re.IGNORECASE
)

_REQUIRED = re.compile(
    r"(?:^|[.。] ?)(?:(?:this (?:parameter|field|argument) is )?(?:required|mandatory)|(?:该字段)?必填)(?:[.:。，：]|$| - )"
    r"|[(\[（](?:\w+, )?(?:required|mandatory|必填|必須)[)\]）]",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|when|unless|either|only|otherwise|optional|deprecated|instead)\b|[时若或]|如果", re.IGNORECASE
)
_NAMED_REQUIRED = re.compile(
    r"(?:^|\. )(?:The )?[`'\"]?(\w+)[`'\"]?(?: parameter| argument| field)? is (?:required|mandatory)(?=\.|$)",
    re.MULTILINE,
)


def _flat(text: str) -> str:
    """With the line breaks of a wrapped paragraph taken out."""
    return re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", text[:_MAX_CHARACTERS]).replace(",\n", ", ")


def _unquoted(value: str) -> str:
    return value.strip("`").strip("'\"")


def stated_choices(text: str) -> list[str]:
    """A closed list of at least two values."""
    text = _flat(text)
    values: list[str] = []
    if match := next(filter(None, (pattern.search(text) for pattern in _CHOICES)), None):
        values = _ITEM.findall(match["list"])
    elif match := _BULLETS.search(text):
        values = _BULLET.findall(text[match.end() :])
    values = list(dict.fromkeys(map(_unquoted, values)))
    return values if len(values) > 1 and not _OPEN_ENDED.search(text) else []


def number(text: str) -> float | None:
    if not re.fullmatch(_NUMBER, text) or len(text) > 30:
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


def says_required(text: str) -> bool:
    """Whether a parameter's text calls it required, with no condition."""
    return bool(_REQUIRED.search(text := _flat(text))) and not _CONDITIONAL.search(text)


def named_as_required(text: str) -> set[str]:
    """The names in sentences such as "`id` is required." of a tool's text."""
    return set(_NAMED_REQUIRED.findall(text))
