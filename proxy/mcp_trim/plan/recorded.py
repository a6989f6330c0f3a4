"""What the ledger knows of a server: its latest list, and how it has been used."""

import json
import sqlite3
from dataclasses import replace
from pathlib import Path

from mcp_trim.clients import Client
from mcp_trim.config.file import Config
from mcp_trim.ledger import in_use, lists, reads, use
from mcp_trim.ledger.filter import Filter
from mcp_trim.ledger.stored_list import keyed_tools
from mcp_trim.listing.result import ServerInfo
from mcp_trim.plan.server import Server

# Before this much use, a tool that was never called may only be waiting for its turn.
_ENOUGH_SESSIONS, _ENOUGH_CALLS = 5, 50
_LATEST_SESSIONS = 200


def with_use(db: sqlite3.Connection, server: Server, client: str) -> Server:
    """By this client or, if it has had no session, by the others."""
    chosen = Filter(server.name or server.title, client)
    if not (sessions := reads.count(db, chosen)) and client:
        return with_use(db, server, "")
    calls = reads.calls(db, chosen.upstream, client)
    uses = use.by_step(db, chosen, _LATEST_SESSIONS, calls)
    return replace(server, calls=calls, sessions=sessions, uses=uses)


def never_called(db: sqlite3.Connection, upstream: str) -> frozenset[str]:
    earlier = lists.pages(db, use.list_before(db, upstream, _ENOUGH_SESSIONS, _ENOUGH_CALLS))
    names = frozenset(name for name, _ in keyed_tools([page.original for page in earlier]))
    return names.difference(reads.calls(db, upstream))


def recorded_server(db: sqlite3.Connection, session: reads.SessionRow) -> Server:
    """With the list that this session got, under the flags that it ran with."""
    stored = lists.pages(db, session.list_ids)
    pages = tuple(page.original for page in stored)
    info = ServerInfo(*json.loads(stored[0].report).get("server", ())) if stored else ServerInfo()
    name, flags = "" if session.unnamed else session.upstream, json.loads(session.flags)
    return Server(name, pages, session.upstream, flags=flags, info=info, view=session.view)


def sessions_in_use(db: sqlite3.Connection, config: Config) -> list[tuple[Client, reads.SessionRow]]:
    """For each client, the latest session with each server that it still uses under this config."""

    def is_served(session: reads.SessionRow) -> bool:
        return session.unnamed or config.upstream(session.upstream).served

    return [
        (use.client, session)
        for use in in_use.by_client(db, is_served)
        for session, _ in use.servers
        if not session.config or Path(session.config).resolve() == config.path.resolve()
    ]
