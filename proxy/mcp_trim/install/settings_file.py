"""A client's settings file: its entries as plain data, and a careful way to save them."""

import contextlib
import itertools
import json
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.install import jsonc
from mcp_trim.install.clients import ClientFormat


@dataclass
class Entry:
    """One server. A change to `fields` is a change to the file, once that is saved."""

    keys: tuple[str, ...]  # From the top of the file.
    fields: dict[str, Any]
    outcome: str = ""  # What the report says of it.

    @property
    def name(self) -> str:
        return self.keys[-1]

    @property
    def project(self) -> str:
        """Claude Code keeps each project's servers in the user's file."""
        return self.keys[1] if self.keys[0] == "projects" else ""

    @property
    def connection(self) -> dict[str, Any]:
        """Where the command or URL is. The Cline CLI writes them under `transport`."""
        nested = self.fields.get("transport")
        return nested if isinstance(nested, dict) else self.fields

    @property
    def runs_command(self) -> bool:
        """With both a command and a URL, `type` decides."""
        fields = self.connection
        names_url = fields.get("url") and fields.get("type", "stdio") != "stdio"
        return bool(fields.get("command")) and not names_url

    def leave(self, reason: str) -> None:
        self.outcome = f"left alone: {reason}"


class LeftAloneError(Exception):
    """Why an entry stays as it is."""


def _found(value: object, pattern: tuple[str, ...], keys: tuple[str, ...] = ()) -> Iterator[Entry]:
    if not isinstance(value, dict):
        return
    if not pattern:
        yield Entry(keys, value)
        return
    for key in value if pattern[0] == "*" else pattern[:1]:
        yield from _found(value.get(key), pattern[1:], (*keys, key))


class SettingsFile:
    def __init__(self, client: ClientFormat, path: Path, *, in_project: bool = False) -> None:
        """Raises UserError if the file can't be read."""
        self.client, self.path, self.in_project = client, path, in_project
        self._text, self._value = self._read()
        self.entries = self._entries(self._value)
        self._as_read = self._snapshot(self.entries)

    def _read(self) -> tuple[str, dict[str, Any]]:
        try:
            text = self.path.read_bytes().decode()
            value = jsonc.loads(text)
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self._error(f"line {line}: not UTF-8. Save it as UTF-8 text") from None
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise self._error(
                f"{place}: not valid JSON: {error.msg.removesuffix(' at')}. Correct it"
            ) from None
        except (RecursionError, ValueError):
            raise self._error("is nested too deeply or holds a huge number. Correct it") from None
        if not isinstance(value, dict):
            raise self._error(f'line 1: must be an object, such as {{"{self.client.groups[0][0]}": {{}}}}')
        return text, value

    def _entries(self, value: object) -> list[Entry]:
        return [entry for group in self.client.groups for entry in _found(value, (*group, "*"))]

    @staticmethod
    def _snapshot(entries: list[Entry]) -> dict[tuple[str, ...], str]:
        return {entry.keys: json.dumps(entry.fields) for entry in entries}

    def _error(self, problem: str) -> UserError:
        return UserError(printable(f"{self.path}: {problem}. The file was left untouched."))

    @property
    def changed(self) -> bool:
        return self._snapshot(self.entries) != self._as_read

    def save(self) -> Path:
        """Returns the backup's path. The client may be running, so what it wrote meanwhile is kept."""
        text, value = self._read()
        current = {entry.keys: entry for entry in self._entries(value)}
        ours, theirs = self._snapshot(self.entries), self._snapshot(list(current.values()))
        for entry in self.entries:
            if ours[entry.keys] != self._as_read[entry.keys]:
                if theirs.get(entry.keys) != self._as_read[entry.keys]:
                    raise self._error(f"{entry.name} was edited just now. Run the command again")
                current[entry.keys].fields.clear()
                current[entry.keys].fields.update(entry.fields)
        if not os.access(self.path, os.W_OK):
            raise self._error("is read-only. Make it writable, or edit it by hand")
        try:
            status, backup = self.path.stat(), self._backup_path()
            files.write_atomically(backup, text.encode())
            files.write_atomically(
                self.path, jsonc.rewritten(text, value).encode(), stat.S_IMODE(status.st_mode)
            )
        except OSError as error:
            raise self._error(f"cannot be saved with a backup: {error.strerror}") from None
        if hasattr(os, "chown"):
            with contextlib.suppress(OSError):  # Under sudo, the user must still be able to read it.
                os.chown(self.path, status.st_uid, status.st_gid)
        return backup

    def _backup_path(self) -> Path:
        """Beside the file, but never where git might pick up its secrets."""
        folder = self.path.parent
        if any((parent / ".git").exists() for parent in (folder.resolve(), *folder.resolve().parents)):
            folder = files.data_dir() / "backups"
        names = (folder / f"{self.path.name}.mcp-trim-{number}.bak" for number in itertools.count(1))
        return next(path for path in names if not path.exists())


def locate(client: ClientFormat, given: Path | None) -> dict[Path, bool]:
    """The client's settings files, and whether each came with the project in the current folder."""
    if given:
        return {given.expanduser().absolute(): False}
    places = {path.absolute(): False for path in client.user_files()}
    for name in client.project_files:
        places.setdefault(Path(name).absolute(), True)
    existing = {path.resolve(): path for path in places if os.path.isfile(path)}  # noqa: PTH113 (never raises)
    if not existing:
        looked = "".join(f"\n  {printable(str(path))}" for path in places)
        fix = f"Add a server in {client.title} first, or name the file with --settings."
        raise UserError(f"No settings file of {client.title} was found. {fix} These were tried:{looked}")
    return {path: places[path] for path in existing.values()}
