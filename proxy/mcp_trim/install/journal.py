"""What `install` did, so that `uninstall` undoes that and no more. It may hold URLs, so it is private."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config.edits import Keys
from mcp_trim.install.transaction import Write

Kind = Literal["wrapped", "routed", "awaits login", "routed by hand"]
Written = dict[str, dict[str, dict[str, Any]]]  # By config file, then by name: the keys and their values.


class Change(BaseModel):
    """What was done to one entry."""

    kind: Kind
    keys: Keys  # Of the entry.
    name: str  # For `wrap --name`, or of the upstream.
    client: str = ""
    fingerprint: str = ""  # Of the entry as the user wrote it.
    config: str = ""  # The file that holds the upstream.
    account: str = ""  # The upstream's `oauth.account`.
    route: str = ""
    replaced: dict[str, tuple[str | None, str]] = {}  # By key: before, and after.
    added: list[Keys] = []  # Paths to keys that weren't there.

    def add(self, fields: dict[str, Any], group: str, key: str, value: str) -> None:
        """Add to `env` or `headers`, unless the user has set that key."""
        if group not in fields:
            self.added.append((group,))
        if key not in (fields.get(group) or {}):
            fields[group] = {**(fields.get(group) or {}), key: value}
            self.added.append((group, key))

    def replace(self, fields: dict[str, Any], key: str, value: str) -> None:
        before = fields.get(key)
        self.replaced[key] = before if isinstance(before, str) else None, value
        fields[key] = value

    def undo(self, fields: dict[str, Any]) -> None:
        """A value that the user has changed since, and a group that they have added to, stay."""
        for key, (before, after) in self.replaced.items():
            if fields.get(key) == after:
                fields[key] = before
                if before is None:
                    del fields[key]
        for group, *inner in reversed(self.added):
            if inner and isinstance(fields.get(group), dict):
                fields[group].pop(inner[0], None)
            elif not inner and not fields.get(group):
                fields.pop(group, None)


class Journal(BaseModel):
    changes: dict[str, list[Change]] = {}  # By the real path of the settings file.
    # By settings file, the names that entries had before `uninstall`. Their settings and logins stay.
    former: dict[str, list[Change]] = {}
    # By settings file: an entry's keys, and a tool of ours that was added to its list of approved tools.
    approved: dict[str, list[tuple[Keys, str]]] = {}
    upstreams: Written = {}  # Those that `install` added to the config.
    extended: Written = {}  # What it added to those that had only settings.
    clients: Written = {}  # What it added under `clients:`.
    _as_read: bytes = b""

    def of(self, settings_file: str) -> list[Change]:
        return self.changes.setdefault(settings_file, [])

    def note(self, settings_file: str, change: Change) -> None:
        """An earlier change with the same keys and another name stays: its entry may have been renamed."""
        changes = self.of(settings_file)
        for number, earlier in enumerate(changes):
            if (earlier.keys, earlier.name) == (change.keys, change.name):
                changes[number] = change
                return
        changes.append(change)

    def every_change(self) -> Iterator[Change]:
        for changes in self.changes.values():
            yield from changes

    def write(self) -> Write:
        record = self.model_copy(update={key: {k: v for k, v in part.items() if v} for key, part in self})
        text = json.dumps(record.model_dump(exclude_defaults=True), indent=2)  # A path may not be UTF-8.
        return Write(_path(), self._as_read, text.encode() if self._as_read or text != "{}" else b"")


def _path() -> Path:
    return files.data_dir() / "installs.json"


@contextlib.contextmanager
def opened(*, read_only: bool) -> Iterator[Journal]:
    """One command at a time may change it, and the others wait."""
    path = _path()
    with contextlib.ExitStack() as stack:
        try:
            if not read_only:
                stack.enter_context(files.locked(path))
            content = path.read_bytes() if path.exists() else b""
            journal = Journal.model_validate(json.loads(content or b"{}"))
        except OSError as error:
            fix = "Free some space, or set MCP_TRIM_DATA_DIR to a writable folder."
            raise UserError(f"{path} can't be used: {error.strerror}. {fix}") from None
        except ValueError:
            fix = "Delete it. Earlier installs must then be undone from their backups."
            raise UserError(f"{path}, the record of what `install` did, is damaged. {fix}") from None
        journal._as_read = content
        yield journal


def read() -> Journal:
    with opened(read_only=True) as journal:
        return journal
