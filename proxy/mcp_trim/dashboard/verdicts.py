"""Whether the list that a client has pays, by how the client has used it."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.filter import Filter
from mcp_trim.ledger.reads import SessionRow
from mcp_trim.ledger.use import Use, by_step
from mcp_trim.listing.choices import holding_back
from mcp_trim.plan.conversation import Conversation

_LATEST_SESSIONS = 50


class Verdict(NamedTuple):
    saved: int  # Tokens in one conversation, by the shorter list.
    price: int  # Of its extra requests and details.
    extra_requests: float
    pays: bool  # In a long conversation too.
    use: Use  # What all that rests on.

    @property
    def net(self) -> int:
        return self.saved - self.price

    @classmethod
    def of(cls, parts: Iterable["Verdict"]) -> "Verdict":
        saved, price, extra_requests, pays, uses = zip(*parts, strict=True)
        return cls(sum(saved), sum(price), sum(extra_requests), all(pays), Use.of(uses))


def verdict(
    db: sqlite3.Connection,
    of: SessionRow,
    cost: lists.Cost,
    all_lists: int,
    assumed: Conversation,
    session: str = "",
) -> Verdict:
    """From the client's latest sessions that held back what this session's list does, or from one of them."""
    use = Use()
    # At the other steps, a call that we answer would have failed anyway.
    if of.mode != "observe" and (of.on_demand or of.level == "brief"):
        called = reads.calls(db, of.upstream, of.client)
        uses = by_step(db, Filter(of.upstream, of.client, session=session), _LATEST_SESSIONS, called)
        use = uses.get(holding_back(lists.settings(db, of.list_ids), called), use)
    saved, extras = (cost.tokens_before - cost.tokens_after) * assumed.requests, assumed.recorded(use)
    long = Conversation.long(of.known_client, assumed.requests)
    price, long_price = assumed.price(extras, all_lists), long.price(extras, all_lists)
    return Verdict(saved, price, extras.requests, saved >= max(price, long_price), use)
