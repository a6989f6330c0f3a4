"""What a check found, and how it is printed."""

import json
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import click

from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import counted

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}
_SUBJECT_WIDTH = 24

Grade = Literal["ok", "note", "fault"]  # Only a fault makes `doctor` fail.


class Diagnosis(NamedTuple):
    verdict: Grade
    subject: str
    text: str  # For a fault: its cause, and then its fix.


Diagnoses = Mapping[str, Sequence[Diagnosis]]  # By heading.


def faults(report: Diagnoses) -> int:
    return sum(finding.verdict == "fault" for findings in report.values() for finding in findings)


def as_text(report: Diagnoses) -> str:
    lines = []
    for heading, findings in report.items():
        lines.append(click.style(printable(heading), bold=True))
        width = min(_SUBJECT_WIDTH, max((len(finding.subject) for finding in findings), default=0))
        for verdict, subject, text in findings:
            mark = click.style(f"{verdict:5}", fg=_COLOURS[verdict])
            lines.append(f"  {mark}  " + printable(f"{subject:{width}}  {' '.join(text.splitlines())}"))
        lines.append("")
    found = faults(report)
    return "\n".join([*lines, f"{counted(found, 'fault')} found." if found else "No fault found."])


def as_json(report: Diagnoses) -> str:
    rows = [{"section": heading, **finding._asdict()} for heading in report for finding in report[heading]]
    return json.dumps({"faults": faults(report), "findings": rows}, indent=2)
