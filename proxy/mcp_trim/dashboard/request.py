"""What every page starts from."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from mcp_trim.base.errors import UserError
from mcp_trim.dashboard.background import Background
from mcp_trim.install.records import switched_off
from mcp_trim.ledger import in_use, reads
from mcp_trim.ledger.filter import ALL, Filter
from mcp_trim.serve.status import Status

Content = dict[str, Any]
_Value = TypeVar("_Value")
_SETTINGS_SECONDS = 5


class NotFoundError(UserError):
    pass


class Paging(NamedTuple):
    number: int
    last: int
    total: int
    offset: int


def whole_number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


class PageRequest(NamedTuple):
    db: sqlite3.Connection
    query: Mapping[str, str]
    status: Status
    background: Background

    def paging(self, total: int, rows: int) -> Paging:
        last = max(1, -(-total // rows))
        number = min(whole_number(self.query.get("page", "")) or 1, last)
        return Paging(number, last, total, (number - 1) * rows)

    def session(self, key: str) -> reads.SessionRow:
        if found := reads.session(self.db, self.query.get(key, "")):
            return found
        raise NotFoundError("The ledger has no such session. It may have expired.")

    def source(self, upstream: str) -> reads.SessionRow | None:
        """The session whose list is shown: the one asked for, or else the chosen client's latest."""
        if self.query.get("session"):
            return self.session("session")
        return reads.latest(self.db, upstream, self.query.get("client", "")) if upstream else None

    def clients(self, chosen: Filter = ALL) -> list[in_use.ClientUse]:
        status = self.status
        off = self.from_settings_files("off", lambda: switched_off(status.config.state)) or {}

        def is_served(session: reads.SessionRow) -> bool:
            name = session.upstream
            return name in status.served and session.last_seen > off.get((session.known_client.name, name), 0)

        return in_use.by_client(self.db, is_served, chosen)

    def from_settings_files(self, key: str, read: Callable[[], _Value]) -> _Value | None:
        """Reads the clients' files only every few seconds."""
        return self.background.outcome(key, 0, read, time.time() // _SETTINGS_SECONDS).value
