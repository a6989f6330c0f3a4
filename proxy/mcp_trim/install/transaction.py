"""Replaces several files in order, and puts them back if one fails. What others save meanwhile is kept.

A kill can stop it half-way, so callers choose an order in which every entry works after each file.
"""

import contextlib
import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable

_ATTEMPTS = 3
_FIX = "Nothing was changed. Free some space or make its folder writable, then run the command again."


class Write(NamedTuple):
    path: Path
    before: bytes  # What `after` was made from. Empty if there was no file.
    after: bytes  # Empty to delete it.
    mode: int | None = 0o600  # None keeps the file's permissions and its owner.


class _EditedError(Exception):
    """Another program saved this file after it was read."""


def _replace(path: Path, before: bytes, after: bytes, mode: int | None) -> None:
    def check() -> None:
        """At the last moment, since no lock keeps a client out."""
        if (path.read_bytes() if path.exists() else b"") != before:
            raise _EditedError(path)

    if not after:
        check()
        path.unlink()
        return
    with files.draft(path, after, stat.S_IMODE(path.stat().st_mode) if mode is None else mode) as draft:
        if mode is None and hasattr(os, "chown"):
            with contextlib.suppress(OSError):  # Under sudo, the user must still be able to read it.
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        files.replace(draft, path, check)


def _put_back(write: Write) -> None:
    with contextlib.suppress(OSError, _EditedError):
        _replace(write.path, write.after, write.before, None if write.after else write.mode)


def commit(prepare: Callable[[], Sequence[Write]]) -> None:
    """`prepare` reads the files, and says what they become. It is called again if one is edited meanwhile."""
    for _ in range(_ATTEMPTS):
        try:
            with contextlib.ExitStack() as rollback:
                for write in [write for write in prepare() if write.after != write.before]:
                    with files.writing(write.path, _FIX):
                        _replace(*write)
                    rollback.callback(_put_back, write)
                rollback.pop_all()
                return
        except _EditedError as error:
            edited = str(error)
    fix = "Close the program that writes it, then run the command again."
    raise UserError(printable(f"{edited} keeps changing, so nothing was changed. {fix}"))
