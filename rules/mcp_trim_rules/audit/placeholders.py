"""Text that stands in for a description that nobody has written yet."""

import re
from collections.abc import Iterator

from ..text.word_lists import english
from .audited_tool import AuditedTool, description
from .findings import Finding, finding, quoted

_PLACEHOLDER = re.compile(
    r"""(?:^|(?<=[.!?)]\ ))[\[(<#*/ ]{0,4}(?P<marker>TODO|FIXME|TBD|XXX)   # A note, but no "TODO list".
        (?:[\])>.!]|\ ?[:(]|\ [-–—]|\ *$|\ (?:add|describe|document|explain|fill|fix|write|update)\b)
    | [\[(](?:TODO|FIXME|TBD)[\])] | \bFIXME: | ^_(?:summary|description)_ | \[object\ Object\]
    | (?i:^lorem\ ipsum(?:\ dolor|\W*$)|(?<!e\.g)\.\ lorem\ ipsum\ dolor)
    | (?i:\A\W{0,2}(?:fixme|tbd|undefined|(?:your|tool)\ description(?:\ here)?)\W{0,2}\Z)""",
    re.VERBOSE | re.MULTILINE,
)
# These are filler, but someone may have meant them.
_WHOLE_TEXTS = english.PLACEHOLDERS - {"parameter", "the parameter", "parameter value", "参数"}
_OTHER_CHOICE = re.compile(r"\b(?:DONE|DOING|IN.PROGRESS)\b")


def placeholders(tool: AuditedTool) -> Iterator[Finding]:
    fix = "Write the description, or take the note out."
    if message := _problem(tool.text):
        yield finding("placeholder", tool.name, "/description", message, fix)
    for node in tool.nodes:
        text = description(node.schema)
        if text.lower() != node.name and (message := _problem(text, node.schema.get("enum"))):
            yield tool.finding("placeholder", node, message, fix, "/description")


def _problem(text: str, choices: object = None) -> str:
    if text.lower().removesuffix(".") in _WHOLE_TEXTS:
        return f"{quoted(text)} is a placeholder."
    found = _PLACEHOLDER.search(text)
    if not found or (found["marker"] and (found["marker"] in str(choices) or _OTHER_CHOICE.search(text))):
        return ""
    return f"{quoted(text[found.start() :])} is a placeholder."
