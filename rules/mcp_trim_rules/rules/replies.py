"""A model sees a reply when it comes, so it can make the call without a description of one."""

import re

from ..draft import Draft, Rule
from ..prose import heading_pattern, outside_fences, section_at, without_lines
from ..words import split

_HEADING = heading_pattern("returns?|raises|output|(?:error |example )?responses?|返回")
# Advice on calling often strays into such a section.
_ADVICE = re.compile(
    r"(?i)\b(?:use|pass|call|must|should|requires?|poll|retry|then|note|warning|important|never|always)\b"
    r"|请|請|必须|必須|使用|调用|ください|사용|호출"
)


def _edit(draft: Draft) -> None:
    for nodes in draft.schemas[1:]:
        for node in nodes:
            if isinstance(node.schema.get("description"), str) and node not in draft.frozen:
                draft.remove(node, "description")
    lines = draft.description.split("\n")
    gone: set[int] = set()
    reached = 1
    for number in outside_fences(lines):
        if number >= reached and (heading := _HEADING.match(lines[number])):
            _, body, reached = section_at(lines, number)
            text = "\n".join(lines[number:reached])
            is_whole = (heading[1] or body < reached) and "```" not in text
            if is_whole and _is_own_section(lines, number, draft) and not _ADVICE.search(text):
                gone.update(range(number, reached))
    if gone:
        draft.describe(draft.top, without_lines(lines, gone))


def _is_own_section(lines: list[str], number: int, draft: Draft) -> bool:
    """Whether this is a section of the description, not a parameter's entry or part of an example."""
    line = lines[number]
    properties = draft.schemas[0][0].schema.get("properties", {})
    return not line.startswith((" ", "\t", "- ", "* ", '"')) and split(line)[0] not in properties


RULE = Rule("replies", "compact", "Removes prose about what a tool returns.", _edit)
