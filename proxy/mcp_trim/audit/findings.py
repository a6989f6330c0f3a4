"""The findings for a list under one upstream's settings, and which of them an earlier report lacks."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from mcp_trim.base.errors import UserError, printable
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.describe import described
from mcp_trim_rules.audit import Finding, audit

Baseline = Counter[tuple[str, ...]]
_ABOUT_A_NAME = ("unknown-parameter", "unknown-required")


def findings_for(tools: list[Any], settings: UpstreamSettings) -> list[Finding]:
    """With `describe:` in place, so what a person wrote is no longer missed. Nor is it ever filler."""
    written, placed = described(tools, settings.describe)
    written_places = {(writing.tool, writing.pointer) for writing in placed}
    return [f for f in audit(written, settings.options) if (f.tool, f.path) not in written_places]


def _identity(check: str, tool: str, path: str, message: str) -> tuple[str, ...]:
    """A finding is known by its place. Only the message, though, has a name that the schema lacks."""
    return (
        (check, tool, path.rstrip("0123456789"), message) if check in _ABOUT_A_NAME else (check, tool, path)
    )


def read_baseline(file: Path) -> Baseline:
    try:
        findings = json.loads(file.read_bytes())["findings"]
        return Counter(_identity(f["check"], f["tool"], f["path"], f["message"]) for f in findings)
    except OSError as error:
        cause = f"can't be read: {error.strerror}"
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        cause = "is not a report of `audit --format json`"
    fix = "To make one, run the audit with --format json and no --baseline, and save what it prints."
    raise UserError(printable(f"The baseline {file} {cause}. {fix}"))


def new_findings(findings: list[Finding], baseline: Baseline) -> list[Finding]:
    left, new = baseline.copy(), []
    for found in findings:
        identity = _identity(found.check, found.tool, found.path, found.message)
        left[identity] -= 1
        if left[identity] < 0:
            new.append(found)
    return new
