"""Compares two texts by their wording. Sharing words is not enough: "never zero, may be negative"."""

import re

from .sentences import sentences
from .word_lists import english
from .words import is_cjk, lowered

_MOST_LOST_WORDS = 6
_TOKEN = re.compile(r"\d++(?:[.,]\d++)*+|[\u3040-\ud7af]|\w++|[^\w\s]")
_WARNING = re.compile(
    r"(?i)\b(?:(?:do|must|should|may|shall|can) ?not|(?:do|must|should|ca)n['’]t|never|avoid|refrain|under no"
    r"|not (?:allowed|permitted)|off limits|(?:only|always) (?:use|call|run|ask|check)"
    r"|(?:use|call|run)(?: \w++){0,2} only|ask the user|approval|consent|costs?"
    r"|nicht|niemals|keinen Fall|jamais|ne pas|nunca|no (?:use|usar)|não|нельзя)\b"
    r"|forbid|prohib|disallow|verboten|interdit|proibid|vietat|запрещ"
    r"|warning|caution|danger|irreversib|permanent|destructive|undone|confirm(?!ation (?:message|of|that))"
    r"|charge|overwrit|wipe|erase|untrusted"
    r"|警告|不可逆|不可恢复|無法復原|不要|不得|禁|勿|确认|確認|元に戻|ないで|경고|금지|마세요|안 됩니다"
)
_CONDITION = re.compile(
    r"(?i)\b(?:if|when|while|until|unless|must|should|may|need\w*|requir\w*|use|call|pass|in|are|as)\b"
)


def wording(text: str) -> tuple[str, ...]:
    """The words and signs of a text, less what changes no meaning: "the", a first capital, a last stop."""
    tokens = _TOKEN.findall(text.rstrip().removesuffix(".").removesuffix("。"))
    if len(tokens) > 1 and tokens[0].lower() == "the":
        del tokens[0]
    if len(tokens) > 1 and tokens[0].istitle():
        tokens[0] = tokens[0].lower()
    return tuple(token for token in tokens if token != "the")


def is_warning(text: str) -> bool:
    """Whether `text` forbids something, asks for approval, or tells of a risk or a cost."""
    return _WARNING.search(text) is not None


def may_state_condition(text: str) -> bool:
    """Whether `text` may give a condition, an order, or a unit that we don't know: "Fees are in groszy"."""
    return _CONDITION.search(text) is not None


def vocabulary(text: str) -> set[str]:
    """Its words in lower case. CJK text has no spaces, so there each character counts."""
    words = lowered(text)
    if text.isascii():
        return words
    return {part for word in words for part in (word if is_cjk(word) else [word])}


def loses_much(removed: str, kept: set[str]) -> bool:
    """Whether `removed` has more words outside the vocabulary `kept` than an empty phrase could."""
    lost = vocabulary(removed) - kept - english.BOILERPLATE_WORDS
    return sum(0.5 if is_cjk(word) else 1 for word in lost) > _MOST_LOST_WORDS


def covers(text: str, other: str) -> bool:
    """Whether `text` says all that `other` does: it begins with it, or has all its sentences in a row."""
    if other == text or not other.strip():
        return True
    if len(text) * 2 < len(other):
        return False
    wanted = wording(other)
    if wanted and wording(text)[: len(wanted)] == wanted:
        return True
    return bool(wanted) and wanted[-1] in text and _by_sentence(other) in _by_sentence(text)


def _by_sentence(text: str) -> str:
    return "\n{}\n".format("\n".join(" ".join(wording(sentence)) for sentence in sentences(text)))
