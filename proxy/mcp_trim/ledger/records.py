"""What the pipeline reports to the ledger and to the metrics. None of it comes from a call's arguments,
a result, a header's secret or a URL."""

import os
import time
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol

from mcp_trim.listing.result import Listing

Transport = Literal["streamable-http", "sse", "stdio"]
# A hint is added to a server's own failure. The others are calls that we answer, and so take a request.
ReplyKind = Literal["details", "search", "refusal", "hint"]
HealthCheck = Literal["connection", "greeting", "list"]  # A failure of one explains those after it.
SESSION_LOST = "It answers, but no longer knows this session, as after a restart. Reconnect the client."
UNKNOWN_CLIENT = "unknown"
ALIVE_SECONDS = 300  # How often a `wrap` says that it still runs.


@dataclass(eq=False)
class SessionRecord:
    upstream: str
    transport: Transport
    client: str = UNKNOWN_CLIENT
    client_version: str = ""
    revision: str = ""
    id: str = field(default_factory=lambda: os.urandom(8).hex())  # Ours: the upstream's is a credential.
    started: float = field(default_factory=time.time)
    caller: str = ""  # A digest by which `serve` knows this client again after a restart.
    unnamed: bool = False  # The upstream was given on `serve`'s command line, so no config names it.
    is_guessed: bool = False  # The client hasn't named itself yet, so `client` is from its User-Agent.

    def followed_by(self, transport: Transport) -> "SessionRecord":
        """A new session of the same client."""
        return replace(self, transport=transport, id=os.urandom(8).hex(), started=time.time())


class ListRecord(NamedTuple):
    """One page of tools. The sizes are of the whole JSON-RPC message, uncompressed."""

    session: SessionRecord
    at: float
    listing: Listing
    first_page: bool
    bytes_before: int
    bytes_after: int  # As really sent, in every mode.
    last_page: bool = True

    @property
    def bytes_saved(self) -> int:
        return saved(self.listing.settings.mode, self.bytes_before, self.bytes_after)

    @property
    def bytes_would_save(self) -> int:
        """What `strip` would save on top of that."""
        listing = self.listing
        if listing.settings.mode == "strip":
            return 0
        return len(listing.original) - len(listing.stripped) - self.bytes_saved


def saved(mode: str, before: int, after: int) -> int:
    """The notes that `annotate` adds are no negative saving, but the tools that it hides are a real one."""
    return before - after if mode == "strip" else max(before - after, 0)


class Recorder(Protocol):
    """Called on the request path, so each method returns at once and never raises."""

    def record_list(self, record: ListRecord) -> None: ...

    def record_call(self, session: SessionRecord, tool: str) -> None: ...

    def record_failure(self, session: SessionRecord) -> None:
        """A list, or a tool in it, went through untrimmed."""

    def record_reply(self, session: SessionRecord, kind: ReplyKind, size: int) -> None:
        """We gave the model this many bytes of text."""

    def record_state(self, session: SessionRecord, check: HealthCheck, problem: str) -> None:
        """The server passed, or `problem` says why it didn't, in our words and never the server's."""
