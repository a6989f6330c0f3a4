"""Keeps our records in step with the entries, which users rename, copy and replace."""

import copy
import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from yarl import URL

from mcp_trim.base.files import stamp
from mcp_trim.clients.entry import Entry
from mcp_trim.config.state import Record, State
from mcp_trim.install import routing, wrapping
from mcp_trim.install.settings_file import SettingsFile, known_files
from mcp_trim.net.remote import as_url
from mcp_trim.oauth import login_files


def _is_of_same_file(record: Record, entry: Entry) -> bool:
    """A file that is gone may have moved here, with its project's folder."""
    is_alike = (record.client, tuple(record.keys)) == (entry.client.name, entry.keys)
    return record.file == entry.real_path or (is_alike and not os.path.exists(record.file))  # noqa: PTH110


def record_of(entry: Entry, state: State) -> Record | None:
    """Of an entry that goes through mcp-trim. It may have been made at another place."""
    if wrapped := wrapping.wrapped(entry):
        in_file = [r for r in state.records if _is_of_same_file(r, entry) and not (r.url or r.shared_url)]
        fitting = [r for r in in_file if r.name == wrapped.name]
        fitting = fitting or [r for r in in_file if r.place == entry.place]
    else:
        fitting = [record for record in state.records if routing.uses(entry, record)]
    return max(fitting, key=lambda r: (r.place == entry.place, r.file == entry.real_path), default=None)


def has_changed(state: State, entry: Entry) -> bool:
    """Whether it was `install` that wrapped or routed the entry, under this state's config."""
    return bool((record := record_of(entry, state)) and (record.wrapped or record.replaced))


def match_entries(state: State, opened: Sequence[SettingsFile]) -> None:
    """Gives a record at its own place to each entry that relies on ours, in any client's file."""
    for each in (*state.records, *state.former):  # A file may have become a link, as into a dotfiles folder.
        each.file = os.path.realpath(each.file)
    entries = [entry for file in opened for entry in file.entries]
    if any(record.url for record in state.records):  # A routed entry may have been copied to another file.
        entries += [entry for file in known_files(state) for entry in file.entries if not entry.runs_command]
    by_place = {entry.place: entry for entry in reversed(entries)}
    for entry in by_place.values():
        if not (record := record_of(entry, state)):
            # The user wrote this /mcp/NAME, so there is nothing to restore, but it must go on being served.
            if served := next((r for r in state.records if routing.may_reach(entry, r)), None):
                by_hand = Record(entry.client.name, *entry.place, served.name, shared_url=entry.url)
                connection = {
                    key: getattr(served, key) for key in ("url", "transport", "account", "inherits")
                }
                state.records.append(replace(by_hand, **connection))
            continue
        original = by_place.get(record.place)
        is_renamed = _is_of_same_file(record, entry) and not (
            original and record_of(original, state) is record
        )
        if record.place != entry.place and not is_renamed:
            state.records.append(record := copy.deepcopy(record))
            record.client = entry.client.name
        record.file, record.keys = entry.place
        if wrapped := wrapping.wrapped(entry):
            record.name = wrapped.name


def of_installed(state: State, opened: Sequence[SettingsFile], proxy: URL) -> dict[Entry, Record]:
    """The entries that go through mcp-trim. One that the user set up by hand gets a record here."""
    match_entries(state, opened)
    installed = {}
    for entry in (entry for file in opened for entry in file.entries):
        if record := record_of(entry, state):
            installed[entry] = record
            continue
        if wrapped := wrapping.wrapped(entry):
            installed[entry] = Record(entry.client.name, *entry.place, wrapped.name, entry.fingerprint())
        elif (name := routing.routed_name(entry, proxy)) is not None:
            installed[entry] = Record(entry.client.name, *entry.place, name, shared_url=entry.url)
        else:
            continue
        state.records.append(installed[entry])
    return installed


def switched_off(state: State) -> dict[tuple[str, str], float]:
    """The routed servers that their clients' files have lost or disabled, though the proxy still serves them.

    By client and name, it has when that file was saved: a later use shows that the entry has only moved.
    A file that can't be read, as from a container, may still have its entry.
    """
    routed = [record for record in state.records if record.url]
    opened = [file for file in known_files(state) if not file.error] if routed else []
    entries = [entry for file in opened for entry in file.entries if not entry.disabled]
    read = {file.real_path for file in opened}

    def is_used(record: Record) -> bool:
        its_own = (entry for entry in entries if entry.client.name == record.client)
        return record.file not in read or any(
            routing.uses(entry, record) or routing.may_reach(entry, record) for entry in its_own
        )

    used = {(record.client, record.name) for record in routed if is_used(record)}
    gone = (record for record in routed if (record.client, record.name) not in used)
    # A file's clock is coarser than ours.
    return {(each.client, each.name): (stamp(each.file) or [0])[0] / 1e9 + 1 for each in gone}


def has_login(url: str, account: str) -> bool:
    try:
        return bool(url) and login_files.path_for_url(as_url(url), account).exists()
    except ValueError:  # It holds a ${VAR}.
        return False


def retire(state: State, record: Record) -> None:
    """Keeps only what the entry needs to get its settings and its login back."""
    state.records.remove(record)
    former = Record(record.client, *record.place, record.name, record.fingerprint, record.inherits)
    if has_login(record.url, record.account):
        former.account, former.signs_in = record.account, True
    state.former = [*(each for each in state.former if each.place != record.place), former]


def drop_unused(
    state: State, client: str, names_before: Collection[str], with_settings: Collection[str]
) -> bool:
    """Forgets what no entry needs after a command on this client. Returns whether planned settings went.

    `names_before` are those that its entries had, and `with_settings` those that the user's config has.
    """
    places = {record.place for record in state.records}
    state.former = [
        each
        for each in state.former
        if each.place not in places and (each.signs_in or {each.name, *each.inherits} & {*with_settings})
    ]
    unused = {*names_before} - {record.name for record in state.records}
    not_its_own = {*names_before} - {record.name for record in state.records if record.client == client}
    dropped = state.drop_planned(filter(None, state.plans), lambda edit: edit.server in unused)
    # A plan with no client is also for the servers of the config and of `serve`'s command line.
    dropped += state.drop_planned([""], lambda edit: edit.server in unused - {"", *with_settings})
    return bool(dropped + state.drop_planned([client], lambda edit: edit.server in not_its_own))
