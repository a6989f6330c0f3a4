"""Finds the headings and the samples of a description, line by line."""

import re

# A list or the rest of a sentence, which is no sample even if it follows a colon.
_GOES_ON = re.compile(r"[-*•] |\d|:rtype|[a-z]\w*+(?![:：])")
# A sentence that ends in a colon. A heading is shorter.
_INTRODUCTION = re.compile(r"\W*+(?:(?:\S++ ++){2}|[\u3040-\ud7af]{7}).*[:：]")
_UNDERLINE = re.compile(r"\s*+(?:-{3,}+|={3,}+)\s*+")


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_underline(line: str) -> bool:
    return _UNDERLINE.fullmatch(line) is not None


def heading_pattern(names: str) -> re.Pattern[str]:
    """Matches a heading in any docstring style, and captures what follows it on its line."""
    return re.compile(rf"(?i)[^\w\n]{{0,24}}+(?:{names})[*\s】]*+(?:[:：][*\s]*+(.*)|$)")


def outside_samples(lines: list[str]) -> list[int]:
    """The numbers of the lines that are neither fenced nor in a block that a sentence introduces."""
    found, fenced, margin, above = [], False, None, ""
    for number, line in enumerate(lines):
        text = line.strip()
        fenced ^= text.startswith("```")
        if text and margin is not None and indent(line) <= margin:
            margin = None
        follows_colon = text and above.endswith((":", "："))
        if follows_colon and margin is None and not fenced and _INTRODUCTION.match(above.lstrip()):
            if indent(line) > indent(above):
                margin = indent(above)
            elif not _GOES_ON.match(text) or text.endswith(":"):
                margin = indent(above) - 1  # It is not indented, so it may run to the end of the text.
        if not fenced and margin is None:
            found.append(number)
        above = line.rstrip() or above
    return found


def section_end(lines: list[str], heading: int) -> int:
    """The first line of the next paragraph that is not indented below the heading."""
    for number in range(heading + 1, len(lines)):
        is_level = lines[number].strip() and indent(lines[number]) <= indent(lines[heading])
        # Under a Markdown heading, all the paragraphs are level.
        if is_level and not lines[number - 1].strip() and not lines[heading].startswith("#"):
            return number
    return len(lines)


def without_lines(lines: list[str], gone: set[int]) -> str:
    """The other lines, without the blank ones that would pile up where some went."""
    kept: list[str] = []
    for number, line in enumerate(lines):
        if number not in gone and (line.strip() or number - 1 not in gone or (kept and kept[-1].strip())):
            kept.append(line)
    return "\n".join(kept).strip()
