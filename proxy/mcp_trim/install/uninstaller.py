"""`uninstall`: restores each entry's fields, and then deletes its record. Every later edit is kept."""

import os
from collections.abc import Sequence
from pathlib import Path

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import command_to_run
from mcp_trim.clients import CLIENTS, OTHER
from mcp_trim.clients.entry import Entry
from mcp_trim.config.state import Record
from mcp_trim.install import autostart, changes, records, routing, transaction, wrapping
from mcp_trim.install.report import InstallReport
from mcp_trim.install.settings_file import client_writes, locate, open_all
from mcp_trim.install.store import Store, every_config, locked


def _restore(entry: Entry, record: Record) -> bool:
    """Returns whether the entry still needs its record."""
    if routing.urls(record):
        routing.unroute(entry, record)
    elif record.url:
        entry.outcome = "left alone: `install` did not give it this URL, so its upstream stays."
        return True
    elif record.wrapped or record.launcher:
        try:
            wrapping.unwrap(entry, record)
        except UserError as reason:
            entry.leave(reason)
            return True
    return False


def _take_back(store: Store, outcome: InstallReport, client: str, lost: Sequence[str]) -> None:
    """`lost` are files that no longer exist. With no client, every plan goes."""
    state, paths = store.state, {*(file.real_path for file in outcome.files), *lost}
    records.follow(state, outcome.files)
    going = [record for record in state.records if record.file in paths]
    names = {record.name for record in going}
    for entry, record in [(entry, records.record_of(entry, state)) for entry in outcome.entries]:
        is_needed = record and _restore(entry, record)
        for each in [each for each in going if each.place == entry.place]:
            changes.withdraw(entry, each)
        if record:  # Last, so that its name is the one that is remembered.
            going = [each for each in going if each is not record] + ([] if is_needed else [record])
    for record in going:
        records.retire(state, record)
    has_plan = records.tidy(state, client, names, store.names_with_settings)
    still_installed = {record.client for record in state.records if record.fingerprint}
    for name in [name for name in state.plans if client in ("", name) and name not in still_installed]:
        has_plan |= bool(state.plans.pop(name).edits)
    if routes := dict.fromkeys(record.name for record in going if record.url):
        outcome.notes.append(f"{store.state_path}: routes removed: {', '.join(routes)}")
    if has_plan:
        outcome.notes.append(f"{store.state_path}: the settings that `plan` wrote are taken back.")


def _installed_files(stores: Sequence[Store], client: str) -> dict[str, str]:
    """By file, its client."""
    every = (record for store in stores for record in store.state.records)
    return {record.file: record.client for record in every if client in ("", record.client)}


def _what_stays(outcome: InstallReport, stores: Sequence[Store], client: str) -> list[str]:
    notes, opened = [], {file.real_path for file in outcome.files}
    if others := [path for path in _installed_files(stores, client) if path not in opened]:
        notes.append(f"Still installed: {', '.join(others)}")
        notes.append(f"To undo those too: {command_to_run('uninstall', *filter(None, [client]), '--all')}")
    if backups := [str(path) for file in outcome.files for path in file.backups()]:
        notes.append(f"These backups may hold tokens, and are yours to delete: {', '.join(backups)}")
    return notes


def uninstall(
    client: str, settings: Path | None, config_path: Path, *, dry_run: bool, everywhere: bool = False
) -> InstallReport:
    """Under whichever config it was installed. With `everywhere`, `client` may be empty, for them all."""
    with locked(dry_run=dry_run):
        places = {} if everywhere else locate(CLIENTS[client], settings)
        outcome = InstallReport(dry_run, *open_all(CLIENTS[client or OTHER.name], places), installs=False)
        stores, lost = [Store(path, dry_run=dry_run) for path in every_config(config_path)], []
        for path, its_client in _installed_files(stores, client).items() if everywhere else ():
            if os.path.exists(path):  # noqa: PTH110 (never raises)
                opened, errors = open_all(CLIENTS.get(its_client, OTHER), {Path(path): False})
                outcome.files += opened
                outcome.errors += errors
            else:
                lost.append(path)
                outcome.notes.append(f"{path} is gone, so it is forgotten.")
        for store in stores:
            outcome.notes += store.notes
            _take_back(store, outcome, client, lost)
        for entry in outcome.entries:
            if wrapping.wrapped(entry) and not entry.outcome:
                entry.outcome = "left alone: `install` did not wrap it."
        if not dry_run:
            transaction.commit(
                lambda: [*client_writes(outcome.files), *(w for s in stores for w in s.writes())]
            )
            for store in stores:
                store.mark_saved()
                store.migrate()  # An older proxy no longer needs the upstreams of these entries.
    outcome.errors += [store.problem for store in stores if store.problem]
    outcome.notes += _what_stays(outcome, stores, client)
    if everywhere and not (outcome.files or outcome.notes or outcome.errors):
        outcome.notes.append("Nothing is installed.")
    if titles := dict.fromkeys(file.client.title for file in outcome.files if file.changed):
        outcome.next_steps += [f"Restart {title}, or reload its MCP servers." for title in titles]
        if autostart.for_this_system().is_on():
            outcome.next_steps.append("If no other client uses the proxy: `mcp-trim autostart off`")
    return outcome
