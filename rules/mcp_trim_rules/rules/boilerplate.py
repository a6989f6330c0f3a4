"""What a generator writes about replies when it knows nothing about them."""

import re

from ..draft import Draft, Rule
from ..evidence.tool_action import action_of
from ..text.normal_form import content_words
from ..text.sections import heading_pattern, outside_samples, section_end, without_lines
from ..text.word_lists import english
from ..text.words import marks, mentions

_RESPONSES = heading_pattern("(?:error )?responses")
_RETURNS = heading_pattern("returns?")
_STATUS = re.compile(r"[-*\s]*+(\d{3})[*:\s-]++([A-Za-z ]++)(?:\(Success Response\))?\.?")
_REMARK = re.compile(r" |(?!Content-Type)[A-Za-z]")
_CONTENT_TYPE = re.compile(r"[-*\s]*+Content-Type: application/json")


def _edit(draft: Draft) -> None:
    text = draft.description
    if "\n" not in text or not mentions(text, ["respons", "return"]):
        return
    lines = text.split("\n")
    gone: dict[int, str] = {}
    reached = 1
    for number in outside_samples(lines):
        if number < reached:
            continue
        if (heading := _RESPONSES.match(lines[number])) and not heading[1]:
            found, reached = _standard_statuses(lines, number)
            gone |= dict.fromkeys(found, "the HTTP standard")
        elif heading := _RETURNS.match(lines[number]):
            reached = section_end(lines, number)
            said = " ".join([heading[1] or "", *lines[number + 1 : reached]])
            is_whole = said.strip() or reached == len(lines)
            if is_whole and _says_nothing(said, draft):
                gone |= dict.fromkeys(range(number, reached), "a placeholder, or the tool's verb and object")
    if gone:
        evidence = tuple((lines[n].strip(), source) for n, source in gone.items() if lines[n].strip())
        draft.describe(draft.top, without_lines(lines, set(gone)), evidence)


def _says_nothing(reply: str, draft: Draft) -> bool:
    """Whether it is true of any tool, or names just the thing that the tool is said to get."""
    if marks(reply):
        return False
    words = content_words(reply) - english.REPLY_WORDS
    if not words or not (action := action_of(draft.name, draft.description)).only_reads:
        return not words
    words -= {"detail", "information", "data", "about", "requested"}
    return any(
        clause.object[-1] in words and words <= {*clause.object, clause.kind}
        for clause in action.clauses
        if clause.object
    )


def _standard_statuses(lines: list[str], heading: int) -> tuple[list[int], int]:
    """The lines that give a status its standard name, with the heading if no other is left under it."""
    found: list[int] = []
    others = False
    for number in range(heading + 1, len(lines)):
        line = lines[number]
        status = _STATUS.fullmatch(line)
        goes_on = number + 1 < len(lines) and _REMARK.match(lines[number + 1])
        is_standard = status and f"{status[1]} {status[2].strip().lower()}" in english.STATUSES
        if (is_standard and not goes_on) or _CONTENT_TYPE.fullmatch(line):
            found.append(number)
        elif line.strip():
            others = True
            if not line.lstrip("-* ")[:3].isdigit():
                return found, number
    return ([heading, *found] if found and not others else found), len(lines)


RULE = Rule("boilerplate", "safe", "Removes standard status names and empty `Returns` sections.", _edit)
