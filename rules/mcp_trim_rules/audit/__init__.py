"""Finds what a server's author should mend in a tool list. Lists in, findings out."""

from .checks import audit
from .findings import CHECKS, SEVERITIES, Check, Finding, Group, Severity, finding, grouped

__all__ = ["CHECKS", "SEVERITIES", "Check", "Finding", "Group", "Severity", "audit", "finding", "grouped"]
