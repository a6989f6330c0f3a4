"""Finds what a server's author should mend in a tool list. Lists in, findings out."""

from collections.abc import Sequence
from typing import Any

from .. import Options, trim
from .findings import CHECKS, SEVERITIES, Check, Finding, Group, Severity, grouped

__all__ = ["CHECKS", "SEVERITIES", "Check", "Finding", "Group", "Severity", "audit", "grouped"]


def audit(tools: Sequence[Any], options: Options = Options()) -> list[Finding]:
    fix = "Delete it, or say what the name doesn't: meaning, format, unit or range."
    return [
        Finding("filler", "warning", c.tool, c.path, f"{c.before!r} says nothing new.", fix, c.saved)
        for c in trim(tools, options).changes
        if c.rule == "filler"
    ]
