"""`install`: decides what becomes of each entry, and writes our file and then the client's."""

import asyncio
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import command_to_run, counted
from mcp_trim.clients import CLIENTS, Client
from mcp_trim.clients.entry import Entry, Place
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.config.state import ClientPlan, Record, State
from mcp_trim.install import autostart, changes, records, route_check, routing, wrapping
from mcp_trim.install.naming import Names, new_id
from mcp_trim.install.obstacles import obstacle
from mcp_trim.install.proxy import RunningProxy, proxy_url
from mcp_trim.install.report import InstallReport
from mcp_trim.install.route_check import Candidate
from mcp_trim.install.servers import last_version
from mcp_trim.install.settings_file import client_writes, locate
from mcp_trim.install.store import Store, locked

# Gets each installed entry's name, and adds its settings to the state. It returns, by a server's name, the
# tools of ours that its entries must approve.
Planner = Callable[[Store, dict[Place, str]], Mapping[str, Sequence[str]]]


class _Installation:
    def __init__(self, report: InstallReport, store: Store, proxy: str, skip: Mapping[Place, str]) -> None:
        self.report, self.store, self.skip = report, store, skip
        self.config, self.state = store.config, store.state
        self.proxy = RunningProxy(proxy_url(self.config, proxy), self.config)
        self.installed = records.of_installed(self.state, report.files, self.proxy.url)
        self.names = Names(self.config, self.state, report.files)
        self.new: list[Entry] = []  # Those that are to be installed.
        self.logins: list[str] = []  # The commands that sign in where that is needed.
        self.waits_for_proxy = False  # Whether an entry was left alone since none would serve it.
        others = store.other_states()
        for entry in report.entries:
            configs = [path for path, state in others.items() if records.has_changed(state, entry)]
            if configs and not records.has_changed(self.state, entry):
                self.installed.pop(entry, None)
                entry.leave(f"it is installed with the config {configs[0]}. Uninstall it first.")
            elif entry in self.installed:
                entry.outcome = "already wrapped" if entry.runs_command else "already routed"
            elif reason := obstacle(entry):
                entry.leave(reason)
            else:
                self.new.append(entry)

    def command(self, *words: str) -> str:
        return command_to_run(*words, *self.config.option)

    def _leave(self, entry: Entry, record: Record, reason: object) -> None:
        entry.leave(reason)
        if entry not in self.installed:
            records.retire(self.state, record)

    def wrap(self) -> None:
        # Skipped ones are named too, so that the others get the names that the plan foresaw.
        new = {entry: self.names.record_for(entry) for entry in self.new if entry.runs_command}
        for entry, record in (self.installed | new).items():
            try:
                if entry not in new:
                    wrapping.point_at_this_copy(entry, record)
                elif entry.place in self.skip:
                    raise UserError(self.skip[entry.place])
                else:
                    wrapping.wrap(entry, record)
                    self.installed[entry] = record
            except UserError as reason:
                self._leave(entry, record, reason)

    async def _proxies_to_leave(self, *, move_here: bool) -> set[URL]:
        """Those that are gone, as after a change of `port`. With `move_here`, all but ours."""
        routed = (entry for entry, record in self.installed.items() if routing.urls(record))
        used = {routing.proxy_in(entry.url) for entry in routed}
        others = [RunningProxy(url, self.config) for url in used - {self.proxy.url}]
        if not move_here:
            await asyncio.gather(*(other.status() for other in others))
        return {other.url for other in others if not other.answered}

    def _to_route_again(self, leaving: set[URL]) -> Iterator[Candidate]:
        """Those that share their route with another entry, and those of the proxies in `leaving`."""
        for entry, record in self.installed.items():
            is_shared = any(routing.uses(entry, each) for each in self.state.records if each is not record)
            is_here = routing.routed_name(entry, self.proxy.url) is not None
            is_routed = routing.urls(record) and record.url
            if is_routed and (is_shared if is_here else routing.proxy_in(entry.url) in leaving):
                # The entry's present route is served until its file is written, by /mcp/NAME or the sharer.
                if not record.route or (is_shared and entry.url != record.shared_url):
                    record.route = f"{record.name}/{new_id()}"
                routing.unroute(entry, record)
                speaks_sse = UpstreamSettings.of(record.connection).speaks_sse
                yield Candidate(entry, record, transport="sse" if speaks_sse else "streamable-http")

    async def route(self, *, move_here: bool) -> None:
        new, dry_run = [entry for entry in self.new if not entry.runs_command], self.report.dry_run
        problem = await self.proxy.problem()
        if problem and not await self.proxy.will_start_here(make_token=not dry_run):
            for entry in new:
                entry.leave(problem)
                self.waits_for_proxy = self.proxy.is_older or not self.proxy.answered
            return
        # These records are provisional: the first check shows which entries need a login of their own.
        provisional = Names(self.config, state := copy.deepcopy(self.state), self.report.files)
        candidates = [Candidate(e, provisional.record_for(e), self.skip.get(e.place, "")) for e in new]
        await route_check.try_directly(candidates, self.config.with_state(state))
        for each in candidates:
            each.record = self.names.record_for(each.entry, needs_login=each.needs_login)
            each.record.transport = each.transport or ""
        if self.proxy.answered:
            candidates += self._to_route_again(await self._proxies_to_leave(move_here=move_here))
            if not dry_run and any(each.transport for each in candidates):
                with self.store.on_trial():
                    await route_check.try_through_proxy(candidates, self.store.state_path, self.proxy)
        for each in candidates:
            self._finish(each)

    def _finish(self, candidate: Candidate) -> None:
        entry, record = candidate.entry, candidate.record
        if candidate.needs_login:
            self.logins.append(login := self.command("login", record.name))
            entry.leave(f"it needs a sign-in. Run {login}, then this command again.")
        elif candidate.transport and not candidate.problem:
            url = self.proxy.route(record.route)
            routing.route(entry, record, url, candidate.transport, self.proxy.token)
            self.installed[entry] = record
        else:
            self._leave(entry, record, candidate.problem)

    def note_own_search(self, client: Client) -> None:
        """An entry may turn its client's search off. Then whole lists are sent, and are to be counted."""
        version = last_version(client)
        for entry, record in self.installed.items():
            reader = client.reader_of(entry, version)
            is_off = reader.searches_tools and not reader.searches(entry)
            if record.name and is_off and not self.config.upstream(record.name, client).whole_lists:
                edit = Edit(("upstreams", record.name, "clients", client.name, "whole_lists"), "set", True)
                self.state.plans.setdefault(client.name, ClientPlan()).edits.append(edit)

    def keep_own_rules(self, client: Client) -> None:
        """Another client's plan may have chosen `on_demand`, knowing nothing of this one's bans."""
        users, plans = self.config.with_state(State()), self.state.plans
        new = {record.name for entry, record in self.installed.items() if entry in self.new}
        own_plan = plans.get(client.name, ClientPlan())
        for name in sorted(new - {edit.server for edit in own_plan.edits if "on_demand" in edit.keys}):
            if self.config.upstream(name, client).on_demand and not users.upstream(name, client).on_demand:
                edit = Edit(("upstreams", name, "clients", client.name, "on_demand"), "set", False)
                plans.setdefault(client.name, ClientPlan()).edits.append(edit)

    def next_steps(self, client: Client, again: list[str]) -> Iterator[str]:
        """`again` has the words that name the client, its file and the proxy."""
        proxy, at_login = self.proxy, self.command("autostart", "on")
        routed = sum(not entry.runs_command for entry in self.installed)
        start = f"{self.command('serve')}, or {at_login} for now and every login."
        if proxy.is_older:
            yield f"An older `mcp-trim serve` runs at {proxy.url}, so restart it: {start}"
        elif routed and not proxy.answered:
            yield f"Start the proxy, or the client loses {counted(routed, 'server')}: {start}"
        elif self.waits_for_proxy:
            yield f"Start the proxy: {start}"
        elif routed and not autostart.for_this_system().is_on():
            yield f"Routed URLs work only while the proxy runs. To start it at login: {at_login}"
        yield from (f"Sign in: {login}" for login in dict.fromkeys(self.logins))
        if self.logins or self.waits_for_proxy:
            yield f"Route the rest: {self.command('install', *again)}"
        if self.report.changed:
            yield f"Restart {client.title}, or reload its MCP servers."
            yield f"Check that every server works: {self.command('doctor', *again)}"
        yield f"See what was saved: `mcp-trim stats`, or {proxy.url} while the proxy runs."


def install(
    client_name: str,
    settings: Path | None,
    config: Config,
    *,
    proxy: str = "",
    dry_run: bool = False,
    skip: Mapping[Place, str] | None = None,
    planner: Planner | None = None,
) -> InstallReport:
    """`skip` has, by an entry's place, why it is to be left alone."""
    client = CLIENTS[client_name]
    with locked(dry_run=dry_run):
        report = InstallReport(locate(client, settings), dry_run)
        if not report.files:
            return report
        store = Store(config.path if config.option else None, dry_run=dry_run)
        names_before = {record.name for record in store.state.records if record.client == client.name}
        run = _Installation(report, store, proxy, skip or {})
        run.wrap()
        if not all(entry.runs_command for entry in report.entries):
            asyncio.run(run.route(move_here=bool(proxy)))
        records.drop_unused(store.state, client.name, names_before, store.names_with_settings)
        if planner:
            to_approve = planner(store, {entry.place: record.name for entry, record in run.installed.items()})
            for entry, record in run.installed.items():
                changes.approve(entry, record, to_approve.get(record.name, ()))
        else:
            run.note_own_search(client)
            run.keep_own_rules(client)
        store.commit(after=lambda: client_writes(report.files))

    report.notes += [*store.notes, *filter(None, [store.problem])]
    searched = [record for entry, record in run.installed.items() if client.searches(entry)]
    if not planner and not all(run.config.upstream(each.name, client).whole_lists for each in searched):
        report.notes.append(
            f"{client.title} searches its tools itself, and loads a definition only when "
            "the model needs it. So it stays on `safe`, which saves it nothing on every request."
        )
    again = [client.name, *(["--settings", str(settings)] if settings else [])]
    report.next_steps += run.next_steps(client, again + (["--proxy", str(run.proxy.url)] if proxy else []))
    return report
