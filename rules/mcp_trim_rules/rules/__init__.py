"""The rules, one to a module, in the order in which they run."""

from importlib import import_module

from ..draft import Rule

# Keywords go first, since their saving pays for moving a docstring. The tool's description is final before
# filler is judged against it. Structure goes last, when the keywords that would stand in its way are gone.
_MODULES = (
    "unused_definitions",
    "null_defaults",
    "no_ops",
    "huge_bounds",
    "format_patterns",
    "dialect",
    "titles",
    "indentation",
    "markup",
    "boilerplate",
    "docstring",
    "schema_echo",
    "filler",
    "filler_openings",
    "said_twice",
    "constant_unions",
    "single_use_definitions",
    "wrappers",
    "null_branches",
    "templates",
    "replies",
    "repeated_parameters",
    "repeated_passages",
)
RULES: tuple[Rule, ...] = tuple(import_module(f".{module}", __name__).RULE for module in _MODULES)
