"""One stored list with all its pages, taken apart by tool and by rule."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from mcp_trim.base.errors import label
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.lists import Page
from mcp_trim.listing.choices import entries, is_hidden
from mcp_trim.listing.result import ServerInfo
from mcp_trim.listing.token_worker import tool_tokens
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.clients import View
from mcp_trim_rules import ABSENT, RULES, Change, Failure

SUMMARIES = {rule.name: rule.summary for rule in RULES}
SUMMARIES["brief"] = "Holds back documentation until the model asks for it."


class Tool(NamedTuple):
    """`after` is what `strip` mode serves. A tool that is left out has none, and one of ours no `before`."""

    key: str  # Unique in the list, and fit to show.
    name: str
    before: Any
    after: Any
    tokens_before: int
    tokens_after: int


class RuleSaving(NamedTuple):
    rule: str
    summary: str
    changes: int
    tools: int
    saved: int


def by_rule(changes: Sequence[Change]) -> list[RuleSaving]:
    """The greatest saving first."""
    groups = defaultdict(list)
    for change in changes:
        groups[change.rule].append(change)
    savings = [
        RuleSaving(
            rule, SUMMARIES.get(rule, ""), len(made), len({c.tool for c in made}), sum(c.saved for c in made)
        )
        for rule, made in groups.items()
    ]
    return sorted(savings, key=lambda saving: -saving.saved)


def keyed_tools(arrays: Sequence[bytes], view: View) -> Iterator[tuple[str, Any, int]]:
    """Each tool's key, the tool, and its tokens."""
    seen: Counter[str] = Counter()
    for array in arrays:
        for tool, tokens in zip(jsonrpc.loads(array), tool_tokens(array, view), strict=True):
            key = label(jsonrpc.member(tool, "name")) or "(no name)"
            seen[key] += 1
            yield key if seen[key] == 1 else f"{key} ({seen[key]})", tool, tokens


def _change(stored: dict[str, Any]) -> Change:
    """A change from before version 2 has no evidence."""
    evidence = tuple((words, source) for words, source in stored.get("evidence", ()))
    sides = stored.get("before", ABSENT), stored.get("after", ABSENT)
    return Change(stored["rule"], stored["tool"], stored["path"], *sides, stored["saved"], evidence)


class StoredList:
    def __init__(self, key: Hashable, pages: Sequence[Page], view: View) -> None:
        self.view = view
        self.key = key
        self.pages = pages
        reports = [jsonrpc.loads(page.report) for page in pages]
        self.settings = UpstreamSettings.of(reports[-1]["settings"])  # As they were then.
        self.server = ServerInfo(*reports[0].get("server", ())[: len(ServerInfo._fields)])
        self.changes = [_change(change) for report in reports for change in report["changes"]]
        self.failures = [Failure(*failure) for report in reports for failure in report["failures"]]
        matched = {entry for report in reports for entry in report["matched"]}
        self.unmatched = [entry for entry in entries(self.settings) if entry not in matched]
        self.bytes_before = sum(len(page.original) for page in pages)
        self.bytes_stripped = sum(len(page.stripped) for page in pages)
        self.hidden_bytes: int = sum(report["hidden_bytes"] for report in reports)
        self.described_bytes: int = sum(report["described_bytes"] for report in reports)
        self.trimmed_bytes = (
            self.bytes_before - self.bytes_stripped - self.hidden_bytes + self.described_bytes
        )

    @cached_property
    def rules(self) -> list[RuleSaving]:
        return by_rule(self.changes)

    def _keyed(self, arrays: Sequence[bytes]) -> dict[str, tuple[Any, int]]:
        return {key: (tool, tokens) for key, tool, tokens in keyed_tools(arrays, self.view)}

    @cached_property
    def served_tools(self) -> dict[str, tuple[Any, int]]:
        """Each tool as the client got it, in any mode, with its tokens."""
        if self.settings.mode == "strip":
            return {key: (tool.after, tool.tokens_after) for key, tool in self.tools.items()}
        return self._keyed([page.served for page in self.pages])

    @cached_property
    def tools(self) -> dict[str, Tool]:
        before = self._keyed([page.original for page in self.pages])
        after = self._keyed([page.stripped for page in self.pages])
        tools = {}
        for key in before | after:
            old, old_tokens = before.get(key, (ABSENT, 0))
            new, new_tokens = after.get(key, (ABSENT, 0))
            name = jsonrpc.member(new if old is ABSENT else old, "name")
            tools[key] = Tool(key, name if isinstance(name, str) else "", old, new, old_tokens, new_tokens)
        return tools

    def fate(self, tool: Tool) -> str:
        if tool.before is ABSENT:
            return "added"
        if tool.after is ABSENT:
            return "hidden" if is_hidden(tool.name, self.settings.tools) else "on demand"
        return ""
