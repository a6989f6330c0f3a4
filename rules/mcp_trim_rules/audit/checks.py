"""Runs every check over a list."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .. import Change, Options, find_templates, trim
from ..schema import LimitError
from .agreement import agreement
from .descriptions import descriptions
from .findings import Finding, finding, quoted
from .parameters import filler, gaps
from .shapes import envelopes, name_of, schemas
from .subject import Subject


def audit(tools: Sequence[Any], options: Options = Options()) -> list[Finding]:
    """Filler is what level `safe` takes for it, whichever level `options` names."""
    options = replace(options, level="safe")
    findings = [*envelopes(tools), *descriptions(tools), *_templates(tools, options)]
    changes: dict[str, list[Change]] = defaultdict(list)
    for change in trim(tools, options).changes:
        changes[change.tool].append(change)
    repeated = {found.tool for found in findings if found.check == "duplicate-name"}
    for tool in tools:
        if not (name := name_of(tool)) or not isinstance(tool.get("inputSchema"), dict):
            continue
        try:
            subject = Subject(tool)
        except LimitError as error:
            message = f"The schema was not checked: {error}."
            findings.append(finding("unchecked", name, "/inputSchema", message, "Flatten the schema."))
            continue
        # A change knows its tool only by name.
        own = trim([tool], options).changes if name in repeated else changes[name]
        findings += [*schemas(subject), *filler(subject, own), *gaps(subject), *agreement(subject)]
    return findings


def _templates(tools: Sequence[Any], options: Options) -> Iterator[Finding]:
    for template in find_templates(tools, options):
        message = f"{quoted(template.phrase)} describes {template.count:,} parameters."
        line = f"rules: {{filler: [{json.dumps(template.phrase, ensure_ascii=False)}]}}"
        fix = f"If its words say nothing, replace it in the server, or strip it with this config line: {line}"
        yield finding("template", "", "", message, fix)._replace(bytes=template.bytes)
