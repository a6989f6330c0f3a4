"""What goes into the rules and what comes out."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, NamedTuple

Level = Literal["safe", "compact"]
Evidence = tuple[tuple[str, str], ...]
"""Each run of removed words with its source: `(("The", "grammar"), ("ID", "the name"))`."""


class _Absent(Enum):
    ABSENT = "ABSENT"

    def __repr__(self) -> str:
        return "ABSENT"


ABSENT = _Absent.ABSENT
"""Stands in a `Change` where the key did not exist, or no longer does."""


@dataclass(frozen=True)
class Options:
    """The user's choices. Hashable, so that it can be part of a cache key."""

    level: Level = "safe"
    skip: tuple[str, ...] = ()
    """Names of rules that don't run."""
    keep: tuple[str, ...] = ()
    """What no rule touches: globs of the form `TOOL` or `TOOL/PARAMETER`."""
    filler: tuple[str, ...] = ()
    """More descriptions that say nothing. `{name}` stands for the parameter's name."""


class Change(NamedTuple):
    """One edit. A tool's `saved` figures add up to the difference in its `size`."""

    rule: str
    tool: str
    path: str
    """JSON pointer within the original tool."""
    before: Any
    after: Any
    saved: int
    """Bytes of compact JSON; negative where text moved in."""
    evidence: Evidence = ()
    """Where the tool still says what was removed. Empty for a change of structure or layout."""


class Failure(NamedTuple):
    """A tool that passed unchanged because it is past a limit, or because a rule raised."""

    tool: str
    reason: str


class Trimmed(NamedTuple):
    """The new list. It shares what didn't change with the input, so copy before you edit it."""

    tools: list[Any]
    changes: list[Change]
    failures: list[Failure]


class Template(NamedTuple):
    """A phrase that a generator stamped on a list, such as `{name} w groszach`."""

    phrase: str
    count: int  # type: ignore[assignment]  # Hides tuple.count, which nobody needs here.
    bytes: int
