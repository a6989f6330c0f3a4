"""Runs every check over a list."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..engine import DEFAULTS, find_templates, trim
from ..model import Options
from ..schema.walk import LimitError
from .agreement import agreement
from .descriptions import descriptions
from .findings import Finding, finding
from .parameters import filler, gaps
from .shapes import envelopes, name_of, schemas
from .subject import Subject


def audit(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Finding]:
    """Filler is what level `safe` takes for it, at any level. No JSON value makes this raise."""
    options = replace(options, level="safe")
    phrases = [template.phrase for template in find_templates(tools, options)]
    findings = [*envelopes(tools), *descriptions(tools)]
    for tool in tools:
        if name_of(tool) and isinstance(tool.get("inputSchema"), dict):
            findings += _of_tool(tool, options, phrases)
    return findings


def _of_tool(tool: dict[str, Any], options: Options, phrases: list[str]) -> Iterator[Finding]:
    trimmed = trim([tool], options)  # At `safe`, no tool depends on another.
    for name, reason in trimmed.failures:
        message = f"It was not fully checked, and trimming leaves it as it is: {reason}."
        yield finding("unchecked", name, "/inputSchema", message, "Make the schema simpler.")
    try:
        subject = Subject(tool)
    except LimitError:  # Which the trimmer has just reported.
        return
    empty = {found.path: found for found in filler(subject, trimmed.changes)}
    yield from (*schemas(subject), *empty.values(), *gaps(subject), *agreement(subject))
    for phrase in phrases:
        # To find a template's places and bytes, trim as the user would with its config line.
        changes = trim([tool], replace(options, filler=(*options.filler, phrase))).changes
        line = f"rules: {{filler: [{json.dumps(phrase, ensure_ascii=False)}]}}"
        message = f"It is the list's template. If its words say nothing, this config line strips it: {line}"
        for found in filler(subject, changes):
            if found.path not in empty:
                yield found._replace(check="template", message=message)
