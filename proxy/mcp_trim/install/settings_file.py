"""A client's settings file: its entries as plain data, and the text that holds our changes to them."""

import glob
import itertools
import json
import os
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from mcp_trim.base import files, jsonc
from mcp_trim.base.errors import UserError, printable
from mcp_trim.clients import CLIENTS, Client
from mcp_trim.clients.entry import Entry
from mcp_trim.config.state import State
from mcp_trim.install.transaction import Write
from mcp_trim.protocol.jsonrpc import Keys


def _objects_at(value: object, pattern: Keys, keys: Keys = ()) -> Iterator[tuple[Keys, dict[str, Any]]]:
    if not isinstance(value, dict):
        return
    if not pattern:
        yield keys, value
        return
    for key in value if pattern[0] == "*" else pattern[:1]:
        yield from _objects_at(value.get(key), pattern[1:], (*keys, key))


class SettingsFile:
    def __init__(self, client: Client, path: Path, *, in_project: bool = False) -> None:
        self.client, self.path, self.in_project = client, path, in_project
        self.real_path = str(path.resolve())
        self.backup: Path | None = None
        self.error = ""  # Why it can't be read. Then it has no entries.
        try:
            document = self._read()[1]
        except UserError as error:
            document, self.error = {}, error.message
        self.entries = [Entry(client, path, in_project, document, keys) for keys in self._servers(document)]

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
            fix = "Remove the ``` lines" if error.doc[error.pos :].startswith("```") else "Correct it"
            raise self._error(f"{place}: not valid JSON: {error.msg.removesuffix(' at')}. {fix}") from None
        except (RecursionError, ValueError):
            raise self._error("is nested too deeply or holds a huge number. Correct it") from None
        if not isinstance(value, dict):
            raise self._error(f'line 1: must be an object, such as {{"{self.client.groups[0][0]}": {{}}}}')
        return text, value

    def _servers(self, document: object) -> dict[Keys, dict[str, Any]]:
        groups = self.client.groups
        found = dict(pair for group in groups for pair in _objects_at(document, (*group, "*")))
        for group in groups:  # A group inside a group, such as `mcp.servers`, may be a server of that name.
            if group in found and isinstance(found[group].get("type"), str):
                found = {keys: fields for keys, fields in found.items() if keys[:-1] != group}
            else:
                found.pop(group, None)
        return found

    def _error(self, problem: str) -> UserError:
        return UserError(printable(f"{self.path}: {problem}. The file was left untouched."))

    @property
    def changed(self) -> list[Entry]:
        return [entry for entry in self.entries if json.dumps(entry.fields) != entry.as_read]

    def writes(self, taken: Container[Path] = ()) -> list[Write]:
        """A backup, and the file as it is now with our changes. What the client has saved since is kept.

        `taken` are the paths that other files' backups will have.
        """
        if not self.changed:
            return []
        text, document = self._read()
        current = self._servers(document)
        for entry in self.changed:
            if json.dumps(current.get(entry.keys)) != entry.as_read:
                raise self._error(f"{entry.name} was edited just now. Run the command again")
            current[entry.keys].clear()
            current[entry.keys].update(entry.fields)
        if not os.access(self.path, os.W_OK):
            raise self._error("is read-only. Make it writable, or edit it by hand")
        self.backup = next(path for path in self._backup_paths() if not path.exists() and path not in taken)
        before, after = text.encode(), jsonc.rewritten(text, document).encode()
        return [Write(self.backup, b"", before), Write(self.path, before, after, mode=None)]

    def _backup_paths(self) -> Iterator[Path]:
        """Beside the file, but never where git might pick up its secrets."""
        folder = self.path.parent
        if any((parent / ".git").exists() for parent in (folder.resolve(), *folder.resolve().parents)):
            folder = files.data_dir() / "backups"
        return (folder / f"{self.path.name}.mcp-trim-{number}.bak" for number in itertools.count(1))

    def backups(self) -> list[Path]:
        return sorted(next(self._backup_paths()).parent.glob(f"{glob.escape(self.path.name)}.mcp-trim-*.bak"))

    def remove_drafts(self) -> None:
        for path in (self.path, next(self._backup_paths()).with_name(self.path.name)):
            files.remove_drafts(path)


def _usual_places(client: Client) -> dict[Path, bool]:
    """Where its files may be, and whether each would come with the project in the current folder."""
    places = {path.absolute(): False for path in client.user_files()}
    return places | {
        path: True for name in client.project_files if (path := Path(name).absolute()) not in places
    }


def _existing(client: Client, places: dict[Path, bool]) -> list[SettingsFile]:
    """Of several paths to one file, the first counts."""
    by_real_path: dict[Path, Path] = {}
    for path in filter(os.path.isfile, places):
        by_real_path.setdefault(path.resolve(), path)
    return [SettingsFile(client, path, in_project=places[path]) for path in by_real_path.values()]


def locate(client: Client, given: Path | None) -> list[SettingsFile]:
    """The file that was given, or else the client's usual ones. Raises UserError if there is none."""
    if given:
        return [SettingsFile(client, given.expanduser().absolute())]
    if not (places := _usual_places(client)):
        raise UserError("Name the client's file, the one with an `mcpServers` table, with --settings.")
    if not (found := _existing(client, places)):
        looked = "".join(f"\n  {printable(str(path))}" for path in places)
        fix = f"Add a server in {client.title} first, or name the file with --settings."
        raise UserError(f"No settings file of {client.title} was found. {fix} These were tried:{looked}")
    return found


def known_files(state: State) -> Iterator[SettingsFile]:
    """Of every client on this machine: its usual files, and those that `install` changed."""
    for client in CLIENTS.values():
        places = _usual_places(client)
        for path in (Path(record.file) for record in state.records if record.client == client.name):
            places.setdefault(path, any(map(path.match, client.project_files)))
        yield from _existing(client, places)


def client_writes(opened: Sequence[SettingsFile]) -> list[Write]:
    writes: list[Write] = []
    for file in opened:
        file.remove_drafts()
        writes += file.writes(taken={write.path for write in writes})
    return writes
