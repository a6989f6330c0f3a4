"""Reads the parameter sections of a docstring: Google, NumPy and Sphinx styles, and Markdown lists."""

import re
import textwrap
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from .sections import heading_pattern, indent, is_underline, outside_samples
from .sentences import refers_back

_HEADING = heading_pattern(
    "args|arguments|parameters|params|keyword args|keyword arguments|inputs?|input parameters"
    "|(?:输入|请求)?参数(?:说明|列表)?|參數(?:說明)?|引数|パラメータ|매개변수|파라미터"
)
_ENTRY = re.compile(
    r"\s*+(?:[-*•] ++|\d{1,2}\. ++)?[`*]{0,3}+(?P<name>[\w.-]++(?:(?:, | ?/ ?| and )\w++)*+)[`*]{0,3}+"
    r" {0,24}(?:[(（](?P<type>[^()（）]*+)[)）])?(?: {0,24}[:：](?!//)| [-–—] ) *+(?P<text>.*)"
)
_FIELD = re.compile(r"\s*+:param (?:(?P<type>[\w\[\].]++) (?=\w))?(?P<name>\w++) ?: *+(?P<text>.*)")
_EXAMPLE = re.compile(r"(?i)\W*+(?:example|sample|usage|示例|例)")


class SectionEntry(NamedTuple):
    name: str
    type: str
    text: str
    lines: range


class ParameterSection(NamedTuple):
    heading: range
    entries: list[SectionEntry]
    is_complete: bool
    """False if something other than the entries stands under the heading."""


def parameter_sections(lines: list[str], names: Container[str]) -> list[ParameterSection]:
    """The sections that describe parameters. `names` are the tool's own."""
    sections: list[ParameterSection] = []
    reached = 0
    for number in outside_samples(lines):
        if number < reached:
            continue
        if field := _FIELD.match(lines[number]):
            entry = _sphinx_entry(lines, number, field)
            reached = entry.lines.stop
            if reached == len(lines) or not lines[reached].strip() or lines[reached].lstrip().startswith(":"):
                sections.append(ParameterSection(range(0), [entry], True))
        elif (heading := _HEADING.match(lines[number])) and not heading[1]:
            if any(_EXAMPLE.match(line) for line in lines[max(number - 2, 0) : number] if len(line) < 40):
                continue
            section, reached = _section(lines, number, names)
            # The list may be that of something else, or a remark under it may refer to its entries.
            is_introduced = number and lines[number - 1].rstrip().endswith(":")
            is_referred_to = not section.is_complete and refers_back("".join(lines[reached : reached + 1]))
            sections += [section] if section.entries and not (is_introduced or is_referred_to) else []
    # With a name described twice, or with several lists, each is for some case that only its place tells.
    counts = Counter(entry.name for section in sections for entry in section.entries)
    lists = [s for s in sections if s.heading and "keyword" not in lines[s.heading.start].lower()]
    return sections if len(lists) <= 1 and all(count == 1 for count in counts.values()) else []


def _sphinx_entry(lines: list[str], start: int, field: re.Match[str]) -> SectionEntry:
    entry = _entry(lines, start, field, typed=False)
    end = entry.lines.stop
    label = f":type {entry.name}:"
    if end < len(lines) and not entry.type and (line := lines[end].strip()).startswith(label):
        return entry._replace(type=line.removeprefix(label).strip(), lines=range(start, end + 1))
    return entry


def _section(lines: list[str], start: int, names: Container[str]) -> tuple[ParameterSection, int]:
    underlined = start + 1 < len(lines) and is_underline(lines[start + 1])
    number = _next_text(lines, start + 1 + underlined)
    heading = range(start, number)
    margin = indent(lines[number]) if number < len(lines) else 0
    flush = margin <= indent(lines[start])
    entries: list[SectionEntry] = []
    while number < len(lines) and indent(lines[number]) == margin:
        line = lines[number]
        match = _ENTRY.match(line)
        follows_entry = bool(entries) and entries[-1].lines.stop == number
        is_bullet = line.lstrip().startswith(("-", "* "))
        if match and (match["name"] in names or not flush or (follows_entry and is_bullet)):
            entries.append(_entry(lines, number, match, typed=underlined))
            number = _next_text(lines, entries[-1].lines.stop)
        elif follows_entry and not (flush and (match or line.rstrip().endswith((":", "：")))):
            # This may be the rest of the entry above, so that has to stay where it is.
            return ParameterSection(heading, entries[:-1], False), number
        else:
            return ParameterSection(heading, entries, flush and not is_bullet), number
    ended = number == len(lines) or indent(lines[number]) <= indent(lines[start]) + 1
    return ParameterSection(heading, entries, ended), number


def _next_text(lines: list[str], number: int) -> int:
    while number < len(lines) and not lines[number].strip():
        number += 1
    return number


def _entry(lines: list[str], start: int, match: re.Match[str], *, typed: bool) -> SectionEntry:
    end = start + 1
    while (after := _next_text(lines, end)) < len(lines) and indent(lines[after]) > indent(lines[start]):
        end = after + 1
    more = textwrap.dedent("\n".join(lines[start + 1 : end]))
    kind, first = match["type"] or "", match["text"].strip()
    if typed and more and not kind:
        kind, first = first, ""
    return SectionEntry(match["name"], kind, f"{first}\n{more}".strip(), range(start, end))
