"""Removes from MCP tool definitions what they already say. Lists in, lists and findings out."""

from .annotation import annotate
from .draft import Rule
from .engine import find_templates, trim
from .keep import keep_pattern
from .model import ABSENT, Change, Failure, Level, Options, Template, Trimmed, size
from .rules import RULES
from .words import terms

__all__ = [
    "ABSENT",
    "RULES",
    "Change",
    "Failure",
    "Level",
    "Options",
    "Rule",
    "Template",
    "Trimmed",
    "annotate",
    "find_templates",
    "keep_pattern",
    "size",
    "terms",
    "trim",
]
