"""How a client has used a server at each step."""

import sqlite3
from collections.abc import Collection, Hashable, Iterable
from functools import cache
from typing import NamedTuple

from mcp_trim.ledger import lists
from mcp_trim.ledger.filter import Filter
from mcp_trim.listing.choices import holding_back


class Use(NamedTuple):
    """Sums over the sessions that were alike in `holding_back`."""

    sessions: int = 0
    calls: int = 0  # That reached the server.
    extra_requests: int = 0  # Calls that we answered.
    reply_tokens: float = 0  # Of all the text that we gave the model.

    @classmethod
    def of(cls, parts: Iterable["Use"]) -> "Use":
        return cls(*map(sum, zip(*parts, strict=True)))


def by_step(
    db: sqlite3.Connection, chosen: Filter, latest: int, called: Collection[str]
) -> dict[Hashable, Use]:
    """Of one upstream's latest sessions, by `holding_back`. One that only calls has the list before it.

    Our replies may quote a query, so only their size is kept. They are mostly a server's definitions, so
    they take as many bytes for a token as its list does.
    """
    where, values = chosen.where()
    query = f"""SELECT pages, pages != '', calls, coalesce(sum(count * (kind != 'hint')), 0), total(bytes)
                FROM sessions LEFT JOIN replies ON session = number
                WHERE number IN (SELECT number FROM sessions WHERE {where} ORDER BY number DESC LIMIT ?)
                GROUP BY number ORDER BY number"""
    rows: dict[Hashable, list[Use]] = {}
    last_lists: dict[Hashable, tuple[int, ...]] = {}
    step_of = cache(lambda list_ids: holding_back(lists.settings(db, list_ids), called))
    step: Hashable = None
    for pages, *figures in db.execute(query, [*values, latest]):
        if list_ids := tuple(map(int, pages.split())):
            last_lists[step := step_of(list_ids)] = list_ids
        rows.setdefault(step, []).append(Use(*figures))
    found = {}
    for step, parts in rows.items():
        use = Use.of(parts)
        rate = lists.bytes_per_token(db, last_lists.get(step, ())) if use.reply_tokens else 1
        found[step] = use._replace(reply_tokens=use.reply_tokens / rate)
    return found


def list_before(db: sqlite3.Connection, upstream: str, sessions: int, calls: int) -> list[int]:
    """The pages of the list that the upstream had that many sessions and calls ago. Empty if too few."""
    query = "SELECT pages, calls FROM sessions WHERE upstream = ? ORDER BY number DESC"
    for pages, its_calls in db.execute(query, [upstream]):
        sessions, calls = sessions - 1, calls - its_calls
        if pages and sessions <= 0 and calls <= 0:
            return [int(page) for page in pages.split()]
    return []
