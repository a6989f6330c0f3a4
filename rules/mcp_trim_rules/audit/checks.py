"""Runs every check over a list."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..draft import Draft
from ..engine import DEFAULTS, finished
from ..model import Change, Failure, Options
from ..rules.templates import stamped_on
from ..schema.walk import LimitError
from .agreement import agreement
from .descriptions import descriptions
from .findings import Finding, finding
from .parameters import emptied, gaps
from .shapes import envelopes, name_of, schemas
from .subject import Subject


def audit(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Finding]:
    """Filler is what level `safe` takes for it, at any level. No JSON value makes this raise."""
    failures: list[Failure] = []
    drafts = finished(tools, replace(options, level="safe"), failures)
    kept = _kept_template(list(drafts.values()))
    findings = [*envelopes(tools), *descriptions(tools)]
    for name, reason in failures:
        message = f"It was not fully checked, and trimming leaves it as it is: {reason}."
        findings.append(finding("unchecked", name, "/inputSchema", message, "Make the schema simpler."))
    for index, tool in enumerate(tools):
        if name_of(tool) and isinstance(tool.get("inputSchema"), dict):
            findings += _of_tool(tool, drafts[index].changes if index in drafts else [], kept)
    return findings


def _kept_template(drafts: list[Draft]) -> str:
    """The phrase of a template that `safe` keeps. It is removed from the drafts, to find its bytes."""
    stamped = stamped_on(drafts)
    if not stamped or stamped.is_proven:
        return ""
    for draft, node in stamped.places:
        draft.rule = "templates"
        draft.remove(node, "description")
    return stamped.phrase


def _of_tool(tool: dict[str, Any], changes: list[Change], kept_template: str) -> list[Finding]:
    try:
        subject = Subject(tool)
    except LimitError:  # Which the trimmer has reported.
        return []
    message = "It is the list's template, which a generator wrote."
    if kept_template:
        line = f"rules: {{filler: [{json.dumps(kept_template, ensure_ascii=False)}]}}"
        message = f"It is the list's template. If its words say nothing, this config line strips it: {line}"
    stamped = [f._replace(check="template", message=message) for f in emptied(subject, changes, "templates")]
    return [
        *schemas(subject),
        *emptied(subject, changes, "filler"),
        *gaps(subject),
        *agreement(subject),
        *stamped,
    ]
