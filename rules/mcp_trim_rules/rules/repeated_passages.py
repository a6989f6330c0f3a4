"""The same passage in several tools: whole sentences of running prose, within one paragraph."""

import re
from collections import Counter
from typing import NamedTuple

from ..draft import Draft, Rule
from ..list_cache import list_cache
from ..schema.same_name import namesakes
from ..schema.walk import Node
from ..text.sentences import refers_back, with_gaps, without_sentences
from ..text.word_lists import english
from ..text.wording import is_warning
from .repeated_parameters import POINTER, has_pointer, is_shorter

_SHARE = 0.9
"""Of the list's tools. A sentence that nearly all of them have tells none from its neighbours."""
_FEWEST_TOOLS = 4
_LONGEST = 1000  # Characters in one sentence.
_SMALL_WORDS = english.STOP_WORDS - {"use"} | {"must"}
_STOPS = (".", "!", ")")
# The start of a line that is a list item, a heading, a row of a table or part of an indented block.
_LAYOUT_MARK = r"(?:[ \t]|[-*•+#>|]|\d++[.)]|\(\w\) )"
_LAYOUT_LINE = re.compile(_LAYOUT_MARK)
_HAS_LAYOUT = re.compile(rf"\n{_LAYOUT_MARK}|[:：】*] *+\n|\n[\w ]{{1,30}}+[:：]")
_WORD = r"(?:(?:[\w'’-]|[:/.](?=\w)){1,40}+|`[^` ]{1,40}+`)"
_OPENING = re.compile(rf"{_WORD}(?=[,:]? )(?:[,:]? {_WORD}(?=[,:]? )){{0,5}}")
_CLOSING = re.compile(rf"(?<= ){_WORD} {_WORD}(?=[.!]\Z)")
# Only in English can we tell that a sentence forbids nothing.
_ENGLISH = re.compile(r"(?i)\b(?:the|is|are|be|to|of|for|and|or|with|this|that|from|must|can|values)\b")
_NEGATION = re.compile(rf"(?i)\b(?:{'|'.join(sorted(english.NEGATIONS))})\b|n['’]t\b")
_OBLIGATION = re.compile(
    r"(?i)\b(?:may|must|should|shall|ought|you|allow\w*|permit\w*|use|call\w*|pass)\b|^No"
)
_RESTRICTION = re.compile(r"(?i)\b(?:only|the user)\b")
_CONDITION = ("If ", "When ", "For ", "In ")


class _Sentence(NamedTuple):
    text: str
    gap: str
    is_prose: bool
    """It is whole, and no warning, heading or list item, so another tool may say it."""


class _Place(NamedTuple):
    """Where a sentence first stands."""

    draft: Draft
    node: Node
    number: int


def _edit(drafts: list[Draft]) -> None:
    names = Counter(draft.name for draft in drafts)
    tools_with = Counter(text for draft in drafts for text in {s for s, _ in with_gaps(draft.description)})
    nearly_all = max(_SHARE * len(drafts), _FEWEST_TOOLS)
    stamps = {text for text, count in tools_with.items() if count >= nearly_all}
    _say_once({draft.top: draft for draft in drafts}, stamps, names)
    owners = {node: draft for draft in drafts for node in draft.input_nodes if "description" in node.schema}
    for nodes in namesakes(owners):
        _say_once({node: owners[node] for node in nodes}, set(), names)


def _say_once(owners: dict[Node, Draft], stamps: set[str], names: Counter[str]) -> None:
    parts = {node: with_gaps(node.description) for node in owners if "```" not in node.description}
    counts = Counter(sentence for each in parts.values() for sentence, _ in each)
    texts = {node.description for node in owners}
    places: dict[str, _Place] = {}
    for node, draft in owners.items():
        if not any(counts[sentence] > 1 for sentence, _ in parts.get(node, ())):
            continue
        # A pointer leads to its text in one step, so a description that one points at stays whole.
        if not (draft.exempt or node in draft.frozen or POINTER + draft.name in texts):
            _shorten(node, draft, places, stamps)
        for number, sentence in enumerate(_read(node.description)) if names[draft.name] == 1 else ():
            if sentence.is_prose:
                places.setdefault(sentence.text, _Place(draft, node, number))


@list_cache
def _read(text: str) -> list[_Sentence]:
    sentences, start, is_layout = [], 0, _LAYOUT_LINE.match(text) is not None
    for sentence, gap in with_gaps(text):
        is_layout = is_layout or _HAS_LAYOUT.search(sentence) is not None
        start += len(sentence + gap)
        opens_layout = "\n" in gap and (not gap.endswith("\n") or _LAYOUT_LINE.match(text, start) is not None)
        is_prose = not (is_layout or opens_layout) and len(sentence) < _LONGEST and _may_move(sentence)
        sentences.append(_Sentence(sentence, gap, is_prose))
        is_layout = opens_layout if "\n" in gap else is_layout
    return sentences


@list_cache
def _may_move(sentence: str) -> bool:
    if not sentence.endswith(_STOPS) or has_pointer(sentence):
        return False
    if not _ENGLISH.search(sentence) and (sentence.count(" ") > 2 or not sentence.isascii()):
        return False
    forbids = _NEGATION.search(sentence) and _OBLIGATION.search(sentence)
    return not (forbids or is_warning(sentence) or _RESTRICTION.search(sentence))


def _shorten(node: Node, draft: Draft, places: dict[str, _Place], stamps: set[str]) -> None:
    sentences = _read(node.description)
    # The first sentence that is not common to all tools says what this one does, so it stays.
    own = next((number for number, s in enumerate(sentences) if s.text and s.text not in stamps), None)
    if own is None:
        return
    earlier = {
        number: places[sentence.text]
        for number, sentence in enumerate(sentences)
        if sentence.is_prose and sentence.text in places and places[sentence.text].draft is not draft
    }
    stamped = [n for n in earlier if sentences[n].text in stamps and not _refers_back(sentences, n + 1)]
    replacements = dict.fromkeys(stamped, "")
    shared = {n: place for n, place in earlier.items() if n > own and sentences[n].text not in stamps}
    for run in _passages(sentences, shared):
        passage = " ".join(sentences[number].text for number in run)
        pointer = _pointer(passage, shared[run[-1]])
        if pointer and is_shorter(pointer, passage):
            replacements |= dict.fromkeys(run, "") | {run[0]: pointer}
    if replacements:
        evidence = [(sentences[n].text, f"the same in {earlier[n].draft.name}") for n in sorted(replacements)]
        draft.describe(node, without_sentences([s[:2] for s in sentences], replacements), tuple(evidence))


def _refers_back(sentences: list[_Sentence], number: int) -> bool:
    return number < len(sentences) and refers_back(sentences[number].text)


def _passages(sentences: list[_Sentence], shared: dict[int, _Place]) -> list[list[int]]:
    """The runs that one earlier text has in the same order, and that need no sentence before them."""
    runs: list[list[int]] = []
    for number, place in shared.items():
        before = shared.get(number - 1)
        follows = before and before.node is place.node and before.number + 1 == place.number
        # What follows a condition would seem to depend on it.
        if (
            not follows
            or "\n\n" in sentences[number - 1].gap
            or sentences[number - 1].text.startswith(_CONDITION)
        ):
            runs.append([])
        if runs[-1] or not _refers_back(sentences, number):
            runs[-1].append(number)
    return [run for run in runs if run]


def _pointer(passage: str, end: _Place) -> str:
    """Its first words, and its last unless it ends its paragraph. Empty if those would be unclear."""
    opening, sentences = _opening(passage), _read(end.node.description)
    if not opening or end.node.description.count(opening) > 1:
        return ""
    if end.number + 1 == len(sentences) or "\n\n" in sentences[end.number].gap:
        return f"{opening}… (as in {end.draft.name})."
    closing = _CLOSING.search(passage, max(len(passage) - 60, len(opening)))
    return f"{opening}… {closing[0]} (as in {end.draft.name})." if closing else ""


def _opening(passage: str) -> str:
    """Enough first words to tell what it is about: "Shelf marks", but not "If this" or "Must be a"."""
    words = match[0].split(" ") if (match := _OPENING.match(passage)) else []
    telling = [end for end, word in enumerate(words, 1) if word.lower().strip(",:") not in _SMALL_WORDS]
    if len(telling) < 2:
        return ""
    return " ".join(words[: telling[1]]).rstrip(",:")


RULE = Rule("repeated-passages", "compact", "Says once a passage that several tools share.", edit_list=_edit)
