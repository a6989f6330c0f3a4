"""The one cost model: what a whole conversation reads. The planner, the dashboard and the replay share it."""

from typing import NamedTuple

from mcp_trim.clients import Client
from mcp_trim.ledger.use import Use

# These two are the means of the real tasks that bench/replay.py replays.
REQUESTS = 7  # One for each call, and one for the answer.
TOOLS_USED = 2.8
SMALL_MODEL_TOKENS = 16_000  # Half of a context of 32k. Lists past this leave such a model too little room.
_TYPICAL_OWN_TOKENS = 6_300  # The median of the clients that were measured.
_HISTORY_TOKENS = 7_500  # Of messages and tools' results in a long conversation. We can't see those.
_CALL_TOKENS = 80  # Of a call and a short result, as real clients wrap them.


class Extras(NamedTuple):
    """What holding definitions back adds to a conversation."""

    requests: float = 0
    tokens: float = 0  # Of details, searches and refusals.


class Conversation(NamedTuple):
    other_tokens: int  # What each request holds besides the servers' tools.
    requests: int = REQUESTS  # That it would take without mcp-trim.

    @classmethod
    def new(cls, client: Client, requests: int = REQUESTS) -> "Conversation":
        """It starts with the client's own prompt and tools alone. The figures that we show go by this."""
        return cls(client.own_tokens or _TYPICAL_OWN_TOKENS, requests)

    @classmethod
    def long(cls, client: Client, requests: int = REQUESTS) -> "Conversation":
        """An extra request is dearer there than in a new one, so choices go by this."""
        return cls(cls.new(client).other_tokens + _HISTORY_TOKENS, requests)

    def number_in(self, sessions: int, calls: int) -> float:
        """How many there were in these sessions. A client may keep one session for days."""
        return max(sessions, calls / max(self.requests - 1, 1)) if sessions else 0

    def recorded(self, use: Use) -> Extras:
        count = self.number_in(use.sessions, use.calls) or 1
        return Extras(use.extra_requests / count, use.reply_tokens / count)

    def price(self, extras: Extras, all_lists: int) -> int:
        """An extra request reads a whole context, halfway through. Its reply then stays for the rest.

        `all_lists` is the tokens of all the client's servers, as it gets them.
        """
        context = self.other_tokens + all_lists + _CALL_TOKENS * (self.requests - 1) / 2
        staying = extras.tokens + extras.requests * _CALL_TOKENS
        return round(extras.requests * context + staying * (self.requests + extras.requests + 1) / 2)

    def net_saving(self, saved_on_each: int, extras: Extras, all_lists: int) -> int:
        return saved_on_each * self.requests - self.price(extras, all_lists)
