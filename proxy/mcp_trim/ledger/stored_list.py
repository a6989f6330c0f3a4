"""One stored list with all its pages, taken apart by tool and by rule."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from mcp_trim.base.errors import label
from mcp_trim.base.limits import MB, cache_weight
from mcp_trim.clients import View
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger import lists
from mcp_trim.ledger.lists import StoredPage
from mcp_trim.ledger.reads import SessionRow
from mcp_trim.listing.choices import is_hidden, unmatched
from mcp_trim.listing.result import ServerInfo
from mcp_trim.listing.token_worker import measure
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import ABSENT, RULES, Change, Failure

SUMMARIES = {rule.name: rule.summary for rule in RULES}
SUMMARIES["brief"] = "Holds back documentation until the model asks for it."
_CACHED_BYTES = 12 * MB  # As JSON. Parsed, that takes about four times as much.


class StoredTool(NamedTuple):
    """A tool that is left out is ABSENT afterwards, and one of ours is ABSENT before."""

    key: str  # Unique in the list, and fit to show.
    name: str
    before: Any
    tokens_before: int
    after: Any  # As `strip` mode serves it.
    tokens_after: int
    served: Any  # As the client got it.
    tokens_served: int


class RuleSaving(NamedTuple):
    rule: str
    summary: str
    changes: int
    saved: int


def by_rule(changes: Sequence[Change]) -> list[RuleSaving]:
    """The greatest saving first."""
    groups = defaultdict(list)
    for change in changes:
        groups[change.rule].append(change)
    savings = [
        RuleSaving(rule, SUMMARIES.get(rule, ""), len(made), sum(change.saved for change in made))
        for rule, made in groups.items()
    ]
    return sorted(savings, key=lambda saving: -saving.saved)


def keyed_tools(arrays: Sequence[bytes]) -> Iterator[tuple[str, Any]]:
    seen: Counter[str] = Counter()
    for array in arrays:
        for tool in jsonrpc.loads(array):
            key = label(jsonrpc.member(tool, "name")) or "(no name)"
            seen[key] += 1
            yield key if seen[key] == 1 else f"{key} ({seen[key]})", tool


def counted_tools(arrays: Sequence[bytes], view: View) -> dict[str, tuple[Any, int]]:
    """Each tool with its tokens, by its key."""
    counts = (tokens for array in arrays for tokens in measure(array, view)[0])
    return {key: (tool, tokens) for (key, tool), tokens in zip(keyed_tools(arrays), counts, strict=True)}


def _change(stored: dict[str, Any]) -> Change:
    """A change from before version 2 has no evidence."""
    evidence = tuple((words, source) for words, source in stored.get("evidence", ()))
    sides = stored.get("before", ABSENT), stored.get("after", ABSENT)
    return Change(stored["rule"], stored["tool"], stored["path"], *sides, stored["saved"], evidence)


class StoredList:
    def __init__(self, key: Hashable, pages: Sequence[StoredPage], view: View) -> None:
        self.view = view
        self.key = key
        self.pages = pages
        self.originals = [page.original for page in pages]
        reports = [jsonrpc.loads(page.report) for page in pages]
        self.settings = UpstreamSettings.of(reports[-1]["settings"])  # As they were then.
        self.server = ServerInfo(*reports[0].get("server", ()))
        self.changes = [_change(change) for report in reports for change in report["changes"]]
        self.rules = by_rule(self.changes)
        self.failures = [Failure(*failure) for report in reports for failure in report["failures"]]
        matched = {entry for report in reports for entry in report["matched"]}
        self.unmatched = unmatched(self.settings, matched)
        self.bytes_before = sum(map(len, self.originals))
        self.bytes_stripped = sum(len(page.stripped) for page in pages)
        self.hidden_bytes: int = sum(report["hidden_bytes"] for report in reports)
        described_bytes: int = sum(report["described_bytes"] for report in reports)
        self.trimmed_bytes = self.bytes_before - self.bytes_stripped - self.hidden_bytes + described_bytes

    @cached_property
    def tools(self) -> dict[str, StoredTool]:
        before = counted_tools(self.originals, self.view)
        after = served = counted_tools([page.stripped for page in self.pages], self.view)
        if self.settings.mode != "strip":
            served = counted_tools([page.served for page in self.pages], self.view)
        tools = {}
        for key in before | after:
            old, new, sent = (side.get(key, (ABSENT, 0)) for side in (before, after, served))
            name = jsonrpc.member((old if key in before else new)[0], "name")
            tools[key] = StoredTool(key, name if isinstance(name, str) else "", *old, *new, *sent)
        return tools

    def fate(self, tool: StoredTool) -> str:
        if tool.before is ABSENT:
            return "added"
        if tool.after is ABSENT:
            is_reachable = self.settings.on_demand and not is_hidden(tool.name, self.settings.tools)
            return "on demand" if is_reachable else "hidden"
        return ""


def _weight(listed: StoredList) -> int:
    return cache_weight(sum(len(text) for page in listed.pages for text in page), _CACHED_BYTES, most=100)


@cached(LRUCache(_CACHED_BYTES, _weight), lambda key, view, _pages: (key, view))
def cached_list(key: Hashable, view: View, pages: Callable[[], Sequence[StoredPage]]) -> StoredList:
    """For use from one thread."""
    return StoredList((key, view), pages(), view)


def latest_list(db: sqlite3.Connection, session: SessionRow) -> StoredList:
    key = lists.digests(db, session.list_ids)
    return cached_list(key, session.view, lambda: lists.pages(db, session.list_ids))
