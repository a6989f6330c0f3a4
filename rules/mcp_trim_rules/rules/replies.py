"""A model sees a reply when it comes, so it can make the call without a description of one."""

import re
from collections import Counter

from ..draft import Draft, Rule
from ..text.concepts import is_much
from ..text.sections import heading_pattern, outside_fences, section_at, without_lines
from ..text.sentences import with_gaps, without_sentences
from ..text.words import lowered

_HEADING = heading_pattern("output|returns?|返回|responses?|example responses?|error responses?|raises")
_NAME = re.compile(r"\w++")
_REFERS_BACK = re.compile(r"[-*•]|(?:\S++ ){0,2}(?i:this|these|those|it|its|they|them|each)\b")
# Outside a section, "Returns" may as well begin a limit, a condition or the next step.
_TERMS = re.compile(
    r"\d|`|\b(?:if|when|unless|only|not|no|so|most|you|can|may|needed|future|later|subsequent|immediately)\b"
)
# Advice on calling often strays into such a section.
_ADVICE = re.compile(
    r"(?i)\b(?:used?|do not|don't|pass(?:ed)?|call|must|should|require[sd]?"
    r"|poll|retry|then|note|warning|important|never|always)\b"
    r"|\(as in |请|請|必须|必須|使用|调用|ください|사용|호출"
)


def _edit(drafts: list[Draft]) -> None:
    without_sections = {draft: _without_sections(draft) for draft in drafts}
    shortened = {draft: _without_remarks(text, draft) for draft, text in without_sections.items()}
    if shortened != without_sections:
        # A remark in running text may be more than it seems, so it goes only if the list keeps its words.
        kept = {word for draft, text in shortened.items() for word in lowered(f"{draft.name} {text}")}
        shortened |= {draft: text for draft, text in without_sections.items() if is_much(text, kept)}
    # What a tool returns may be all that tells it from another.
    sources = Counter(text for text, _ in {(text, draft.description) for draft, text in shortened.items()})
    for draft, text in shortened.items():
        if sources[text] == 1 and not draft.exempt:
            draft.describe(draft.top, text)
        for nodes in draft.schemas[1:]:
            for node in nodes:
                if isinstance(node.schema.get("description"), str) and node not in draft.frozen:
                    draft.remove(node, "description")


def _without_sections(draft: Draft) -> str:
    lines = draft.description.split("\n")
    gone: set[int] = set()
    reached = 1
    for number in outside_fences(lines):
        line = lines[number]
        # An indented or listed line is a parameter's entry, or part of an example.
        if number < reached or line.startswith((" ", "\t", "- ", "* ", '"')):
            continue
        heading = _HEADING.match(line)
        if heading or (line.startswith("Returns ") and not lines[number - 1].strip()):
            _, body, reached = section_at(lines, number)
            text = "\n".join(lines[number:reached])
            if heading and heading[1]:
                is_whole = len(with_gaps(text)) == 1
            elif heading or line.endswith(":"):
                is_whole = body < reached
            else:
                is_whole = _is_one_remark(text) and not any(lines[reached : reached + 1])
            if is_whole and _is_only_about_reply(text, draft):
                gone.update(range(number, reached))
    return without_lines(lines, gone) if gone else draft.description


def _without_remarks(text: str, draft: Draft) -> str:
    if " Returns " not in text or "```" in text:
        return text
    parts = with_gaps(text)
    gone = {
        index: ""
        for index, (sentence, _) in enumerate(parts)
        if index and "\n" not in parts[index - 1][1] and "\n" not in parts[index - 1][0]
        if _is_one_remark(sentence) and _is_only_about_reply(sentence, draft)
        if index + 1 == len(parts) or not _REFERS_BACK.match(parts[index + 1][0])
    }
    return without_sentences(parts, gone) if gone else text


def _is_one_remark(text: str) -> bool:
    is_whole = len(with_gaps(text)) == 1 and not text.endswith(":")
    return is_whole and text.startswith("Returns ") and not _TERMS.search(text)


def _is_only_about_reply(text: str, draft: Draft) -> bool:
    parameters = draft.schemas[0][0].schema.get("properties", {})
    heading, *words = _NAME.findall(text)
    if heading in parameters or _ADVICE.search(" ".join(text.split("```")[::2])) or text.count("```") % 2:
        return False
    # When a call fails is a rule for its arguments.
    return heading.lower() not in ("raises", "error") or not any(word in parameters for word in words)


RULE = Rule("replies", "compact", "Removes prose about what a tool returns.", edit_list=_edit)
