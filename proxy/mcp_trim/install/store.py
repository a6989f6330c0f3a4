"""The config and our file beside it, for a command that changes them. One such command runs at a time."""

import contextlib
import copy
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config import last_valid
from mcp_trim.config.editor import Editor
from mcp_trim.config.file import Config, content_of, state_of
from mcp_trim.config.state import State
from mcp_trim.install import migration, transaction
from mcp_trim.install.transaction import Write

Writes = Callable[[], Sequence[Write]]  # Called again if a file is edited meanwhile.


def _index_path() -> Path:
    """It lists the configs that have our file beside them, so that `uninstall` finds them all."""
    return files.data_dir() / "configs.json"


def _indexed() -> list[str]:
    with contextlib.suppress(ValueError, TypeError):  # `--config` still finds one that is lost here.
        return [*map(str, json.loads(content_of(_index_path()) or b"[]"))]
    return []


def every_config(current: Path) -> list[Path]:
    """The newest first."""
    paths = [*map(Path, reversed(_indexed())), *migration.configs(current), current]
    return list({path.resolve(): path for path in paths}.values())


class Store:
    def __init__(self, given: Path | None, *, dry_run: bool) -> None:
        """What an earlier version wrote is taken over at once. With `dry_run`, that too is only in memory."""
        self.given, self.path, self.dry_run = given, given or files.config_path(), dry_run
        self.state_path = files.state_path(self.path)
        self._saved = content_of(self.state_path)
        self.state = State.parse(self._saved, self.path)
        self.notes: list[str] = []
        self.problem = ""  # Why an earlier version's settings could not be taken out of the config.
        if not dry_run:
            for path in (self.path, _index_path(), last_valid.copy_path(self.path).with_suffix("")):
                files.remove_drafts(path)
        self.migrate()

    def migrate(self) -> None:
        moved = migration.Migration(self.path, self.state, dry_run=self.dry_run)
        if moved.writes:
            self.commit(after=lambda: moved.writes)
        if self.dry_run and moved.editor:
            self.editor = moved.editor
        self.notes, self.problem = moved.notes, moved.problem

    @cached_property
    def editor(self) -> Editor:
        return Editor(self.path)

    @cached_property
    def own(self) -> tuple[bytes, dict[str, Any]]:
        """The config's content and settings. Raises UserError if it is wrong."""
        return self.editor.result()

    @property
    def config(self) -> Config:
        """As it is now. It doesn't follow later changes to the state."""
        return Config(self.given, self.own, copy.deepcopy(self.state))

    @property
    def names_with_settings(self) -> Collection[str]:
        """In the user's config. While that is wrong, any name may have some."""
        with contextlib.suppress(UserError):
            return list(self.own[1].get("upstreams", ()))
        return [record.name for record in self.state.former]

    def other_states(self) -> dict[str, State]:
        """By the path of each other config that `install` was run with."""
        others = (path for path in _indexed() if path != str(self.path.resolve()))
        return {path: state_of(Path(path)) for path in others}

    def writes(self) -> list[Write]:
        content, index, real_path = self.state.as_json(), _indexed(), str(self.path.resolve())
        writes = [Write(self.state_path, self._saved, content)]
        if content and real_path not in index:
            listed = json.dumps([*index, real_path]).encode()
            writes.insert(0, Write(_index_path(), content_of(_index_path()), listed))
        return writes

    def commit(self, before: Writes = list, after: Writes = list) -> None:
        """Writes our file, between other files. Raises UserError, and then none has changed."""
        if not self.dry_run:
            transaction.commit(lambda: [*before(), *self.writes(), *after()])
            self.mark_saved()

    def mark_saved(self) -> None:
        self._saved = self.state.as_json()
        last_valid.keep_state(self.path, self.state)

    @contextlib.contextmanager
    def on_trial(self) -> Iterator[None]:
        """Meanwhile our file has the state as it is now, so that a running proxy serves the new routes."""
        before, trial = self._saved, self.state.as_json()
        transaction.commit(self.writes)
        try:
            yield
        finally:
            transaction.commit(lambda: [Write(self.state_path, trial, before)])


def locked(*, dry_run: bool = False) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if dry_run else files.locked(files.data_dir() / "installs.json")


@contextlib.contextmanager
def opened(given: Path | None, *, dry_run: bool = False) -> Iterator[Store]:
    with locked(dry_run=dry_run):
        yield Store(given, dry_run=dry_run)


def read(given: Path | None) -> Config:
    """For a command that only reads, but must tell what an earlier version installed or planned."""
    return Store(given, dry_run=True).config
