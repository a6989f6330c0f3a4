"""What the pipeline remembers about one client's conversation with one server."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing.result import Listing, ServerInfo
from mcp_trim.pipeline.tool_list import Pages, ToolList
from mcp_trim.pipeline.watches import ListRequest, Watches
from mcp_trim.protocol.jsonrpc import Message


@dataclass(eq=False)
class Session:
    record: SessionRecord
    anonymous: bool = False  # It has no id or connection of its own, so several callers may share it.
    settings: UpstreamSettings = field(init=False)  # The current ones, for this client.
    server: ServerInfo = field(default_factory=ServerInfo)
    listed: ToolList | None = None  # That of the caller who was last given a page.
    got_untrimmed: bool = False  # A page of that list passed as it was.
    steps: list[Any] = field(default_factory=list)  # Those that are on, as `StepRunner.on` last found.
    steps_are_for: UpstreamSettings | None = None
    # Its model may hold these steps' names, so they stay on whatever the settings now say.
    kept_steps: frozenset[Any] = frozenset()
    taken: set[str] = field(default_factory=set)  # Names of ours that turned up on a later page.
    watches: Watches = field(default_factory=Watches)
    bytes_saved: int = 0
    last_seen: float = field(default_factory=time.perf_counter)
    _lists: dict[bytes, ToolList] = field(default_factory=dict)  # By caller.

    @property
    def listed_with(self) -> UpstreamSettings:
        return self.listed.settings if self.listed else self.settings

    @property
    def hides_tools(self) -> bool:
        return self.settings.hides_tools

    def tool_list(self, caller: bytes, *, shared: bool = True) -> ToolList:
        """In a session that isn't `shared`, a new caller is the same client with other credentials."""
        if (tools := self._lists.get(caller)) is None:
            given = replace(self.listed.given, settings=None) if self.listed and not shared else Pages()
            tools = self._lists[caller] = ToolList(self.listed_with, given)
            if len(self._lists) > limits.CALLERS:
                self._lists.pop(next(iter(self._lists)), None)
        return tools

    def add_page(self, listing: Listing, request: ListRequest, result: Message) -> Pages:
        """The client is about to get this page."""
        details_tool = self.listed.given.details_tool if self.listed and not request.first_page else ""
        tools = self.listed = self.tool_list(request.caller)
        if request.first_page or tools.given.settings is None:  # Its credentials may change between pages.
            tools.start_again(
                self.settings, Pages(self.settings, request.first_page, details_tool=details_tool)
            )
            self.got_untrimmed &= not request.first_page
        given = tools.given
        given.add(listing, result)
        if given.details_tool in listing.definitions and tools.settings.serves_brief:
            self.taken.add(given.details_tool)
        return given

    def forget_lists(self) -> None:
        self.listed = None
        self._lists.clear()
