"""What `install` did, so that `uninstall` undoes that and no more. It may hold URLs, so it is private."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from mcp_trim.base import files
from mcp_trim.base.errors import UserError


class Change(BaseModel):
    kind: Literal["wrapped", "routed", "awaits login"]
    keys: tuple[str, ...]  # Of the entry.
    name: str  # For `wrap --name`, or of the upstream.
    fingerprint: str = ""  # Of a wrapped command.
    config: str = ""  # The file that holds the upstream.
    route: str = ""
    replaced: dict[str, tuple[str | None, str]] = Field(default_factory=dict)  # By key: before, and after.
    added: list[tuple[str, ...]] = Field(default_factory=list)  # Paths to keys that weren't there.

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
    changes: dict[str, list[Change]] = Field(default_factory=dict)  # By settings file.
    upstreams: dict[str, dict[str, dict[str, str]]] = Field(default_factory=dict)  # By config file and name.

    def of(self, settings_file: Path) -> list[Change]:
        return self.changes.setdefault(str(settings_file.resolve()), [])

    def note(self, settings_file: Path, change: Change) -> None:
        """An earlier change under the same key stays, since its entry may have been renamed."""
        changes = self.of(settings_file)
        changes[:] = [old for old in changes if (old.keys, old.name) != (change.keys, change.name)]
        changes.append(change)

    def every_change(self) -> Iterator[Change]:
        for changes in self.changes.values():
            yield from changes

    def save(self) -> None:
        files.write_atomically(_path(), self.model_dump_json(indent=2, exclude_defaults=True).encode())


def _path() -> Path:
    return files.data_dir() / "installs.json"


@contextlib.contextmanager
def opened(*, dry_run: bool) -> Iterator[Journal]:
    """One command at a time may change it."""
    path = _path()
    with contextlib.ExitStack() as stack:
        try:
            if not dry_run:
                stack.enter_context(files.locked(path))
            journal = Journal.model_validate_json(path.read_bytes()) if path.exists() else Journal()
        except OSError as error:
            fix = "Set MCP_TRIM_DATA_DIR to a writable folder."
            raise UserError(f"{path} can't be used: {error.strerror}. {fix}") from None
        except ValidationError:
            fix = "Delete it. Earlier installs must then be undone from their backups."
            raise UserError(f"{path}, the record of what `install` did, is damaged. {fix}") from None
        yield journal
