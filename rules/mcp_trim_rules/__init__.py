"""Removes from MCP tool definitions what they already say. Lists in, lists and findings out."""

from .engine import RULES, Rule, annotate, find_templates, trim
from .keep import keep_pattern
from .model import ABSENT, Change, Failure, Level, Options, Template, Trimmed, size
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
