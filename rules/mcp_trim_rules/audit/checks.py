"""Runs every check over a list."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..engine import DEFAULTS, run
from ..model import Change, Options
from ..rules.templates import templates_in
from ..schema import LimitError
from .agreement import agreement
from .descriptions import descriptions
from .findings import Finding, finding
from .parameters import filler, gaps
from .shapes import envelopes, name_of, schemas
from .subject import Subject


def audit(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Finding]:
    """Filler is what level `safe` takes for it, at any level. No JSON value makes this raise."""
    options = replace(options, level="safe")
    drafts, failures = run(tools, options)
    findings = [*envelopes(tools), *descriptions(tools)]
    for name, reason in failures:
        message = f"It was not fully checked, and trimming leaves it as it is: {reason}."
        findings.append(finding("unchecked", name, "/inputSchema", message, "Make the schema simpler."))
    # To find a template's places and bytes, trim as the user would with its config line.
    stamped = {
        template.phrase: run(tools, replace(options, filler=(*options.filler, template.phrase)))[0]
        for template, _ in templates_in(list(drafts.values()))
    }
    for index, subject in _subjects(tools):
        empty = list(filler(subject, drafts[index].changes if index in drafts else ()))
        findings += [*schemas(subject), *empty, *gaps(subject), *agreement(subject)]
        for phrase, without in stamped.items():
            if index in without:
                findings += _template(
                    subject, phrase, without[index].changes, {found.path for found in empty}
                )
    return findings


def _subjects(tools: Sequence[Any]) -> Iterator[tuple[int, Subject]]:
    for index, tool in enumerate(tools):
        if name_of(tool) and isinstance(tool.get("inputSchema"), dict):
            try:
                yield index, Subject(tool)
            except LimitError:  # The trimmer has met it too, and reported it.
                continue


def _template(tool: Subject, phrase: str, changes: list[Change], known: set[str]) -> Iterator[Finding]:
    line = f"rules: {{filler: [{json.dumps(phrase, ensure_ascii=False)}]}}"
    message = f"It is the list's template. If its words say nothing, this config line strips it: {line}"
    for found in filler(tool, changes):
        if found.path not in known:
            yield found._replace(check="template", message=message)
