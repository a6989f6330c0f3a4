"""Relays lines between a client and a stdio server.

A client gives `initialize` a few seconds, and starts many servers at once. So the greeting passes with
nothing heavy imported, and the inspector loads once the greeting is over.
"""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

from mcp_trim.base import limits, memory
from mcp_trim.base.errors import UserError
from mcp_trim.net.child import Child
from mcp_trim.wrap.pipes import Reader, Writer

if TYPE_CHECKING:
    from mcp_trim.wrap.inspector import Inspector

_FORWARDED_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_GREETINGS = (b'"initialize"', b'"server/discover"')
_SILENT = "It has not answered its client's greeting. It may be hung, or still starting."
_LAST_WORDS_SECONDS = 0.2
_STOP_SECONDS = 1  # After a signal, for a client that has stopped reading.


def _is_greeting(line: bytes) -> bool:
    return any(word in line for word in _GREETINGS) and b"tools/" not in line and b"tools\\" not in line


def _first_line() -> bytes:
    """It says whose server can't start. It is read unbuffered, so that the thread can't stall an exit."""
    read: list[bytes] = []
    reader = threading.Thread(target=lambda: read.append(os.read(0, limits.MB)), daemon=True)
    reader.start()
    reader.join(_STOP_SECONDS)
    return b"".join(read).partition(b"\n")[0]


class StdioRelay:
    def __init__(
        self,
        command: Sequence[str],
        load: Callable[[Writer, Writer], "Inspector"],
        report: Callable[[bytes, str], None],
    ) -> None:
        """`report` takes the client's greeting and a problem, while there is no inspector to take it."""
        try:
            self._child = Child(command)
        except UserError as error:
            report(_first_line(), error.message)
            raise
        self._report = report
        self._load = load
        self._from_server = Reader(self._child.output)
        self._to_server = Writer(self._child.input)
        self._to_client = Writer(os.fdopen(1, "wb", closefd=False))
        self._signalled = self._client_left = False
        self._greeting = self._greeting_reply = b""
        self._greeted = threading.Event()
        self._loaded = threading.Event()
        self._inspecting = False
        self._inspector: Inspector

    def run(self) -> NoReturn:
        """Ends as the child does."""
        process = self._child.process
        if sys.platform != "win32":
            for name in _FORWARDED_SIGNALS:
                signal.signal(getattr(signal, name), self._forward)
            for descriptor in (0, 1):  # A client may hand over pipes that don't block.
                os.set_blocking(descriptor, True)
        memory.share_one_heap()
        output = threading.Thread(target=self._pump_server, daemon=True)
        output.start()
        threading.Thread(target=self._pump_client, daemon=True).start()
        self._wait_for_greeting()
        try:
            self._inspector = self._load(self._to_client, self._to_server)
        except UserError as error:
            self._give_up(error)
        self._inspector.note_greeting(self._greeting, self._greeting_reply)
        self._loaded.set()

        status = process.wait()
        self._child.end_group()
        ended = time.perf_counter()
        # A detached program may hold the pipe open, so its end can't be waited for.
        while output.is_alive() and not (self._signalled and time.perf_counter() > ended + _STOP_SECONDS):
            output.join(0.02)
            since = self._from_server.waiting_since
            if since and time.perf_counter() - max(since, ended) > _LAST_WORDS_SECONDS:
                break
        if problem := self._problem_with_exit(status):
            self._inspector.report(problem)
        self._inspector.close()
        self._exit(status)

    def _wait_for_greeting(self) -> None:
        patience = time.perf_counter() + limits.SILENT_SECONDS
        while self._child.process.poll() is None and not self._greeted.wait(0.1):
            if self._greeting and time.perf_counter() > patience:
                self._report(self._greeting, _SILENT)
                patience = math.inf

    def _problem_with_exit(self, status: int) -> str:
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        unanswered = self._greeting and not self._greeting_reply and not self._inspecting
        if unanswered and self._signalled:
            return "It had not answered when its client gave up. It may be hung, or slow to start."
        if unanswered or (status and not self._greeting and not self._inspecting and not self._signalled):
            return f"It {ending} before it answered. The client's log has what it printed."
        if not (self._signalled or self._client_left):
            return f"It {ending} while its client was using it. The client's log has what it printed."
        return ""

    def _give_up(self, error: UserError) -> NoReturn:
        error.show()
        self._report(self._greeting, error.message)
        self._child.end_group()
        self._exit(error.exit_code)

    def _forward(self, number: int, _frame: object) -> None:
        self._child.process.send_signal(number)
        if sys.platform != "win32":  # It is stopped if it has tried to read the terminal.
            self._child.process.send_signal(signal.SIGCONT)
        self._signalled = True

    @staticmethod
    def _exit(status: int) -> NoReturn:
        if status < 0:  # The child died of a signal, so we do too.
            if callable(signal.getsignal(-status)) or signal.getsignal(-status) == signal.SIG_IGN:
                signal.signal(-status, signal.SIG_DFL)
            signal.raise_signal(-status)
        # A thread is still blocked on stdin, which would stall a normal exit. Windows's codes are unsigned.
        os._exit(status if status < 2**31 else status - 2**32)

    def _pump_client(self) -> None:
        for line in Reader(sys.stdin.buffer):
            is_first = not (self._greeting or self._inspecting)
            if is_first and isinstance(line, bytes) and _is_greeting(line):
                self._greeting = line
                self._to_server.write(line)
                continue
            if not self._inspecting:
                self._greeted.set()
                self._loaded.wait()
                self._inspecting = True
            try:
                self._inspector.from_client(line)
            except UserError as error:
                self._give_up(error)
            del line
        self._client_left = True
        if self._inspecting:
            self._inspector.finish_sending()
        self._to_server.close()

    def _pump_server(self) -> None:
        for line in self._from_server:
            if self._inspecting:
                self._inspector.from_server(line)
            elif not isinstance(line, bytes):
                self._to_client.write(line.pieces())
            else:
                if b'"result"' in line or (b'"error"' in line and b'"jsonrpc"' in line):
                    self._greeting_reply = line
                self._to_client.write(line)
                if self._greeting_reply:
                    self._greeted.set()
            del line
            if self._to_client.broken:  # The server meets a broken pipe, as it would with no wrapper.
                self._child.output.close()
                return
        # If it has closed its output and runs on, its client must see that end too.
        threading.Timer(_STOP_SECONDS, lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), 1)).start()
