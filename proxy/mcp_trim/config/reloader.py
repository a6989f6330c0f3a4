"""Keeps a running `serve` or `wrap` in step with the config file, and with our file beside it."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.base.logs import fault, log
from mcp_trim.config import last_valid
from mcp_trim.config.file import Config, content_of, settings_in, state_of
from mcp_trim.config.state import State

_SAVE_SECONDS = 0.05  # A file that changed this recently may be changing still.
_EMPTIED_SECONDS = 60  # At a start, a file that has been empty for longer was emptied on purpose.


def _is_blank(content: bytes) -> bool:
    """As a file is when an editor has begun to save it: at most a byte order mark and white space."""
    return not content.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")


def _age(path: Path) -> float:
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return float("inf")


def _differs(file: str, stamp: files.Stamp | None) -> bool:
    """Most users lack one of the files, and `access` says so without the cost of an exception."""
    return files.stamp(file) != stamp if stamp else os.access(file, os.F_OK)


def _saved_content(path: Path) -> bytes:
    """Waits out a save in progress: the first half of a file may be valid, and lack a `hide`."""
    for _ in range(10):
        stamp, content = files.stamp(path), content_of(path)
        # Some editors move the old file away first, which shows on the folder.
        time.sleep(max(0, _SAVE_SECONDS - _age(path if path.exists() else path.parent)))
        if files.stamp(path) == stamp:
            break
    return content


def config_for_wrap(name: str, path: Path | None = None, **flags: object) -> tuple[Config, str]:
    """The config that a wrapped server starts on and, if that is not the file as it stands, why not.

    Raises UserError if the server must not start.
    """
    path = path or files.config_path()
    content = _saved_content(path)
    state, problem = last_valid.state_for(path)
    if _is_blank(content):
        given: dict[str, Any] | None = {}
        if _age(path) < _EMPTIED_SECONDS:
            given = last_valid.recall(path) or {}
        else:
            last_valid.keep(path, content, {})  # So that a first mistake has something to fall back on.
    else:
        inherited = [other for record in state.records if record.name == name for other in record.inherits]
        given, wrong = last_valid.checked(path, content, [name, *inherited])
        problem = wrong or problem
    if given is None:
        raise UserError(f"{problem}\n{name} won't start until this is corrected: it may hide a tool.")
    return Config(path, (content, given), state, **flags), problem


class Reloader:
    def __init__(
        self,
        config: Config,
        apply: Callable[[Config], None] = lambda _config: None,
        read: Callable[[bytes, Path], dict[str, Any]] = settings_in,
        problem: str = "",
    ) -> None:
        """`apply` gets each edited config. It and `read` refuse one by raising UserError."""
        self.config = config
        self.problem = ""  # Why the file as it stands is not in use.
        self._apply, self._read = apply, read
        self._files: list[str] = []  # As strings, which `stat` takes sooner than paths.
        self._stamps: list[files.Stamp | None] = []
        self._read_last = config.content, config.state.as_json()
        if problem:
            self._refuse(problem)
        elif not _is_blank(config.content):
            last_valid.keep(config.path, config.content, config.own)

    def current(self) -> Config:
        """The config to use now. It costs a `stat` of each file unless one has changed."""
        if not self._stamps or any(map(_differs, self._files, self._stamps)):
            try:
                self._reload()
            except UserError as error:
                self._refuse(error.message)
            except Exception as error:  # No edit may end a running proxy.
                self._refuse(f"{self.config.path} can't be applied: {fault(error)}.")
        return self.config

    def _reload(self) -> None:
        # A link may lead elsewhere now.
        self._files = [str(self.config.path), str(files.state_path(self.config.path))]
        is_first, self._stamps = not self._stamps, list(map(files.stamp, self._files))
        content = _saved_content(self.config.path)
        try:
            state, problem = state_of(self.config.path), ""
        except UserError as error:  # The user's edits still apply, since one may hide a tool.
            state, problem = self.config.state, error.message
        read = self._read_last[0] if _is_blank(content) else content, state.as_json()
        # Saving a refused file again retries it, since what it names may have been mended.
        if read != self._read_last or (self.problem and not is_first):
            self._read_last = read
            self._load(read[0], state)
        if problem and problem != self.problem:
            self._refuse(problem)

    def _load(self, content: bytes, state: State) -> None:
        own = self.config.own
        if not _is_blank(content):
            own = self._read(content, self.config.path)
            last_valid.keep(self.config.path, content, own)
        edited = self.config.replaced(content, own, state)
        self._apply(edited)
        self.config, self.problem = edited, ""
        log.info("config_applied", file=str(edited.path), upstreams=len(edited.settings.upstreams))

    def _refuse(self, problem: str) -> None:
        self.problem = problem
        log.error("config_refused", reason=problem, effect="the last valid config stays in use")
