"""Log records go to stderr: for reading on a terminal, and as JSON lines anywhere else."""

import contextlib
import logging
import os
import select
import sys
import threading
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from mcp_trim.base.errors import printable

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()
_STDERR = 2
_PATIENCE_SECONDS = 0.5


def fault(error: BaseException) -> str:
    """An exception's type and place. Its message is left out, since that may quote traffic."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


def _as_text(_logger: WrappedLogger, _level: str, record: EventDict) -> EventDict:
    return {key: printable(value) if isinstance(value, str) else value for key, value in record.items()}


def _write(line: str) -> None:
    with contextlib.suppress(OSError):
        os.write(_STDERR, f"{line}\n".encode(errors="backslashreplace"))


class _Stderr:
    """A full disk, or a pipe that is closed or that nobody reads, costs log records and never traffic."""

    _patience = _PATIENCE_SECONDS
    _blocked: threading.Thread | None = None

    def write(self, line: str) -> None:
        if not sys.stderr:  # With stderr closed at the start, its number is now another file's.
            return
        if sys.platform == "win32":
            self._write_in_thread(line)
            return
        with contextlib.suppress(OSError, ValueError):
            ready = select.select([], [_STDERR], [], self._patience)[1]
            self._patience = _PATIENCE_SECONDS if ready else 0
            if ready:
                _write(line)

    def _write_in_thread(self, line: str) -> None:
        """Windows can't say whether a pipe has room."""
        if not (self._blocked and self._blocked.is_alive()):
            thread = threading.Thread(target=_write, args=[line], daemon=True)
            thread.start()
            thread.join(_PATIENCE_SECONDS)
            self._blocked = thread

    debug = info = warning = error = write


class _LibraryRecords(logging.Handler):
    """aiohttp and asyncio report through `logging`, with arguments that may hold headers."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        message = str(record.msg).partition("\n")[0]
        log.warning("library_message", library=record.name, message=message, fault=error and fault(error))


def configure() -> None:
    terminal = os.isatty(_STDERR)
    render: Processor = (
        structlog.dev.ConsoleRenderer(colors=sys.platform != "win32", sort_keys=False, pad_event_to=16)
        if terminal
        else structlog.processors.JSONRenderer(separators=(",", ":"))
    )
    clock = structlog.processors.TimeStamper(fmt="%H:%M:%S" if terminal else "iso", utc=not terminal)
    structlog.configure(
        processors=[_as_text, structlog.processors.add_log_level, clock, render],
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_LibraryRecords()], level=logging.WARNING, force=True)
