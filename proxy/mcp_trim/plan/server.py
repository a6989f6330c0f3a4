"""One server as the planner sees it."""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from mcp_trim.clients import DEFAULT_VIEW, Client, View
from mcp_trim.ledger.use import Use
from mcp_trim.listing.result import ServerInfo
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Keys

ANY_CLIENT = Client("", "the client")  # It gets what every client is sure to hand its model.


@dataclass(frozen=True, eq=False)
class Server:
    name: str  # In the config. Empty for one on `serve`'s command line, which gets the top level's settings.
    pages: tuple[bytes, ...] = ()  # Its arrays of tools, as it sent them.
    title: str = ""  # As the user knows it.
    calls: Mapping[str, int] = field(default_factory=dict)  # By tool, over the client's sessions.
    sessions: int = 0
    uses: Mapping[Hashable, Use] = field(default_factory=dict)  # By `choices.holding_back`.
    called_by_any: frozenset[str] = frozenset()  # Another client may get other tools from it.
    never_called: frozenset[str] = frozenset()  # By any client, though they were listed for long enough.
    flags: Mapping[str, str] = field(default_factory=dict)  # The --mode and --level that it runs under.
    info: ServerInfo = field(default_factory=ServerInfo)
    view: View = DEFAULT_VIEW  # What the client hands its model of these tools.
    first_page_only: bool = False  # Whether the client stops there.
    approved: frozenset[str] = frozenset()  # The tools that the client runs unasked, by their names.
    banned: frozenset[str] = frozenset()
    # The tools whose rules `on_demand` might get round. One whose rule we don't understand has the reason.
    restricted: Mapping[str, str] = field(default_factory=dict)
    bans_call_tool: bool = False  # As a list of allowed tools does.
    shared: bool = False  # Whether another client uses it under the same name.
    installed: bool = True  # Whether the client reaches it through us now.
    installable: bool = True

    @cached_property
    def tools(self) -> dict[str, Any]:
        """By name."""
        tools = (tool for page in self.pages for tool in jsonrpc.loads(page))
        return {name: tool for tool in tools if isinstance(name := jsonrpc.member(tool, "name"), str)}

    @cached_property
    def digest(self) -> bytes:
        """Of all that its cost depends on, but for the settings."""
        others = repr((self.info, self.view, self.first_page_only, sorted(self.banned))).encode()
        return hashlib.sha256(b"\0".join([*self.pages, others])).digest()

    def keys(self, *keys: str) -> Keys:
        """Where one of its settings stands in the config."""
        return ("upstreams", self.name, *keys) if self.name else keys
