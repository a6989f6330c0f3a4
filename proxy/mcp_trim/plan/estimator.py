"""Estimates what a conversation would read with each list that one server could give one client."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mcp_trim.clients import Client
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.use import Use
from mcp_trim.listing.choices import holding_back, is_hidden, matches
from mcp_trim.plan import costs
from mcp_trim.plan.conversation import REQUESTS, TOOLS_USED, Conversation, Extras
from mcp_trim.plan.costs import Listed, Size
from mcp_trim.plan.server import Server

_GUESS_WEIGHT = 5  # A guess counts as this many recorded conversations, so a few odd ones change little.
_LEAST_GAIN = 100 * REQUESTS  # Less isn't worth a change, or one more tool to approve.
_DOUBT = 0.25  # Of the difference in extras, which is an estimate.
_REGULAR_CALLS = 3


def _blend(recorded: float, conversations: float, guess: float) -> float:
    """The mean for a conversation, from the total recorded in these conversations and from a guess."""
    return (recorded + guess * _GUESS_WEIGHT) / (conversations + _GUESS_WEIGHT)


class Estimator(NamedTuple):
    server: Server
    client: Client
    config: Config
    others: Size = Size()  # About what the client's other servers add to a request.

    def settings(self, edits: Iterable[Edit] = ()) -> UpstreamSettings:
        """With these edits on top of the config, and under the server's flags."""
        edited = self.config.with_edits(edits, **self.server.flags)
        return edited.upstream(self.server.name, self.client if self.client.name else "")

    def listed(self, edits: Iterable[Edit] = (), **forced: Any) -> Listed:
        """`forced` are settings that hold whatever the config and the flags say."""
        if not self.server.installable:
            return costs.direct(self.server)
        settings = replace(self.settings(edits), **forced)
        return costs.listed(self.server, settings)._replace(
            holding_back=holding_back(settings, self.server.calls)
        )

    def _chances(self, names: Iterable[str]) -> dict[str, float]:
        """That a conversation uses each of these tools. With no record, any tool is as likely as another."""
        server = self.server
        guess = min(1, TOOLS_USED / max(self.others.tools + len(server.tools), 1))
        seen = Conversation.long(self.client).number_in(server.sessions, sum(server.calls.values()))
        return {name: _blend(min(server.calls.get(name, 0), seen), seen, guess) for name in names}

    def _guess(self, listed: Listed) -> Extras:
        """If the model asks only for the definitions that it needs."""
        chances, first_uses = self._chances(listed.first_uses), listed.first_uses.items()
        requests = sum(chances[name] * each.requests for name, each in first_uses)
        return Extras(requests, sum(chances[name] * each.tokens for name, each in first_uses))

    def _corrected(self, listed: Listed, guess: Extras) -> Extras:
        """By what lists like this one have cost, if the client has had any."""
        use = self.server.uses.get(listed.holding_back, Use())
        seen = Conversation.long(self.client).number_in(use.sessions, use.calls)
        return Extras(
            _blend(use.extra_requests, seen, guess.requests), _blend(use.reply_tokens, seen, guess.tokens)
        )

    def extras(self, listed: Listed) -> Extras:
        if listed.tokens.keys() <= self.server.tools.keys():  # With no tool of ours, it holds nothing back.
            return Extras()
        guess, brief = self._guess(listed), self.listed(level="brief")
        if listed.holding_back != brief.holding_back and brief.holding_back in self.server.uses:
            # A model that asked for details that it didn't need will go on asking, whatever is pinned.
            needed = self._guess(brief)
            needless = max(self._corrected(brief, needed).requests - needed.requests, 0)
            guess = Extras(guess.requests + needless, guess.tokens)
        return self._corrected(listed, guess)

    def _price(self, extras: Extras, listed: Listed) -> int:
        return Conversation.long(self.client).price(extras, self.others.tokens + listed.size.tokens)

    def gain(self, old: Listed, new: Listed, doubt: float = 0) -> int:
        """How many tokens fewer a long conversation reads with the new list."""
        in_extras = self._price(self.extras(old), old) - self._price(self.extras(new), new)
        return round((old.size.tokens - new.size.tokens) * REQUESTS + in_extras - doubt * abs(in_extras))

    def is_clearly_better(self, old: Listed, new: Listed) -> bool:
        return self.gain(old, new, _DOUBT) > _LEAST_GAIN

    def worth_pinning(self, edits: Sequence[Edit] = ()) -> set[str]:
        """The tools whose extra requests, after these edits, cost more than listing them whole would."""
        listed, calls = self.listed(edits), self.server.calls
        used = self._chances(name for name in listed.first_uses if calls.get(name, 0) >= _REGULAR_CALLS)
        whole = self.listed(edits, level="safe", on_demand=False).tokens if used else {}
        return {
            name
            for name, chance in used.items()
            if chance * self._price(listed.first_uses[name], listed)
            > (whole.get(name, 0) - listed.tokens.get(name, 0)) * REQUESTS
        }

    def pins(self, wanted: set[str] | frozenset[str]) -> list[Edit]:
        """The edit that pins these tools, if one is needed. Only a server with a name can have pins."""
        server, chosen = self.server, self.settings().tools
        names = (name for name in server.tools if name in wanted and name not in server.banned)
        new = [glob.escape(n) for n in names if not (matches(n, chosen.pin) or is_hidden(n, chosen))]
        return [Edit(server.keys("tools", "pin"), "add", new)] if new and server.name else []

    def blocking_flag(self) -> str:
        """Says so if a flag keeps the server from a list that would pay."""
        choices = {"mode": ["strip"], "level": [] if self.server.view.is_searched else ["brief", "safe"]}
        for flag, value in self.server.flags.items():
            for other in choices.get(flag, ()):
                if self.is_clearly_better(self.listed(), self.listed((), **{flag: other})):
                    return (
                        f"`{flag}: {other}` would pay, but the flag `--{flag} {value}` on its "
                        "command line wins over the config. Take that out first."
                    )
        return ""


def together(alone: Sequence[Estimator]) -> list[Estimator]:
    """One client's servers. Each takes the others to be at `brief`, so that no step depends on another."""
    sizes = [each.listed(level="brief").size for each in alone]
    total = Size.of(sizes)
    return [
        each._replace(others=Size(total.tools - own.tools, total.tokens - own.tokens))
        for each, own in zip(alone, sizes, strict=True)
    ]
