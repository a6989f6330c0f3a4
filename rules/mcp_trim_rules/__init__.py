"""Removes from MCP tool definitions what they already say. Lists in, lists and findings out."""

from mcp_trim_json import size

from .annotation import annotate
from .draft import Rule
from .engine import find_templates, trim
from .keep import keep_pattern
from .list_cache import work_on_list
from .model import ABSENT, Change, Evidence, Failure, Level, Options, Template, Trimmed
from .rules import RULES
from .schema.outline import Outline
from .schema.references import resolve
from .schema.walk import LimitError, escape, walk
from .text.sentences import sentences
from .text.word_lists.english import STOP_WORDS
from .text.words import is_cjk, split, stems, terms

__all__ = [
    "ABSENT",
    "RULES",
    "STOP_WORDS",
    "Change",
    "Evidence",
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
    "resolve",
    "sentences",
    "size",
    "split",
    "stems",
    "terms",
    "trim",
    "walk",
    "work_on_list",
]
