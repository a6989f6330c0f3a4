"""Chooses each server's step on the ladder: as it is, `brief`, or `on_demand`. It never hides a tool."""

import glob
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from mcp_trim.clients import Client
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.own_names import CALL, DETAILS, FIND, own_role
from mcp_trim.plan import costs
from mcp_trim.plan.conversation import SMALL_MODEL_TOKENS, Conversation
from mcp_trim.plan.costs import Size
from mcp_trim.plan.estimator import Estimator, together
from mcp_trim.plan.server import Server
from mcp_trim.protocol.jsonrpc import Keys, member

PRICES = {
    "direct": "nothing: it doesn't pass through mcp-trim",
    "observe": "nothing: it is only measured",
    "annotate": "the marks on its filler",
    "safe": "nothing",
    "compact": "the model must see the whole list",
    "brief": "one more request at the first use of a long tool that changes something",
    "on_demand": "one more request at each tool's first use, and the client's per-tool rules; "
    "small models often fail at it",
}


class Note(NamedTuple):
    """Servers that have the same text share one line, and one command."""

    text: str
    edits: Sequence[Edit] = ()  # For the user to make. The text leads up to their command.


class PlanRow(NamedTuple):
    server: Server
    step: str  # A key of PRICES.
    direct: Size
    safe: Size
    now: Size
    planned: Size
    net: int  # What a conversation reads less than with `direct`, with its extra requests counted.
    edits: list[Edit]
    pinned: tuple[str, ...]
    helpers: list[str]  # Our tools in its list that only read definitions, and so should run unasked.
    note: Note | None  # Why it changes its step, or takes no further one.


class Plan(NamedTuple):
    client: Client
    budget: int | None
    rows: list[PlanRow]  # The costliest first.
    for_small_model: "Plan | None" = None  # If this one is too large for that, and has no budget.

    @property
    def planned(self) -> Size:
        return Size.of(row.planned for row in self.rows)

    @property
    def fits_budget(self) -> bool:
        return _fits(self.planned.tokens, self.budget)

    @property
    def fits_tool_limit(self) -> bool:
        return _fits(self.planned.tools, self.client.tool_limit)

    @property
    def fits(self) -> bool:
        return self.fits_budget and self.fits_tool_limit


def _fits(amount: int, limit: int | None) -> bool:
    return limit is None or amount <= limit


def step_of(settings: UpstreamSettings) -> str:
    if settings.mode != "strip":
        return settings.mode
    return "on_demand" if settings.on_demand else settings.level


class _Choice:
    """The edits chosen so far for one server. A method named after a step returns that step's edits."""

    def __init__(self, estimator: Estimator, own: Config, *, others_inherit: bool) -> None:
        """`own` has the user's settings alone. `others_inherit` is for a server with no name, whose settings
        are the top level's."""
        server, client = estimator.server, estimator.client
        self.estimator, self.server, self._client, self._config = estimator, server, client, estimator.config
        blocked = estimator.blocking_flag()
        self.note: Note | None = Note(blocked) if blocked else None
        self.reasons: dict[str, Note] = {}  # By step, what to say if it ends up there.
        self.required: list[Edit] = []  # Whichever step it takes.
        if client.searches_tools and not server.view.is_searched and server.installable:
            self.required = self._unless_set(Edit(self._for_client("whole_lists"), "set", True))
        settings = estimator.settings(self.required)
        self._can_move = server.installable and settings.mode == "strip" and not server.view.is_searched
        if others_inherit:
            self._can_move = False
            self.note = Note("to plan for it, give it a name under `upstreams:` in the config.")
        # `call_tool` would run these under another name, which the client's rule doesn't know.
        self._bans = sorted(name for name in server.restricted if not is_hidden(name, settings.tools))
        self._rules_unknown = bool(client.name) and not client.rules_are_readable
        # Then any `on_demand` comes from another client's plan.
        is_inherited = not Estimator(server, client, own).settings(self.required).on_demand
        is_unsafe = self._bans or (self._rules_unknown and is_inherited)
        if is_unsafe and settings.on_demand and server.installable and client.name:
            self.required += self._unless_set(Edit(self._for_client("on_demand"), "set", False))
            self._note_rules()
        self.is_brief_already = estimator.settings(self.required).serves_brief
        self.take(self.required)

    def take(self, edits: list[Edit]) -> None:
        self.edits, self.size = edits, self.estimator.listed(edits).size

    def _for_client(self, key: str) -> Keys:
        return self.server.keys("clients", self._client.name, key)

    def _unless_set(self, step: Edit, *pins: Edit) -> list[Edit]:
        """None of them if the step would replace a setting."""
        return [step, *pins] if member(self._config.given, *step.keys) is None else []

    def _users_edit(self, *keys: str, value: object) -> Edit:
        """For this client alone, if others use the server too."""
        scope = ("clients", self._client.name) if self.server.shared else ()
        return Edit(self.server.keys(*scope, *keys), "add" if isinstance(value, list) else "set", value)

    def _note_rules(self) -> None:
        if not self._bans:
            step = self._users_edit("on_demand", value=True)
            self.note = Note(f"{self._client.unknown_rules_risk} Then:", [step])
            return
        doubt = next(filter(None, map(self.server.restricted.get, self._bans)), "")
        cause = f"on_demand would get round {self._client.title}'s rules for some tools."
        cause = f"{doubt}, so it stays off on_demand." if doubt else cause
        hide = self._users_edit("tools", "hide", value=list(map(glob.escape, self._bans)))
        self.note = Note(f"{cause} To allow that step:", [hide])

    def _pins(self, step: Edit, by_use: bool, also: frozenset[str] = frozenset()) -> list[Edit]:
        regular = self.estimator.worth_pinning([*self.required, step]) if by_use else set()
        return self.estimator.pins(also | regular)

    def brief(self, *, pin_regular: bool = True) -> list[Edit]:
        if not self._can_move:
            return self.required
        level = Edit(self.server.keys("level"), "set", "brief")
        pins = self._pins(level, pin_regular)
        return self.required + (pins if self.is_brief_already else self._unless_set(level, *pins))

    def weigh_brief(self, in_force: UpstreamSettings) -> None:
        """The step that is in force stays, unless the other is clearly better."""
        brief, back, listed = self.brief(), self._users_edit("level", value="safe"), self.estimator.listed
        without = listed([*self.required, back] if self.is_brief_already else self.required)
        with_brief, is_better = listed(brief), self.estimator.is_clearly_better
        loses, was_brief = is_better(with_brief, without), in_force.serves_brief and self.server.installed
        if self.is_brief_already or (was_brief and not loses) or is_better(without, with_brief):
            self.take(brief)
        use = "recorded use" if self.server.sessions else "likely use"
        loss = f"by its {use}, brief costs a long conversation more than it saves."
        if loses and self.is_brief_already:
            self.reasons["brief"] = Note(f"{loss} To step back:", [back])
        elif loses and was_brief:
            self.reasons[step_of(self.estimator.settings())] = Note(f"it steps back: {loss}")
        elif self.edits != self.required and self.server.sessions and not was_brief:
            self.reasons["brief"] = Note(f"it goes to brief, which by its {use} saves more than it costs.")

    def on_demand(self, *, pin_regular: bool = True) -> list[Edit]:
        """The edits chosen so far, if the server can't take this step."""
        server = self.server
        if not self._can_move:
            return self.edits
        if server.bans_call_tool:
            self.note = Note(f"on_demand needs {CALL}, which {self._client.title}'s rules don't allow.")
        elif self._bans or self._rules_unknown:
            self._note_rules()
        elif member(self._config.given, *server.keys("on_demand")) is None:
            # Another client has rules of its own, and may not be among those that a tool is hidden from.
            for_all = self._config.upstream(server.name).tools
            is_own = server.shared or not all(is_hidden(name, for_all) for name in server.restricted)
            edit = Edit(self._for_client("on_demand") if is_own else server.keys("on_demand"), "set", True)
            if step := self._unless_set(edit, *self._pins(edit, pin_regular, server.approved)):
                return self.required + step
        return self.edits


def _total(choices: list[_Choice]) -> Size:
    return Size.of(choice.size for choice in choices)


def _make_room_for_tool_details(choices: list[_Choice], limit: int | None) -> None:
    """Where only our tools pass the client's limit, the servers that gain least do without `brief`."""
    before = {choice: choice.estimator.listed(choice.required).size for choice in choices}
    if _fits(Size.of(before.values()).tools, limit):
        for choice in sorted(choices, key=lambda each: before[each].tokens - each.size.tokens):
            if not _fits(_total(choices).tools, limit):
                choice.take(choice.required)


def _meet_limits(choices: list[_Choice], tool_limit: int | None, budget: int | None) -> None:
    def lower(measure: str, limit: int | None, step: Callable[..., list[Edit]], *, pins: bool) -> None:
        """Takes a step on one server after another, the costliest first, until the total fits."""
        amount = attrgetter(measure)
        for choice in sorted(choices, key=lambda each: amount(each.size), reverse=True):
            if _fits(amount(_total(choices)), limit):
                return
            edits = step(choice, pin_regular=pins)
            if amount(choice.estimator.listed(edits).size) < amount(choice.size):
                choice.take(edits)

    _make_room_for_tool_details(choices, tool_limit)
    brief_budget = None if tool_limit else budget  # `brief` adds a tool, which could pass the limit.
    lower("tokens", brief_budget, _Choice.brief, pins=True)
    for pins in (True, False):
        lower("tools", tool_limit, _Choice.on_demand, pins=pins)
        lower("tokens", budget, _Choice.on_demand, pins=pins)
    lower("tokens", brief_budget, _Choice.brief, pins=False)


def _row(choice: _Choice, in_force: Config, all_lists: int) -> PlanRow:
    server, estimator, edits = choice.server, choice.estimator, choice.edits
    now = direct = costs.direct(server).size
    if server.installed:
        now = costs.listed(server, estimator._replace(config=in_force).settings()).size
    if not server.installable:
        return PlanRow(server, "direct", direct, now, now, now, 0, [], (), [], None)
    settings, listed = estimator.settings(edits), estimator.listed(edits)
    safe = estimator.listed(edits, mode="strip", level="safe", on_demand=False).size
    saved = direct.tokens - listed.size.tokens
    net = Conversation.new(estimator.client).net_saving(saved, estimator.extras(listed), all_lists)
    helpers = [name for name in listed.tokens if own_role(name, server.tools) in (DETAILS, FIND)]
    step, pinned = step_of(settings), settings.tools.pin
    note = choice.note or choice.reasons.get(step)
    return PlanRow(server, step, direct, safe, now, listed.size, net, edits, pinned, helpers, note)


def make_plan(
    servers: Sequence[Server],
    config: Config,
    client: Client,
    budget: int | None = None,
    start: Config | None = None,
    own: Config | None = None,
) -> Plan:
    """`start` is the config less the earlier plan that this one replaces. No setting there is changed.

    `own` is the config less every client's plan.
    """
    start, any_named = start or config, any(server.name for server in servers)
    choices = [
        _Choice(estimator, own or start, others_inherit=any_named and not estimator.server.name)
        for estimator in together([Estimator(server, client, start) for server in servers])
    ]
    for choice in choices:
        choice.weigh_brief(Estimator(choice.server, client, config).settings())
    _meet_limits(choices, client.tool_limit, budget)
    rows = [_row(choice, config, _total(choices).tokens) for choice in choices]
    plan = Plan(client, budget, sorted(rows, key=lambda row: -row.direct.tokens))
    if budget is None and plan.planned.tokens > SMALL_MODEL_TOKENS:
        small = make_plan(servers, config, client, SMALL_MODEL_TOKENS, start, own)
        return plan._replace(for_small_model=small)
    return plan
