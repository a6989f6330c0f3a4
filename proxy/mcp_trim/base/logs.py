"""Log records go to stderr: for reading on a terminal, and as JSON lines anywhere else."""

import contextlib
import json
import os
import select
import sys
import threading
from datetime import UTC, datetime
from functools import partialmethod
from pathlib import Path

from mcp_trim.base.errors import printable

_STDERR = 2
_PATIENCE_SECONDS = 0.5


def fault(error: BaseException) -> str:
    """An exception's type and place. Its message is left out, since that may quote traffic."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" at {Path(trace.tb_frame.f_code.co_filename).name}:{trace.tb_lineno}" if trace else ""
    return type(error).__name__ + place


def _line(record: dict[str, object]) -> str:
    if not os.isatty(_STDERR):
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        return json.dumps(record | {"timestamp": now}, separators=(",", ":"), default=repr)
    from structlog.dev import ConsoleRenderer  # It takes megabytes, and a client gives `wrap` no terminal.

    render = ConsoleRenderer(colors=sys.platform != "win32", sort_keys=False, pad_event_to=16)
    return render(None, "", record | {"timestamp": f"{datetime.now():%H:%M:%S}"})


def _write(line: str) -> None:
    with contextlib.suppress(OSError):
        os.write(_STDERR, f"{line}\n".encode(errors="backslashreplace"))


class _Log:
    """A full disk, or a pipe that is closed or that nobody reads, costs log records and never traffic."""

    _patience = _PATIENCE_SECONDS
    _blocked: threading.Thread | None = None

    def _record(self, level: str, event: str, /, **fields: object) -> None:
        fields = {key: printable(value) if isinstance(value, str) else value for key, value in fields.items()}
        self._write_if_room(_line(fields | {"event": event, "level": level}))

    info = partialmethod(_record, "info")
    warning = partialmethod(_record, "warning")
    error = partialmethod(_record, "error")

    def _write_if_room(self, line: str) -> None:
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


log = _Log()


def configure() -> None:
    """Takes over what aiohttp and asyncio report through `logging`, whose arguments may hold headers."""
    import logging

    class LibraryRecords(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            message = str(record.msg).partition("\n")[0]
            log.warning("library_message", library=record.name, message=message, fault=error and fault(error))

    logging.basicConfig(handlers=[LibraryRecords()], level=logging.WARNING, force=True)
