"""Runs every check over a list."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..draft import Draft
from ..engine import DEFAULTS, run_rules
from ..list_cache import work_on_list
from ..model import ABSENT, Change, Options, Trimmed
from ..rules.templates import description_bytes, stamped_on
from ..schema.walk import LimitError
from .agreement import agreement
from .descriptions import descriptions
from .findings import Finding, finding
from .parameters import emptied, gaps
from .shapes import envelopes, name_of, schemas
from .subject import Subject


class Audited(NamedTuple):
    findings: list[Finding]
    trimmed: Trimmed
    """The list at level `safe`, which the findings about filler come from."""


def audit(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Finding]:
    """Filler is what level `safe` takes for it, at any level. No JSON value makes this raise."""
    return audited(tools, options).findings


@work_on_list()
def audited(tools: Sequence[Any], options: Options = DEFAULTS) -> Audited:
    """For a caller that wants the trimmed list too, so that the rules run once."""
    trimmed, drafts = run_rules(tools, replace(options, level="safe"))
    phrase, kept = _kept_template(list(drafts.values()))
    findings = [*envelopes(tools), *descriptions(tools)]
    for name, reason in trimmed.failures:
        message = f"It was not fully checked, and trimming leaves it as it is: {reason}."
        findings.append(finding("unchecked", name, "/inputSchema", message, "Make the schema simpler."))
    for index, tool in enumerate(tools):
        if name_of(tool) and isinstance(tool.get("inputSchema"), dict):
            draft = drafts.get(index)
            findings += _of_tool(tool, draft.changes + kept[draft] if draft else [], phrase)
    return Audited(findings, trimmed)


def _kept_template(drafts: list[Draft]) -> tuple[str, dict[Draft, list[Change]]]:
    """The phrase of a template that `safe` keeps, and the changes that would remove it."""
    changes: dict[Draft, list[Change]] = defaultdict(list)
    stamped = stamped_on(drafts)
    if not stamped or stamped.is_proven:
        return "", changes
    for draft, node in stamped.places:
        path, text = draft.path_of(node, "description"), node.schema["description"]
        changes[draft].append(Change("templates", draft.name, path, text, ABSENT, description_bytes(node)))
    return stamped.phrase, changes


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
