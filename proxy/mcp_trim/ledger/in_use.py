"""Which servers each client uses now, so that one which was renamed or removed no longer counts."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from mcp_trim.clients import Client
from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.filter import ALL, Filter
from mcp_trim.ledger.reads import SessionRow

CLIENTS = 12  # Clients name themselves, so there may be any number. The most recent count.
_IDLE_SECONDS = 7 * 86400
_STARTING_SECONDS = 60


class ClientUse(NamedTuple):
    client: Client
    # Each server's latest session with a list. The costliest first.
    servers: list[tuple[SessionRow, lists.Cost]]

    @property
    def cost(self) -> lists.Cost:
        return lists.Cost.of(cost for _, cost in self.servers)

    @property
    def last_seen(self) -> float:
        return max(session.last_seen for session, _ in self.servers)


def _went_on_without(db: sqlite3.Connection, wrapped: SessionRow, other: SessionRow) -> bool:
    """A client starts all its servers together. So one that has ended is gone if a server that ran beside it
    has been started again, or if its very list has turned up under a new name."""
    if other.started <= wrapped.alive:
        return False
    query = (
        "SELECT 1 FROM sessions WHERE client = ? AND upstream = ? AND listed BETWEEN ? AND ? AND alive >= ?"
    )
    earlier = [other.client, other.upstream, wrapped.started - _STARTING_SECONDS, wrapped.alive]
    if db.execute(query, [*earlier, wrapped.started]).fetchone():
        return True
    is_new = not db.execute(query, [other.client, other.upstream, 0, wrapped.alive, 0]).fetchone()
    return is_new and len({lists.digests(db, each.list_ids, "original") for each in (other, wrapped)}) == 1


def by_client(
    db: sqlite3.Connection, is_served: Callable[[SessionRow], bool], chosen: Filter = ALL
) -> list[ClientUse]:
    """The client that listed last comes first. `is_served` is asked about sessions that came over HTTP."""
    latest: defaultdict[str, dict[str, SessionRow]] = defaultdict(dict)
    for session in reads.last_listings(db, chosen):
        has_ended = session.transport == "stdio" and not session.running  # Another window may still run it.
        current = (has_ended and reads.running(db, session)) or session
        latest[session.known_client.name].setdefault(session.upstream, current)

    def in_use(session: SessionRow, same_client: Collection[SessionRow]) -> bool:
        if max(session.last_seen, session.alive) < max(s.last_seen for s in same_client) - _IDLE_SECONDS:
            return False
        if session.transport != "stdio":
            return is_served(session)
        return session.running or not any(_went_on_without(db, session, other) for other in same_client)

    clients = []
    for sessions in list(latest.values())[:CLIENTS]:
        client = next(iter(sessions.values())).known_client  # In the version that listed last.
        if used := lists.with_costs(db, (s for s in sessions.values() if in_use(s, sessions.values()))):
            clients.append(ClientUse(client, sorted(used, key=lambda pair: -pair[1].tokens_before)))
    return clients
