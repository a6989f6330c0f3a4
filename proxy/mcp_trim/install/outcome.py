"""What one run of `install` or `uninstall` does, and the one step that writes all of it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mcp_trim.config.editor import Editor, editing
from mcp_trim.install import transaction
from mcp_trim.install.clients import ClientFormat
from mcp_trim.install.entry import Entry
from mcp_trim.install.journal import Journal
from mcp_trim.install.settings_file import SettingsFile


@dataclass
class Outcome:
    client: ClientFormat
    dry_run: bool
    files: list[SettingsFile]
    errors: list[str]  # A file that can't be read doesn't hold up the others.
    installs: bool = True
    notes: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    config_edits: dict[Path, Callable[[Editor], None]] = field(default_factory=dict)  # By config file.

    @property
    def entries(self) -> list[Entry]:
        return [entry for file in self.files for entry in file.entries]

    @property
    def changed(self) -> bool:
        return any(file.changed for file in self.files)

    def commit(self, journal: Journal) -> None:
        """Writes the journal, the config and the client's files, or none of them. Raises UserError."""
        editors: list[Editor] = []

        def prepare() -> list[transaction.Write]:
            editors[:] = map(Editor, self.config_edits)
            for editor in editors:
                self.config_edits[editor.path](editor)
            writes = [journal.write()]
            writes += [transaction.Write(e.path, *e.pending()) for e in editors if e.changed]
            for file in self.files:
                writes += file.writes(taken={write.path for write in writes})
            return writes

        if self.dry_run:
            return
        with contextlib.ExitStack() as locks:
            for path in self.config_edits:
                locks.enter_context(editing(path))  # Only for its lock.
            transaction.commit(prepare)
            for editor in editors:
                if editor.changed:
                    editor.keep_as_last_valid()
