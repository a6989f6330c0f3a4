"""Chooses each server's step on the ladder: as it is, `brief`, or `on_demand`. It never hides a tool."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mcp_trim.base.formatting import command_line
from mcp_trim.config.edits import Edit, value_at
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.own_names import CALL, DETAILS, FIND, own_role
from mcp_trim.plan import brief_rule, costs
from mcp_trim.plan.costs import Cost
from mcp_trim.plan.server import Server
from mcp_trim.protocol.clients import KNOWN_CLIENTS, KnownClient

PRICES = {
    "direct": "nothing: it doesn't pass through mcp-trim",
    "observe": "nothing: it is only measured",
    "annotate": "the marks on its filler",
    "safe": "nothing",
    "compact": "the model must see the whole list",
    "brief": "one more request at a tool's first use",
    "on_demand": "one more request, and the client's per-tool rules",
}


class Row(NamedTuple):
    server: Server
    step: str  # A key of PRICES.
    direct: Cost
    now: Cost
    planned: Cost
    edits: list[Edit]
    pinned: tuple[str, ...]
    helpers: list[str]  # Our tools in its list that only read definitions, and so should run unasked.
    note: str  # Why it takes no further step, if the user could change that.


class Plan(NamedTuple):
    rows: list[Row]  # The costliest first.
    fits_budget: bool
    fits_tool_limit: bool

    @property
    def fits(self) -> bool:
        return self.fits_budget and self.fits_tool_limit

    @property
    def planned(self) -> Cost:
        return Cost.of(row.planned for row in self.rows)


def step_of(settings: UpstreamSettings) -> str:
    if settings.mode != "strip":
        return settings.mode
    return "on_demand" if settings.on_demand else settings.level


def own_search_edits(config: Config, clients: Sequence[KnownClient] = ()) -> list[Edit]:
    """Keeps the clients that have a tool search of their own on `safe`. By default, all of them."""
    edits = [
        Edit(("clients", client.name, key), "set", value)
        for client in clients or KNOWN_CLIENTS.values()
        for key, value in (("level", "safe"), ("on_demand", False))
        if client.searches_tools
    ]
    return [edit for edit in edits if value_at(config.given, edit.keys) is None]


class _Choice:
    """The edits chosen so far for one server."""

    def __init__(self, server: Server, config: Config, client: KnownClient) -> None:
        self.server, self._config, self._client = server, config, client
        self.edits: list[Edit] = []
        self.note = ""
        settings = server.settings(config, client)
        self._is_free = server.installable and settings.mode == "strip" and not client.searches_tools
        # `call_tool` would run these under another name, which the client's rule doesn't know.
        ruled = server.banned | server.restricted
        self._bans = sorted(name for name in ruled if not is_hidden(name, settings.tools))
        if self._bans and settings.on_demand and server.installable and client.name:
            self.edits = self._unless_set([Edit(self._for_client("on_demand"), "set", False)])
            self._note_bans()
        self._standing = self.edits
        self.cost = self.listed(self.edits).cost

    def take(self, edits: list[Edit]) -> None:
        self.edits, self.cost = edits, self.listed(edits).cost

    def listed(self, edits: Sequence[Edit]) -> costs.Listed:
        if not self.server.installable:
            return costs.direct(self.server, self._client)
        settings = self.server.settings(self._config.with_edits(edits), self._client)
        return costs.listed(self.server, settings, self._client)

    def _for_client(self, key: str) -> tuple[str, ...]:
        return self.server.keys("clients", self._client.name, key)

    def _unless_set(self, edits: list[Edit]) -> list[Edit]:
        """None of them if the first, which is the step itself, would replace a setting."""
        return edits if value_at(self._config.given, edits[0].keys) is None else []

    def _note_bans(self) -> None:
        hide = command_line(["mcp-trim", "set", self.server.name, *(f"tools.hide+={n}" for n in self._bans)])
        cause = f"on_demand would get round {self._client.title}'s rules for some of its tools."
        self.note = f"{cause} To allow that step: {hide}"

    def leave_if_unnamed(self) -> None:
        """Its settings are the top level's, which the named servers would inherit."""
        if not self.server.name:
            self._is_free = False
            self.note = "to plan for it, give it a name under `upstreams:` in the config."

    def untouched(self) -> list[Edit]:
        return self._standing

    def is_brief_already(self) -> bool:
        return self.server.settings(self._config.with_edits(self._standing), self._client).serves_brief

    def in_brief(self, *, pin_regular: bool = True) -> list[Edit]:
        if not self._is_free:
            return self._standing
        config = self._config.with_edits(self._standing)
        level, *pins = brief_rule.brief_edits(self.server, config, self._client)
        pins = pins if pin_regular else []
        return self._standing + (pins if self.is_brief_already() else self._unless_set([level, *pins]))

    def on_demand(self, *, pin_regular: bool = True) -> list[Edit]:
        """The edits chosen so far, if the server can't take this step."""
        server = self.server
        if self._is_free and server.bans_call_tool:
            self.note = f"on_demand needs {CALL}, which {self._client.title}'s rules don't allow."
        elif self._is_free and self._bans:
            self._note_bans()
        if (
            not self._is_free
            or self._bans
            or server.bans_call_tool
            or value_at(self._config.given, server.keys("on_demand")) is not None
        ):
            return self.edits
        # Another client has rules of its own, of which this plan knows nothing.
        is_known = self._client.name in KNOWN_CLIENTS
        keys = self._for_client("on_demand") if server.shared and is_known else server.keys("on_demand")
        pins = server.approved | set(brief_rule.in_regular_use(server) if pin_regular else ())
        pinning = brief_rule.pinning(
            server, [name for name in server.tool_names if name in pins], self._config
        )
        return self._unless_set([Edit(keys, "set", True), *pinning]) or self.edits


class _Planner:
    def __init__(
        self, servers: list[Server], config: Config, client: KnownClient, budget: int | None
    ) -> None:
        self.choices = [_Choice(server, config, client) for server in servers]
        if any(server.name for server in servers):
            for choice in self.choices:
                choice.leave_if_unnamed()
        self._budget, self._tool_limit = budget, client.tool_limit
        self._total_in_brief = brief_rule.total_in_brief(servers, config, client)

    def total(self) -> Cost:
        return Cost.of(choice.cost for choice in self.choices)

    def over_budget(self) -> bool:
        return self._budget is not None and self.total().tokens > self._budget

    def over_tool_limit(self) -> bool:
        return self._tool_limit is not None and self.total().tools > self._tool_limit

    def choose(self) -> None:
        for choice in self.choices:
            before, after = choice.listed(choice.edits), choice.listed(choice.in_brief())
            if choice.is_brief_already() or brief_rule.pays(
                choice.server, before, after, self._total_in_brief
            ):
                choice.take(choice.in_brief())
        self._make_room_for_tool_details()
        self._while(self.over_tool_limit, "tools", _Choice.on_demand)
        if self._tool_limit is None:
            self._while(self.over_budget, "tokens", _Choice.in_brief)
        self._while(self.over_budget, "tokens", _Choice.on_demand)
        for is_over, measure in ((self.over_tool_limit, "tools"), (self.over_budget, "tokens")):
            self._while(is_over, measure, lambda choice: choice.on_demand(pin_regular=False))
        if self._tool_limit is None:
            self._while(self.over_budget, "tokens", lambda choice: choice.in_brief(pin_regular=False))

    def _make_room_for_tool_details(self) -> None:
        """Where only our tools pass the client's limit, the servers that gain least do without `brief`."""
        before = {choice: choice.listed(choice.untouched()).cost for choice in self.choices}
        if self._tool_limit is not None and Cost.of(before.values()).tools <= self._tool_limit:
            for choice in sorted(self.choices, key=lambda each: before[each].tokens - each.cost.tokens):
                if self.over_tool_limit():
                    choice.take(choice.untouched())

    def _while(
        self, is_over: Callable[[], bool], measure: str, step: Callable[[_Choice], list[Edit]]
    ) -> None:
        """Takes a step on one server after another, the costliest first, where it lowers that measure."""
        for choice in sorted(self.choices, key=lambda each: getattr(each.cost, measure), reverse=True):
            if not is_over():
                return
            edits = step(choice)
            if getattr(choice.listed(edits).cost, measure) < getattr(choice.cost, measure):
                choice.take(edits)


def make_plan(
    servers: Sequence[Server],
    config: Config,
    client: KnownClient,
    budget: int | None = None,
    start: Config | None = None,
) -> Plan:
    """`start` is the config less the earlier plan that this one replaces. No setting there is changed."""
    start = start or config
    planner = _Planner(list(servers), start, client, budget)
    planner.choose()
    edits = [edit for choice in planner.choices for edit in choice.edits]
    after = start.with_edits(edits + own_search_edits(start))

    def row(choice: _Choice) -> Row:
        server, direct = choice.server, costs.direct(choice.server, client).cost
        now = costs.cost(server, config, client) if server.installed else direct
        if not server.installable:
            return Row(server, "direct", direct, now, now, [], (), [], "")
        settings = server.settings(after, client)
        listed = costs.listed(server, settings, client)
        helpers = [name for name in listed.names if own_role(name, server.tool_names) in (DETAILS, FIND)]
        step, pinned = step_of(settings), settings.tools.pin
        return Row(server, step, direct, now, listed.cost, choice.edits, pinned, helpers, choice.note)

    rows = sorted(map(row, planner.choices), key=lambda row: -row.direct.tokens)
    total = Cost.of(row.planned for row in rows)
    return Plan(
        rows,
        fits_budget=budget is None or total.tokens <= budget,
        fits_tool_limit=client.tool_limit is None or total.tools <= client.tool_limit,
    )
