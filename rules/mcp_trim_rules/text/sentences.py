"""Finds where the sentences of a description end."""

import re

_ABBREVIATIONS = "vs ex eg ie cf incl excl approx resp max min nr dr mr mrs st inc al bzw ej".split()
_LETTER = "[A-Za-z\u0410-\u044f]"  # Latin or Cyrillic.
# Each choice begins with a fixed character, which lets the search skip the text between them.
_END_OR_SPAN = re.compile(
    r"""
      ```[^`]*+(?:``?[^`]++)*+(?:```)?    # Code, brackets and quotes are passed over whole.
    | `[^`\n]{1,300}+`
    | \([^()\n]{1,300}+\) | （[^（）\n]{1,300}+）
    | "(?<!\w")[^"\n]{1,300}+" | “[^“”\n]{1,300}+” | 「[^「」\n]{1,300}+」
    | \.(\s++)(?![a-z]|[A-Z]\.\s) | !(\s++)(?![a-z]) | \?(\s++)(?![a-z])
    | \.(?=[ \t]*+\n[ \t]*+\n)(\s++)
    | 。(\s*+) | ！(\s*+) | ？(\s*+)
    | (\n[ \t\r]*+\n\s*+)
    """,
    re.VERBOSE,
)
# What stands before a full stop that ends nothing: "e.g", "U.S", "approx", an ellipsis, or an item's number.
_NOT_AN_END = re.compile(
    rf"(?:\b(?:{_LETTER}\. ?{_LETTER}|No|(?<![0-9] )(?i:{'|'.join(_ABBREVIATIONS)}))"
    r"|\.\.|(?:\A|\n|  )\d\d?)\Z"
)
_REFERS_BACK = re.compile(
    r"""^(?:And|Or|But|Not|Else|Then|Plus|Alternatively|However|Except|Followed|Beyond|Doing|Its?|That|They|Their
        |If\ so|If\ not(?=,)|More|Less|Fewer)\b
    | (?i:\b(?:this(?!\ (?:tool|parameter|field|argument|option|flag|setting|call|request|from|by|to)\b)
        |these|those|such|both|others?|ones|same|former|latter|above|opposite|rest|also|too|otherwise|instead
        |(?:larg|small|high|low|long|short|bigg|great|earli|lat|old|new)er)\b)
    | ^[其它但或否该該此这這]|上記|上述""",
    re.VERBOSE,
)


def sentences(text: str) -> list[str]:
    """The sentences of `text`, without the white space between them. A blank line also ends one."""
    return [bare for sentence, _ in with_gaps(text) if (bare := sentence.strip())]


def with_gaps(text: str) -> list[tuple[str, str]]:
    """Each sentence with the white space after it. Joined, they give `text`."""
    parts, start = [], 0
    for match in _END_OR_SPAN.finditer(text):
        if match.lastindex:
            end, gap = match.start(match.lastindex), match[match.lastindex]
            if text[end - 1] != "." or gap.count("\n") > 1 or not _is_abbreviation(text, end - 1):
                parts.append((text[start:end], gap))
                start = match.end()
    return [*parts, (text[start:], "")]


def refers_back(sentence: str) -> bool:
    """Whether it may refer to the sentence before it: "Larger values are cut", "This is the safe choice"."""
    return _REFERS_BACK.search(sentence, 0, 400) is not None


def _is_abbreviation(text: str, full_stop: int) -> bool:
    return _NOT_AN_END.search(text, max(full_stop - 7, 0), full_stop) is not None


def without_sentences(parts: list[tuple[str, str]], replacements: dict[int, str]) -> str:
    """The text again, with some sentences replaced or, where the replacement is empty, left out."""
    kept: list[str] = []
    for index, (sentence, gap) in enumerate(parts):
        if new := replacements.get(index, sentence):
            kept += [new, gap]
        elif kept and gap.count("\n") > kept[-1].count("\n"):
            kept[-1] = gap
    return "".join(kept[:-1])
