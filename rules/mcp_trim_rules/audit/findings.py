"""What the audit reports, and how findings of one kind are put together."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Check(NamedTuple):
    name: str
    severity: Severity
    summary: str


CHECKS = {
    check.name: check
    for check in (
        Check("filler", "warning", "A description says nothing that the names and the schema don't."),
    )
}
"""By name, the gravest first."""


class Finding(NamedTuple):
    check: str
    severity: Severity
    tool: str
    path: str
    """JSON pointer within the tool."""
    message: str
    fix: str
    bytes: int = 0
    """What the fault adds to the list, if it adds anything."""
    parameter: str = ""
    """The parameter's name, as in `filter.status`. Empty for a finding about the whole tool."""


class Group(NamedTuple):
    """All findings of one check."""

    check: str
    severity: Severity
    summary: str
    findings: list[Finding]
    tools: int
    """How many tools they are in."""
    bytes: int


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """One group for each check that found something, the gravest first."""
    by_check: dict[str, list[Finding]] = {name: [] for name in CHECKS}
    for finding in findings:
        by_check[finding.check].append(finding)
    return [
        Group(*CHECKS[name], found, len({f.tool for f in found}), sum(f.bytes for f in found))
        for name, found in by_check.items()
        if found
    ]
