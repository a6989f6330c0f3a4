"""Which tools the settings `tools:` and `describe:` name."""

import fnmatch
import re
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mcp_trim.config.settings import ToolChoices, UpstreamSettings, Written

_GLOB = re.compile(r"[*?[]")
_PREPARED_LISTS = 64
# By a tuple's id, since hashing it would take as long as searching it. Holding the tuple reserves that id.
_prepared: dict[int, tuple[Sequence[str], frozenset[str], list[str]]] = {}


class Writing(NamedTuple):
    tool: str
    parameter: str | None  # None for the tool's own description.
    text: str
    pointer: str = ""  # Within the tool, to where the text went.

    @property
    def entry(self) -> str:
        """As the config names it."""
        return f"describe.{self.tool}" + ("" if self.parameter is None else f".parameters.{self.parameter}")


def writings_for(tool: str, written: Written) -> list[Writing]:
    texts = [(None, written.description), *written.parameters.items()]
    return [Writing(tool, name, text.strip()) for name, text in texts if text and text.strip()]


def writings(describe: Mapping[str, Written]) -> Iterator[Writing]:
    """All but the blanks."""
    for tool, written in describe.items():
        yield from writings_for(tool, written)


def matches(name: object, patterns: Sequence[str]) -> bool:
    """Plain names are looked up, so thousands of them cost no more than one."""
    if not (patterns and isinstance(name, str)):
        return False
    if (known := _prepared.get(id(patterns))) is None:
        known = patterns, frozenset(patterns), list(filter(_GLOB.search, patterns))
        if len(_prepared) >= _PREPARED_LISTS:
            _prepared.clear()
        if isinstance(patterns, tuple):
            _prepared[id(patterns)] = known
    return name in known[1] or any(fnmatch.fnmatchcase(name, each) for each in known[2])


def matching_entries(names: Iterable[object], choices: ToolChoices) -> list[str]:
    """Those of `name_patterns` that match one of these names."""
    known = {name for name in names if isinstance(name, str)}
    return [
        entry
        for entry, pattern in name_patterns(choices).items()
        if pattern in known or (_GLOB.search(pattern) and any(fnmatch.fnmatchcase(n, pattern) for n in known))
    ]


def is_hidden(name: object, choices: ToolChoices) -> bool:
    only_lists = filter(None, (choices.only, getattr(choices, "client_only", ())))
    return matches(name, choices.hide) or not all(matches(name, only) for only in only_lists)


def holding_back(settings: UpstreamSettings, called: Iterable[str]) -> Hashable:
    """Equal for two settings under which a model that calls these tools must ask for the same definitions."""
    spared = (name for name in called if matches(name, settings.tools.pin) or is_hidden(name, settings.tools))
    return settings.serves_brief, settings.serves_on_demand, frozenset(spared)


def name_patterns(choices: ToolChoices) -> dict[str, str]:
    only = choices.only + getattr(choices, "client_only", ())
    return {
        f"tools.{key}: {pattern}": pattern
        for key, patterns in (("only", only), ("hide", choices.hide), ("pin", choices.pin))
        for pattern in patterns
    }


def entries(settings: UpstreamSettings) -> list[str]:
    """The config entries that should each name some tool or parameter."""
    return [*name_patterns(settings.tools), *(writing.entry for writing in writings(settings.describe))]


def unmatched(settings: UpstreamSettings, matched: Container[str]) -> list[str]:
    return [entry for entry in entries(settings) if entry not in matched]
