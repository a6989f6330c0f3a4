"""Runs every check over a list."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..engine import DEFAULTS, run_rules
from ..list_cache import work_on_list
from ..model import ABSENT, Change, Options
from ..rules.templates import remove_kept_template
from ..schema.walk import LimitError
from .agreement import agreement
from .audited_tool import AuditedTool
from .descriptions import descriptions
from .findings import Finding, finding
from .parameters import empty_descriptions, missing_facts
from .placeholders import placeholders
from .shapes import name_of, names_and_roots, schemas


@work_on_list()
def audit(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Finding]:
    """Filler is what level `safe` takes for it, at any level. No JSON value makes this raise."""
    trimmed, drafts = run_rules(tools, replace(options, level="safe"))
    findings = [*names_and_roots(tools), *descriptions(tools)]
    for name, reason in trimmed.failures:
        message = f"It was not fully checked, and trimming leaves it as it is: {reason}."
        findings.append(finding("unchecked", name, "/inputSchema", message, "Make the schema simpler."))
    # A template that `safe` keeps is reported all the same, with the setting that would remove it.
    message = "It is the list's template, which a generator wrote."
    if template := remove_kept_template(drafts.values()):
        line = f"rules: {{filler: [{json.dumps(template.phrase, ensure_ascii=False)}]}}"
        message = f"It is the list's template. If its words say nothing, this config line strips it: {line}"
    for index, tool in enumerate(tools):
        if name_of(tool) and isinstance(tool.get("inputSchema"), dict):
            changes = drafts[index].changes if index in drafts else []
            findings += _of_tool(tool, changes, message)
    return findings


def _of_tool(tool: dict[str, Any], changes: list[Change], on_template: str) -> list[Finding]:
    try:
        subject = AuditedTool(tool)
    except LimitError:  # Which the trimmer has reported.
        return []
    return [
        *schemas(subject),
        *empty_descriptions(subject, "filler", _removed_by("filler", changes)),
        *placeholders(subject),
        *missing_facts(subject),
        *agreement(subject),
        *empty_descriptions(subject, "template", _removed_by("templates", changes), on_template),
    ]


def _removed_by(rule: str, changes: list[Change]) -> dict[str, int]:
    """The bytes saved at each path that this rule emptied. Other rules may have shortened it first."""
    sizes = {change.path: 0 for change in changes if change.rule == rule and change.after is ABSENT}
    for change in changes:
        if change.path in sizes:
            sizes[change.path] += change.saved
    return sizes
