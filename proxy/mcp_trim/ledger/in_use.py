"""Which servers each client uses now, so that one which was renamed or removed no longer counts."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.filter import ALL, Filter
from mcp_trim.ledger.reads import Session
from mcp_trim.protocol.clients import KnownClient, client_called

CLIENTS = 12  # Clients name themselves, so there may be any number. The most recent count.
_IDLE_SECONDS = 7 * 86400
_STARTING_SECONDS = 60


class Use(NamedTuple):
    session: Session  # The one in which the client last got this server's list.
    cost: lists.Cost


class ClientUse(NamedTuple):
    client: KnownClient
    servers: list[Use]  # The costliest first.

    @property
    def cost(self) -> lists.Cost:
        return lists.Cost.of([server.cost for server in self.servers])

    @property
    def last_seen(self) -> float:
        return max(server.session.last_seen for server in self.servers)


def _went_on_without(db: sqlite3.Connection, wrapped: Session, other: Session) -> bool:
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
    return is_new and lists.originals(db, other.list_ids) == lists.originals(db, wrapped.list_ids)


def by_client(
    db: sqlite3.Connection, is_served: Callable[[Session], bool], chosen: Filter = ALL
) -> list[ClientUse]:
    """The client that listed last comes first. `is_served` is asked about sessions that came over HTTP."""
    numbers: defaultdict[KnownClient, dict[str, int]] = defaultdict(dict)
    for name, upstream, number in reads.last_listings(db, chosen):
        numbers[client_called(name)].setdefault(upstream, number)

    def in_use(session: Session, all_its: list[Session]) -> bool:
        if max(session.last_seen, session.alive) < max(s.last_seen for s in all_its) - _IDLE_SECONDS:
            return False
        if session.transport != "stdio":
            return is_served(session)
        return session.running or not any(_went_on_without(db, session, other) for other in all_its)

    clients = []
    for client, by_upstream in list(numbers.items())[:CLIENTS]:
        latest = reads.numbered(db, by_upstream.values())
        if used := [session for session in latest if in_use(session, latest)]:
            servers = sorted(map(Use, used, lists.costs(db, used)), key=lambda use: -use.cost.tokens_before)
            clients.append(ClientUse(client, servers))
    return clients
