"""One run of `mcp-trim plan`: it surveys, plans and, if asked, applies."""

import copy
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from mcp_trim.clients import CLIENTS
from mcp_trim.clients.entry import Place
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.config.state import ClientPlan
from mcp_trim.install import installer, store
from mcp_trim.install import servers as entries
from mcp_trim.install.report import InstallReport
from mcp_trim.install.store import Store
from mcp_trim.plan import survey
from mcp_trim.plan.asking import Survey, ask_all
from mcp_trim.plan.planner import Plan, make_plan
from mcp_trim.plan.server import ANY_CLIENT, Server

Budget = int | None | Literal["as before"]


def _without_plans(config: Config, clients: Iterable[str], servers: Collection[str]) -> Config:
    """As it would be if these clients' plans had never touched these servers."""
    state = copy.deepcopy(config.state)
    state.drop_planned(clients, lambda edit: edit.server in servers)
    return config.with_state(state)


class PlanRun:
    def __init__(
        self,
        client: str,
        settings: Path | None,
        proxy: str,
        config: Config,
        budget: Budget,
        whole_lists: bool | None = None,
    ) -> None:
        """`client` is empty for a plan from the config and the ledger. `whole_lists=None` is as before."""
        self.client = CLIENTS[client] if client else ANY_CLIENT
        self.config = config
        before = config.state.plans.get(client, ClientPlan())
        self.budget = before.budget if budget == "as before" else budget
        self.whole_lists = before.whole_lists if whole_lists is None else whole_lists
        self.survey = Survey()
        # What `apply` did.
        self.outcome: InstallReport | None = None  # Of the installation.
        self.changed = False  # The planned settings.
        self.notes: list[str] = []
        self.rules_to_add: list[str] = []  # For the user, so that our read-only tools run unasked.
        self._settings, self._proxy = settings, proxy
        self._entries = entries.list_servers(client, settings, config, proxy) if client else []
        # Of the versions that read these entries, the one that asks most of a plan.
        readers = (each.entry.client for each in self._entries)
        self.client = max(
            readers, key=lambda each: (each.tool_limit or 0, each.searches_tools), default=self.client
        )

    def ask_servers(self, seconds: float, show_progress: Callable[[list[str], int], None]) -> None:
        """`show_progress` gets the servers that are still awaited, and the number of them all."""

        def fill_caches(server: Server) -> None:
            make_plan([server], self.config, self.client, self.budget)

        ask = partial(ask_all, show_progress=show_progress, prepare=fill_caches)
        if self.client is ANY_CLIENT:
            self.survey = survey.of_config(self.config, seconds, ask)
        else:
            own = _without_plans(self.config, self.config.state.plans, {each.name for each in self._entries})

            def whole_lists(name: str) -> bool:
                return self.whole_lists or own.upstream(name, self.client).whole_lists

            self.survey = survey.of_client(self._entries, self.config, seconds, ask, whole_lists)

    @property
    def _names(self) -> set[str]:
        return {server.name for server in self.survey.servers}

    def plan(self) -> Plan:
        """It is made as if no other client had a plan, so that it holds when theirs are taken back."""
        servers, config, client = self.survey.servers, self.config, self.client
        alone, among_others = (
            _without_plans(config, who, self._names) for who in (config.state.plans, [client.name])
        )
        plan = make_plan(servers, config, client, self.budget, alone)
        if among_others.given == alone.given:
            return plan
        # What the others wrote applies to this client too, and may call for further steps.
        first = {row.server: row for row in plan.rows}
        start = among_others.with_edits(edit for row in plan.rows for edit in row.edits)
        plan = make_plan(servers, config, client, self.budget, start, alone)
        rows = [
            row._replace(edits=first[row.server].edits + row.edits, note=row.note or first[row.server].note)
            for row in plan.rows
        ]
        return plan._replace(rows=rows)

    def apply(self, plan: Plan) -> Plan:
        """Returns the plan as it was carried out."""
        if self.client is ANY_CLIENT:
            with store.opened(self.config.path) as opened:
                plan = self._add_plan(opened)
                opened.commit()
            self.notes = opened.notes
            return plan
        foreseen = {
            each.entry.place: each.name
            for each in self._entries
            if each.name in self._names and not survey.reason_to_leave(each, self.config)
        }

        def planner(opened: Store, names: dict[Place, str]) -> dict[str, list[str]]:
            """A server may turn out not to work through the proxy, or get another name than was foreseen."""
            nonlocal plan
            renamed = {foreseen.get(place): name for place, name in names.items()}
            self.survey.servers = [
                replace(
                    server, name=renamed.get(server.name, server.name), installable=server.name in renamed
                )
                for server in self.survey.servers
            ]
            plan = self._add_plan(opened)
            return {row.server.name: row.helpers for row in plan.rows}

        skip = {
            each.entry.place: survey.reason_to_leave(each, self.config) or "its server gave no list."
            for each in self._entries
            if each.entry.place not in foreseen
        }
        self.outcome = installer.install(
            self.client.name, self._settings, self.config, proxy=self._proxy, skip=skip, planner=planner
        )
        helpers = {row.server.name: row.helpers for row in plan.rows}
        listed = entries.list_servers(
            self.client.name, self._settings, store.read(self.config.path), self._proxy
        )
        rules = (each.rules.rule_to_add(helpers.get(each.name, [])) for each in listed if each.installed)
        self.rules_to_add = list(dict.fromkeys(filter(None, rules)))
        if self.client.approval_note and any(helpers.values()):
            self.survey.notes.append(self.client.approval_note)
        return plan

    def _add_plan(self, opened: Store) -> Plan:
        """In place of the client's last plan. It plans again, since the config may have been edited."""
        self.config = opened.config
        plan, state = self.plan(), opened.state
        state.drop_planned([self.client.name], lambda edit: edit.server in self._names)
        kept = state.plans.get(self.client.name, ClientPlan()).edits
        edits = [edit for row in plan.rows for edit in row.edits]
        state.plans[self.client.name] = ClientPlan(plan.budget, self.whole_lists, kept + edits)
        self.changed = opened.config.given != self.config.given
        return plan


def undo(client: str, settings: Path | None, config: Config) -> tuple[list[Edit], list[Edit]]:
    """With a settings file, only for the servers in it. With no client, every plan.

    Returns the settings that have gone, and those that stay since another client's plan has them too.
    """
    names = {each.name for each in entries.list_servers(client, settings, config)} if settings else None
    with store.opened(config.path) as opened:
        plans = opened.state.plans
        clients = [name for name in plans if client in ("", name)]
        dropped = opened.state.drop_planned(clients, lambda edit: names is None or edit.server in names)
        for name in clients:
            if not plans[name].edits:
                del plans[name]
        opened.commit()
    kept = [edit for edit in dropped if any(edit in plan.edits for plan in plans.values())]
    return [edit for edit in dropped if edit not in kept], kept
