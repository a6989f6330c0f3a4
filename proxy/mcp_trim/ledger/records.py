"""What the interceptor reports to the ledger and to the metrics. None of it comes from a call's arguments,
a result, a header's secret or a URL."""

import os
import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from mcp_trim.listing.result import Listing

Transport = Literal["streamable-http", "sse", "stdio"]


@dataclass(eq=False)
class SessionRecord:
    upstream: str
    transport: Transport
    client: str = "unknown"
    client_version: str = ""
    revision: str = ""
    id: str = field(default_factory=lambda: os.urandom(8).hex())  # Ours: the upstream's is a credential.
    started: float = field(default_factory=time.time)


class ListRecord(NamedTuple):
    """One page of tools. The sizes are of the whole JSON-RPC message, uncompressed."""

    session: SessionRecord
    at: float
    listing: Listing
    first_page: bool
    bytes_before: int
    bytes_after: int  # As really sent, in every mode.

    @property
    def bytes_saved(self) -> int:
        return self.bytes_before - self.bytes_after if self.listing.settings.mode == "strip" else 0

    @property
    def bytes_would_save(self) -> int:
        """What `strip` would have saved, in the other two modes."""
        listing = self.listing
        return 0 if listing.settings.mode == "strip" else len(listing.original) - len(listing.stripped)


class Recorder(Protocol):
    """Called on the request path, so each method returns at once and never raises."""

    def record_list(self, record: ListRecord) -> None: ...

    def record_call(self, session: SessionRecord, tool: str) -> None: ...

    def record_failure(self, session: SessionRecord) -> None:
        """A list, or a tool in it, went through untrimmed."""
