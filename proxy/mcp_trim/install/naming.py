"""Gives an entry its record: the name that its settings go by and, for a URL, its route and its account.

Two entries share a name only if they are the same server, reached without credentials of ours.
"""

import os
import secrets
from collections.abc import Sequence

from mcp_trim.clients.entry import Entry
from mcp_trim.config.file import Config
from mcp_trim.config.names import free_name
from mcp_trim.config.settings import OAuthClient, UpstreamSettings
from mcp_trim.config.state import Record, State
from mcp_trim.install import records
from mcp_trim.install.settings_file import SettingsFile


def new_id() -> str:
    """Never used twice, so a stale route or login can't come to mean another server or account."""
    return secrets.token_hex(4)


class Names:
    """Ask for the commands first, and in the order of the files, to get the same names each time."""

    def __init__(self, config: Config, state: State, files: Sequence[SettingsFile]) -> None:
        self._state = state
        self._own = {name: UpstreamSettings.of(own) for name, own in config.own.get("upstreams", {}).items()}
        self._entries = {entry.place: entry for file in files for entry in file.entries}
        self._opened = {file.real_path for file in files}

    def record_for(self, entry: Entry, *, needs_login: bool = False) -> Record:
        """Adds it to the state. `needs_login` is whether the server has asked this entry for one."""
        record = Record(entry.client.name, *entry.place, fingerprint=entry.fingerprint())
        earlier = self._predecessor(entry)
        # The record of this very entry: at the same place, and unedited since.
        same = earlier and (earlier.place, earlier.fingerprint) == (entry.place, record.fingerprint)
        if earlier and earlier in self._state.records:
            if same:  # It was waiting for a login, or the command that wrote it was killed.
                return earlier
            records.retire(self._state, earlier)
        has_login = bool(earlier and same and earlier.signs_in)
        if not entry.runs_command:
            record.url, record.signs_in = entry.url, needs_login or has_login or entry.client.signs_in(entry)
        record.name = self._name(entry, record, earlier, bool(same))
        if record.url:
            record.route = f"{record.name}/{new_id()}"
            record.account = earlier.account if earlier and has_login else self._account(record)
        if earlier and earlier.place == entry.place:
            record.approved = earlier.approved
        # What the user hid from it stays hidden under a new name.
        sources = [earlier.name, *earlier.inherits] if earlier else self._same_server(entry)
        record.inherits = [name for name in sources if name != record.name]
        self._state.records.append(record)
        return record

    def _predecessor(self, entry: Entry) -> Record | None:
        """The record of the entry that this one replaces: at its place, or else renamed or moved."""
        known = [*reversed(self._state.records), *self._state.former]
        if at_its_place := [record for record in known if record.place == entry.place]:
            return at_its_place[0]
        for record in known:
            is_read = record.file in self._opened or not os.path.exists(record.file)  # noqa: PTH110 (never raises)
            if record.client == entry.client.name and is_read and record.place not in self._entries:
                old_name = record.keys[-1]
                if old_name == entry.name or record.fingerprint == entry.fingerprint(old_name):
                    return record
        return None

    def _name(self, entry: Entry, record: Record, earlier: Record | None, is_unchanged: bool) -> str:
        """The first that fits of: its last name, its entry's, and that of the same server elsewhere."""

        def fits(name: str) -> bool:
            had_it = bool(is_unchanged and earlier and earlier.name == name)
            return not entry.client.splits_word(name) and self._fits(name, entry, record, had_it)

        base, used = free_name(entry.name, ()), {each.name for each in self._state.records}
        wanted = [earlier.name] if earlier else []
        wanted += [name for name in (entry.name, base) if name in {*self._own, *used}]
        wanted += [each.name for each in self._state.records if each.fingerprint == record.fingerprint]
        wanted += [name for name, own in self._own.items() if record.url and own.url == record.url]
        others = {keys[-1] for _, keys in self._entries} | {each.name for each in self._state.former}
        others -= {entry.name, base}
        return next(filter(fits, wanted), "") or free_name(entry.name, {*used, *others, *self._own})

    def _fits(self, name: str, entry: Entry, record: Record, had_it: bool) -> bool:
        """Whether the name is free or the same server's, and lends the entry no one else's credentials."""
        own, sharers = self._own.get(name, UpstreamSettings()), self._sharers(name)
        if own.command or own.headers or own.url not in ("", record.url):
            return False
        if any(
            each.fingerprint not in ("", record.fingerprint) or each.url != record.url for each in sharers
        ):
            return False
        accounts = [own.oauth.account] * bool(own.url) + [each.account for each in sharers]
        has_login = any(records.has_login(record.url, account) for account in accounts)
        if not (has_login or own.oauth != OAuthClient() or any(each.signs_in for each in (record, *sharers))):
            return True
        # A login belongs to one entry: the one that it was made for, or that the user named it after.
        if sharers or had_it or not (own.url or own.oauth != OAuthClient()):
            return not sharers
        another_had_it = any(each.name == name for each in self._state.former)
        return name == entry.name and not another_had_it and not entry.connection.get("headers")

    def _sharers(self, name: str) -> list[Record]:
        return [record for record in self._state.records if record.name == name]

    def _account(self, record: Record) -> str:
        if sharers := self._sharers(record.name):
            return sharers[0].account
        return "" if self._own.get(record.name, UpstreamSettings()).url else new_id()

    def _same_server(self, entry: Entry) -> list[str]:
        """The entry's name, if that stands for the same server under other credentials."""
        urls = [
            self._own.get(entry.name, UpstreamSettings()).url,
            *(r.url for r in self._sharers(entry.name)),
        ]
        ours, *theirs = (url.partition("?")[0].rstrip("/") for url in (entry.url, *urls))
        return [entry.name] if not entry.runs_command and ours in theirs else []
