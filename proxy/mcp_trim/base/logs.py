"""Log records go to stderr: for reading on a terminal, and as JSON lines anywhere else."""

import contextlib
import logging
import os
import select
import sys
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


class _Stderr:
    """A full disk, or a pipe that is closed or that nobody reads, costs log records and never traffic."""

    _patience = _PATIENCE_SECONDS

    def write(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            ready = sys.platform == "win32" or select.select([], [_STDERR], [], self._patience)[1]
            self._patience = _PATIENCE_SECONDS if ready else 0
            if ready and sys.stderr:  # With stderr closed at the start, its number is now another file's.
                os.write(_STDERR, f"{line}\n".encode(errors="backslashreplace"))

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
