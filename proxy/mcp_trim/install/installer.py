"""`install`: decides what becomes of each entry, and writes our file and then the client's."""

import asyncio
import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import command_to_run, counted
from mcp_trim.clients import CLIENTS, Client
from mcp_trim.clients.entry import Entry, Place
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.config.state import ClientPlan, Record
from mcp_trim.install import autostart, changes, records, route_check, routing, wrapping
from mcp_trim.install.naming import Names, fingerprint, new_id
from mcp_trim.install.obstacles import obstacle
from mcp_trim.install.proxy import RunningProxy, proxy_url
from mcp_trim.install.report import InstallReport
from mcp_trim.install.route_check import Candidate
from mcp_trim.install.servers import last_version, name_in_use
from mcp_trim.install.settings_file import client_writes, locate, open_all
from mcp_trim.install.store import Store, locked

# Gets each installed entry's name, and adds its settings to the state. It returns, by a server's name, the
# tools of ours that its entries must approve.
Planner = Callable[[Store, dict[Place, str]], Mapping[str, Sequence[str]]]


class _Installation:
    def __init__(
        self, client: Client, outcome: InstallReport, store: Store, proxy: str, skip: Mapping[Place, str]
    ):
        self.client, self.outcome, self.store, self.skip = client, outcome, store, skip
        self.config, self.state = store.config, store.state
        self.proxy = RunningProxy(proxy_url(self.config, proxy), self.config)
        records.follow(self.state, outcome.files)
        self.names = Names(self.config, self.state, outcome.files)
        self._old_routes: dict[Record, str] = {}  # Of those that are being routed again.
        self.logins: list[str] = []  # The names that need one.
        self.waits_for_proxy = False  # Whether an entry was left alone since none answered.

    def command(self, *words: str) -> str:
        return command_to_run(*words, *self.config.option)

    def installed(self) -> dict[Entry, Record]:
        """An entry that the user set up by hand gets a record here."""
        found = {}
        for entry in self.outcome.entries:
            if (name := name_in_use(entry, self.state, self.proxy.url)) is not None:
                if not (record := records.record_of(entry, self.state)):
                    record = Record(self.client.name, *entry.place, name)
                    if entry.runs_command:
                        record.fingerprint = fingerprint(entry)
                    else:
                        record.shared_url = entry.url
                    self.state.records.append(record)
                found[entry] = record
        return found

    def _can_install(self, entry: Entry) -> bool:
        """If not, the entry's outcome says why."""
        if name_in_use(entry, self.state, self.proxy.url) is not None:
            entry.outcome = "already wrapped" if entry.runs_command else "already routed"
        elif reason := obstacle(entry):
            entry.leave(reason)
        else:
            return True
        return False

    def wrap(self, entries: Sequence[Entry]) -> None:
        installed = self.installed()
        # Skipped ones are named too, so that the others get the names that the plan foresaw.
        new = {entry: self.names.record_for(entry) for entry in filter(self._can_install, entries)}
        for entry in entries:
            try:
                if entry in new and entry.place in self.skip:
                    raise UserError(self.skip[entry.place])
                if entry in new:
                    wrapping.wrap(entry, new[entry])
                elif entry in installed and wrapping.starts_another_copy(entry):
                    wrapping.point_at_this_copy(entry, installed[entry])
            except UserError as reason:
                entry.leave(reason)
                self.names.withdraw(new.get(entry))

    def _to_route_again(self, *, move_here: bool) -> list[Candidate]:
        """Those that share their route with another entry and, with `move_here`, those of another proxy."""
        again = []
        for entry, record in self.installed().items():
            if not (routing.urls(record) and record.url):
                continue
            is_shared = any(routing.uses(entry, each) for each in self.state.records if each is not record)
            is_here = routing.routed_name(entry, self.proxy.url) is not None
            if is_shared if is_here else move_here:
                # The entry's present route is served until its file is written, by /mcp/NAME or the sharer.
                self._old_routes[record] = record.route
                if not record.route or (is_shared and entry.url != record.shared_url):
                    record.route = f"{record.name}/{new_id()}"
                routing.unroute(entry, record)
                speaks_sse = UpstreamSettings.of(record.connection).speaks_sse
                again.append(Candidate(entry, record, transport="sse" if speaks_sse else "streamable-http"))
        return again

    async def route(self, entries: Sequence[Entry], *, move_here: bool) -> None:
        problem, dry_run = await self.proxy.problem(), self.outcome.dry_run
        if problem and not await self.proxy.will_start_here(make_token=not dry_run):
            for entry in filter(self._can_install, entries):
                entry.leave(problem)
                self.waits_for_proxy = not self.proxy.answered or self.proxy.is_older
            return
        # These records are provisional: the first check shows which entries need a login of their own.
        provisional = Names(self.config, state := copy.deepcopy(self.state), self.outcome.files)
        candidates = [
            Candidate(entry, provisional.record_for(entry), self.skip.get(entry.place, ""))
            for entry in filter(self._can_install, entries)
        ]
        await route_check.try_directly(candidates, self.config.with_state(state))
        for each in candidates:
            each.record = self.names.record_for(each.entry, needs_login=each.needs_login)
            if each.transport == "sse" or (
                each.transport and UpstreamSettings(url=each.entry.url).speaks_sse
            ):
                each.record.transport = each.transport or ""
        if not self.proxy.answered:
            route_check.check_without_proxy(candidates)
        else:
            candidates += self._to_route_again(move_here=move_here)
            if not dry_run and any(each.transport for each in candidates):
                with self.store.on_trial():
                    await route_check.try_through_proxy(candidates, self.store.state_path, self.proxy)
        for each in candidates:
            self._settle(each)

    def _settle(self, candidate: Candidate) -> None:
        entry, record = candidate.entry, candidate.record
        if candidate.needs_login:
            self.logins.append(record.name)
            entry.leave(
                f"it needs a sign-in. Run {self.command('login', record.name)}, then this command again."
            )
        elif candidate.transport and not candidate.problem:
            routing.route(
                entry, record, self.proxy.route(record.route), candidate.transport, self.proxy.token
            )
        else:
            entry.leave(candidate.problem)
            record.route = self._old_routes.get(record, record.route)
            self.names.withdraw(record)

    def note_own_search(self) -> None:
        """An entry may turn its client's search off. Then whole lists are sent, and are to be counted."""
        version, client = last_version(self.client), self.client
        for entry, record in self.installed().items():
            reader, settings = client.reader_of(entry, version), self.config.upstream(record.name, client)
            if (
                record.name
                and reader.searches_tools
                and not reader.searches(entry)
                and not settings.whole_lists
            ):
                edit = Edit(("upstreams", record.name, "clients", client.name, "whole_lists"), "set", True)
                self.state.plans.setdefault(client.name, ClientPlan()).edits.append(edit)

    def next_steps(self, again: list[str]) -> list[str]:
        """`again` has the words that name the client, its file and the proxy."""
        routed = [entry for entry in self.installed() if not entry.runs_command]
        at_login = self.command("autostart", "on")
        start = f"{self.command('serve')}, or {at_login} for now and every login."
        steps = []
        if self.proxy.is_older:
            steps.append(f"An older `mcp-trim serve` runs at {self.proxy.url}, so restart it: {start}")
        elif routed and not self.proxy.answered:
            steps.append(f"Start the proxy, or the client loses {counted(len(routed), 'server')}: {start}")
        elif self.waits_for_proxy:
            steps.append(f"Start the proxy: {start}")
        elif routed and not autostart.for_this_system().is_on():
            steps.append(f"Routed URLs work only while the proxy runs. To start it at login: {at_login}")
        steps += [f"Sign in: {self.command('login', name)}" for name in dict.fromkeys(self.logins)]
        if self.logins or self.waits_for_proxy:
            steps.append(f"Route the rest: {self.command('install', *again)}")
        if self.outcome.changed:
            steps.append(f"Restart {self.client.title}, or reload its MCP servers.")
            steps.append(f"Check that every server works: {self.command('doctor', *again)}")
        steps.append(f"See what was saved: `mcp-trim stats`, or {self.proxy.url} while the proxy runs.")
        return steps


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
        outcome = InstallReport(dry_run, *open_all(client, locate(client, settings)))
        if not outcome.files:
            return outcome
        store = Store(config.path if config.option else None, dry_run=dry_run)
        names_before = {record.name for record in store.state.records if record.client == client.name}
        run = _Installation(client, outcome, store, proxy, skip or {})
        run.wrap([entry for entry in outcome.entries if entry.runs_command])
        if remote := [entry for entry in outcome.entries if not entry.runs_command]:
            asyncio.run(run.route(remote, move_here=bool(proxy)))
        installed = run.installed()
        records.tidy(store.state, client.name, names_before, store.names_with_settings)
        if planner:
            to_approve = planner(store, {entry.place: record.name for entry, record in installed.items()})
            for entry, record in installed.items():
                changes.approve(entry, record, to_approve.get(record.name, ()))
        else:
            run.note_own_search()
        store.commit(after=lambda: client_writes(outcome.files))

    outcome.notes += [*store.notes, *filter(None, [store.problem])]
    if any(client.searches(entry) for entry in installed):
        outcome.notes.append(
            f"{client.title} searches its tools itself, and loads a definition only when "
            "the model needs it. So it stays on `safe`, which saves it nothing on every request."
        )
    again = [client.name, *(["--settings", str(settings)] if settings else [])]
    outcome.next_steps = run.next_steps(again + (["--proxy", str(run.proxy.url)] if proxy else []))
    return outcome
