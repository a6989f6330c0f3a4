"""One run of `mcp-trim plan`: it surveys, plans and, if asked, applies."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from mcp_trim.config.file import Config
from mcp_trim.install import installer
from mcp_trim.install import servers as entries
from mcp_trim.install.outcome import Outcome
from mcp_trim.plan import applied, survey
from mcp_trim.plan.asking import Answer, Fetch, ask_all
from mcp_trim.plan.planner import Plan, make_plan
from mcp_trim.plan.server import ANY_CLIENT, Server
from mcp_trim.protocol.clients import KNOWN_CLIENTS

Budget = int | None | Literal["as before"]


class PlanRun:
    def __init__(
        self, client: str, settings: Path | None, proxy: str, config: Config, budget: Budget
    ) -> None:
        """`client` is empty for a plan from the config and the ledger."""
        self.client = KNOWN_CLIENTS[client] if client else ANY_CLIENT
        self.config = config
        self.budget = applied.read(config).budgets.get(client) if budget == "as before" else budget
        self.survey = survey.Survey()
        self.outcome: Outcome | None = None  # Of the installation.
        self._settings, self._proxy = settings, proxy
        self._entries = self._listed() if client else []

    def _listed(self) -> list[entries.Server]:
        return entries.list_servers(self.client.name, self._settings, self.config, self._proxy)

    def look(self, seconds: float, show_progress: Callable[[list[str], int], None]) -> None:
        """`show_progress` gets the servers that are still awaited, and the number of them all."""

        def ask(servers: list[Server], fetch: Fetch) -> list[Answer]:
            waiting = [server.title for server in servers]
            show_progress(waiting, len(servers))

            def on_answer(answer: Answer) -> None:
                waiting.remove(answer.title)
                show_progress(waiting, len(servers))
                if isinstance(answer, Server):  # Fills the caches while slower servers are still starting.
                    make_plan([answer], self.config, self.client, self.budget)

            return asyncio.run(ask_all(servers, fetch, on_answer))

        if self.client is ANY_CLIENT:
            self.survey = survey.of_config(self.config, seconds, ask)
        else:
            self.survey = survey.of_client(self._entries, self.config, seconds, ask)

    @property
    def _names(self) -> set[str]:
        return {server.name for server in self.survey.servers}

    def plan(self) -> Plan:
        """It is made as if no other client had a plan, so that it holds when theirs are taken back."""
        servers, config, client = self.survey.servers, self.config, self.client
        alone, among_others = (applied.without_plans(config, who, self._names) for who in (None, client.name))
        plan = make_plan(servers, config, client, self.budget, alone)
        if among_others.given == alone.given:
            return plan
        # What the others wrote applies to this client too, and may call for further steps.
        first = {row.server: row for row in plan.rows}
        start = among_others.with_edits(edit for row in plan.rows for edit in row.edits)
        plan = make_plan(servers, config, client, self.budget, start)
        rows = [
            row._replace(edits=first[row.server].edits + row.edits, note=row.note or first[row.server].note)
            for row in plan.rows
        ]
        return plan._replace(rows=rows)

    def apply(self, plan: Plan) -> tuple[Plan, bool]:
        """The plan as it was carried out, and whether the config changed."""
        if self.client is not ANY_CLIENT:
            self._install(plan)
            plan = self.plan()
        return plan, applied.apply(self.config.path, plan)

    def _install(self, plan: Plan) -> None:
        """A server may turn out not to work through the proxy, or get another name than was foreseen."""
        foreseen = {
            each.entry.place: each.name
            for each in self._entries
            if each.name in self._names and not survey.reason_to_leave(each, self.config)
        }
        self.outcome = installer.install(
            self.client.name,
            self._settings,
            self.config,
            proxy=self._proxy,
            approve={row.server.name: row.helpers for row in plan.rows},
            skip={each.entry.place for each in self._entries} - foreseen.keys(),
        )
        self.config = Config(self.config.path)
        self._entries = self._listed()
        names = {foreseen.get(each.entry.place): each.name for each in self._entries if each.installed}
        self.survey.servers = [
            replace(server, name=names.get(server.name, server.name), installable=server.name in names)
            for server in self.survey.servers
        ]

    def rules_to_add(self, plan: Plan) -> list[str]:
        """What the user must do so that our read-only tools run unasked. Call it after `apply`."""
        helpers = {row.server.name: row.helpers for row in plan.rows}
        rules = (
            each.rules.rule_to_add(helpers.get(each.name, [])) for each in self._entries if each.installed
        )
        return list(dict.fromkeys(filter(None, rules)))


def undo(client: str, settings: Path | None, config: Config) -> applied.Undone:
    """With a settings file, only for the servers in it. With no client, every plan."""
    names = {each.name for each in entries.list_servers(client, settings, config)} if settings else None
    return applied.undo(config.path, client or None, names)
