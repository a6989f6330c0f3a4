"""Removes from MCP tool definitions what they already say. Lists in, lists and findings out."""

from .annotation import annotate
from .draft import Rule
from .engine import find_templates, trim
from .keep import keep_pattern
from .model import ABSENT, Change, Failure, Level, Options, Template, Trimmed, size
from .rules import RULES
from .schema.outline import Outline
from .schema.walk import LimitError, escape, walk
from .text.words import is_cjk, split, stem, terms

__all__ = [
    "ABSENT",
    "RULES",
    "Change",
    "Failure",
    "Level",
    "LimitError",
    "Options",
    "Outline",
    "Rule",
    "Template",
    "Trimmed",
    "annotate",
    "escape",
    "find_templates",
    "is_cjk",
    "keep_pattern",
    "size",
    "split",
    "stem",
    "terms",
    "trim",
    "walk",
]
