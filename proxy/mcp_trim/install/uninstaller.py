"""`uninstall`: restores each entry's fields, and then deletes its record. Every later edit is kept."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import command_to_run
from mcp_trim.clients import CLIENTS, OTHER, Client
from mcp_trim.clients.entry import Entry
from mcp_trim.config.state import Record
from mcp_trim.install import autostart, changes, records, routing, transaction, wrapping
from mcp_trim.install.report import InstallReport
from mcp_trim.install.settings_file import client_writes, locate
from mcp_trim.install.store import Store, every_config, locked


def _restore(entry: Entry, record: Record) -> None:
    """Raises UserError if the entry stays as it is, and so still needs its record."""
    if routing.urls(record):
        routing.unroute(entry, record)
    elif record.url:
        raise UserError("`install` did not give it this URL, so its upstream stays.")
    elif record.wrapped or record.launcher:
        wrapping.unwrap(entry, record)


def _take_back(store: Store, report: InstallReport, client: str, lost: Sequence[str]) -> None:
    """`lost` are files that no longer exist. With no client, every plan goes."""
    state, paths = store.state, {*(file.real_path for file in report.files), *lost}
    records.match_entries(state, report.files)
    going = [record for record in state.records if record.file in paths]
    names = {record.name for record in going}
    for entry in report.entries:
        at_its_place = [record for record in going if record.place == entry.place]
        try:
            if record := records.record_of(entry, state):
                going = [each for each in going if each is not record]
                _restore(entry, record)
                going.append(record)  # Last, so that its name is the one that is remembered.
        except UserError as reason:
            entry.leave(reason)
        for record in at_its_place:
            changes.withdraw(entry, record)
    for record in going:
        records.retire(state, record)
    has_plan = records.drop_unused(state, client, names, store.names_with_settings)
    still_installed = {record.client for record in state.records if record.fingerprint}
    for name in [name for name in state.plans if client in ("", name) and name not in still_installed]:
        has_plan |= bool(state.plans.pop(name).edits)
    if routes := dict.fromkeys(record.name for record in going if record.url):
        report.notes.append(f"{store.state_path}: routes removed: {', '.join(routes)}")
    if has_plan:
        report.notes.append(f"{store.state_path}: the settings that `plan` wrote are taken back.")


def _installed_files(stores: Sequence[Store], client: str) -> dict[str, Client]:
    every = (record for store in stores for record in store.state.records)
    return {each.file: CLIENTS.get(each.client, OTHER) for each in every if client in ("", each.client)}


def _what_stays(report: InstallReport, stores: Sequence[Store], client: str) -> Iterator[str]:
    opened = {file.real_path for file in report.files}
    if others := [path for path in _installed_files(stores, client) if path not in opened]:
        yield f"Still installed: {', '.join(others)}"
        yield f"To undo those too: {command_to_run('uninstall', *filter(None, [client]), '--all')}"
    if backups := [str(path) for file in report.files for path in file.backups()]:
        yield f"These backups may hold tokens, and are yours to delete: {', '.join(backups)}"


def uninstall(
    client: str, settings: Path | None, config_path: Path, *, dry_run: bool, everywhere: bool = False
) -> InstallReport:
    """Under whichever config it was installed. With `everywhere`, `client` may be empty, for them all."""
    with locked(dry_run=dry_run):
        report = InstallReport(
            [] if everywhere else locate(CLIENTS[client], settings), dry_run, installs=False
        )
        stores, lost = [Store(path, dry_run=dry_run) for path in every_config(config_path)], []
        for path, its_client in _installed_files(stores, client).items() if everywhere else ():
            if os.path.exists(path):  # noqa: PTH110 (never raises)
                report.opened += locate(its_client, Path(path))
            else:
                lost.append(path)
                report.notes.append(f"{path} is gone, so it is forgotten.")
        for store in stores:
            report.notes += store.notes
            _take_back(store, report, client, lost)
        for entry in report.entries:
            if wrapping.wrapped(entry) and not entry.outcome:
                entry.outcome = "left alone: `install` did not wrap it."
        if not dry_run:
            transaction.commit(lambda: client_writes(report.files) + [w for s in stores for w in s.writes()])
            for store in stores:
                store.mark_saved()
                store.migrate()  # An older proxy no longer needs the upstreams of these entries.
    report.errors += [store.problem for store in stores if store.problem]
    report.notes += _what_stays(report, stores, client)
    if everywhere and not (report.opened or report.notes or report.errors):
        report.notes.append("Nothing is installed.")
    if titles := dict.fromkeys(file.client.title for file in report.files if file.changed):
        report.next_steps += [f"Restart {title}, or reload its MCP servers." for title in titles]
        if autostart.for_this_system().is_on():
            report.next_steps.append("If no other client uses the proxy: `mcp-trim autostart off`")
    return report
