"""`install` and `uninstall`, from finding the files to saving them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.config.editor import editing
from mcp_trim.config.file import Config
from mcp_trim.config.names import free_name
from mcp_trim.install import journal, routing, wrapping
from mcp_trim.install.clients import ClientFormat
from mcp_trim.install.journal import Change, Journal
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.install.route_check import RouteCheck
from mcp_trim.install.settings_file import Entry, LeftAloneError, SettingsFile, locate
from mcp_trim.net.remote import http_client
from mcp_trim.protocol.jsonrpc import member


@dataclass
class Outcome:
    files: list[SettingsFile] = field(default_factory=list)
    backups: dict[Path, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # One bad file doesn't hold up the others.

    def open(self, client: ClientFormat, given: Path | None) -> None:
        for path, in_project in locate(client, given).items():
            try:
                self.files.append(SettingsFile(client, path, in_project=in_project))
            except UserError as error:
                self.errors.append(error.message)

    def entries(self) -> list[tuple[SettingsFile, Entry]]:
        return [(file, entry) for file in self.files for entry in file.entries]

    def save(self, file: SettingsFile) -> bool:
        try:
            if file.changed:
                self.backups[file.path] = file.save()
        except UserError as error:
            self.errors.append(error.message)
            self.files = [other for other in self.files if other is not file]
        return file in self.files


def _attempt(entry: Entry, change: Callable[..., None], *arguments: object) -> bool:
    try:
        change(entry, *arguments)
    except LeftAloneError as reason:
        entry.leave(str(reason))
        return False
    return True


class _CommandWrapper:
    """Gives one server one name, in every client, and two servers never the same."""

    def __init__(self, config: Config, record: Journal, files: list[SettingsFile]) -> None:
        self._record = record
        self._names = {c.fingerprint: c.name for c in record.every_change() if c.kind == "wrapped"}
        self._taken = {change.name for change in record.every_change()}
        self._taken.update(name for name, own in config.settings.upstreams.items() if own.url)
        self._taken.update(wrapping.wrapped_name(entry) or "" for file in files for entry in file.entries)

    def wrap(self, entry: Entry, file: SettingsFile) -> None:
        if wrapping.wrapped_name(entry) is not None:
            ours = any(_is_result_of(change, entry) for change in self._record.of(file.path))
            if not (ours and wrapping.follow_move(entry)):
                entry.outcome = "already wrapped"
            return
        wrapping.check(entry, file.client)
        fingerprint = wrapping.fingerprint(entry, file)
        name = self._names.setdefault(fingerprint, free_name(entry.name, self._taken))
        self._taken.add(name)
        change = Change(kind="wrapped", keys=entry.keys, name=name, fingerprint=fingerprint)
        wrapping.wrap(entry, change)
        self._record.note(file.path, change)


def _is_result_of(change: Change, entry: Entry) -> bool:
    """Whether the entry is as the change left it, under whatever key."""
    if change.kind == "routed":
        return routing.url(entry) == change.route
    name = wrapping.wrapped_name(entry)
    return (
        change.kind == "wrapped" and name is not None and (name == change.name or entry.keys == change.keys)
    )


def install(
    client: ClientFormat, given: Path | None, config: Config, proxy: URL, *, dry_run: bool
) -> tuple[Outcome, RouteCheck]:
    async def route(entries: list[tuple[SettingsFile, Entry]]) -> RouteCheck:
        async with http_client() as http:
            routes = RouteCheck(config, record, RunningProxy(proxy, config.settings.ca_file, http), http)
            await routes.run(entries, dry_run=dry_run)
            return routes

    outcome = Outcome()
    with journal.opened(dry_run=dry_run) as record:
        outcome.open(client, given)
        wrapper, remote = _CommandWrapper(config, record, outcome.files), []
        for file, entry in outcome.entries():
            if entry.fields.get("remoteConfigured") or member(entry.fields, "metadata", "source") == "plugin":
                entry.leave("a plugin or your organisation manages it, and would write it again.")
            elif entry.runs_command:
                _attempt(entry, wrapper.wrap, file)
            elif routing.url(entry):
                remote.append((file, entry))
            else:
                entry.leave("it has no `command` and no `url`.")
        routes = asyncio.run(route(remote))
        if routes.added:
            outcome.notes.append(f"{config.path}: upstreams added: {', '.join(routes.added)}")
        if not dry_run:
            record.save()  # First, so that no change is ever without its record.
            for file in outcome.files:
                outcome.save(file)
    return outcome, routes


def _undo(file: SettingsFile, changes: list[Change]) -> list[Change]:
    """Returns the changes that something in the file still depends on."""
    staying = []
    for entry in file.entries:
        fitting = sorted((c for c in changes if _is_result_of(c, entry)), key=lambda c: c.keys == entry.keys)
        if fitting:
            undo = routing.unroute if fitting[-1].kind == "routed" else wrapping.unwrap
            staying += [] if _attempt(entry, undo, fitting[-1]) else fitting[-1:]
        elif wrapping.wrapped_name(entry) is not None:
            entry.leave("`install` did not wrap it.")
        elif moved := [c for c in changes if c.route and routing.moved(entry, c)]:
            entry.leave("its URL was edited after `install`, and may still need its upstream.")
            staying += moved[-1:]
    return staying


def _remove_unused_upstreams(record: Journal, *, dry_run: bool) -> list[str]:
    notes, used = [], {(change.config, change.name) for change in record.every_change()}
    for path, added in record.upstreams.items():
        unused = {name: settings for name, settings in added.items() if (path, name) not in used}
        edited = []
        with editing(Path(path), dry_run=dry_run) as file:
            for name, settings in unused.items():
                keys = ("upstreams", name)
                if file.get(keys) not in (settings, None) or file.has_comment(keys):
                    edited.append(name)
                else:
                    file.unset(keys)
        record.upstreams[path] = {name: settings for name, settings in added.items() if name not in unused}
        if removed := [name for name in unused if name not in edited]:
            notes.append(f"{path}: upstreams removed: {', '.join(removed)}")
        if edited:
            notes.append(f"{path}: upstreams kept, since they were edited: {', '.join(edited)}")
    return notes


def uninstall(client: ClientFormat, given: Path | None, *, dry_run: bool) -> Outcome:
    outcome = Outcome()
    with journal.opened(dry_run=dry_run) as record:
        outcome.open(client, given)
        # A client may have copied an entry between its files, as Cline does when it moves its settings.
        routes = [change for file in outcome.files for change in record.of(file.path) if change.route]
        for file in outcome.files:
            own = record.of(file.path)
            staying = _undo(file, [*routes, *own])
            if dry_run or outcome.save(file):
                record.of(file.path)[:] = staying
        try:
            outcome.notes += _remove_unused_upstreams(record, dry_run=dry_run)
        except UserError as error:
            outcome.errors.append(error.message)
        if not dry_run:
            record.save()
    return outcome
