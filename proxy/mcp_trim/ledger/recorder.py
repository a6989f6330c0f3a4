"""Writes the backlog to the ledger, and expires old sessions, from a thread of its own."""

import contextlib
import json
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from mcp_trim.base.errors import printable
from mcp_trim.base.logs import fault, log
from mcp_trim.ledger import retention, writes
from mcp_trim.ledger.backlog import Backlog, Batch
from mcp_trim.ledger.database import LedgerError, ledger_path, opened
from mcp_trim.ledger.records import ALIVE_SECONDS, SessionRecord

_GATHER_SECONDS = 0.25
_BETWEEN_WRITES_SECONDS = 0.8  # Each write syncs the disk, which costs as much as a dozen calls.
_RETRY_SECONDS = 1
_EXPIRY_SECONDS = 3600
_CLOSE_SECONDS = 1.5  # Clients wait about 2 s for a server that they have told to stop.


def record_state_now(session: SessionRecord, problem: str) -> None:
    """For a `wrap` that has no `Ledger`, since its server never got as far as a greeting."""
    backlog = Backlog()
    backlog.record_state(session, "connection", problem)
    with contextlib.suppress(LedgerError), opened(ledger_path(), create=True, timeout=0.5) as db:
        writes.write(db, backlog.take(), writes.Origin())


class Ledger(Backlog):
    """While the file can't be written, records wait in memory: the batch that failed, and one more."""

    def __init__(
        self, retention_days: int, config_path: Path | None = None, flags: Mapping[str, object] | None = None
    ) -> None:
        super().__init__()
        self.path = ledger_path()
        self.problem = ""  # Why the last write failed.
        choices = {key: value for key, value in (flags or {}).items() if key in ("mode", "level") and value}
        config = printable(str(config_path.absolute())) if config_path else ""
        self._origin = writes.Origin(config, json.dumps(choices))
        self._retention = retention.Retention(config, retention_days, time.time())
        self._next_expiry = self._next_write = 0.0
        self._next_alive = time.perf_counter() + ALIVE_SECONDS
        self._wrapped: SessionRecord | None = None  # The session of this process, if it is a `wrap`.
        self._writing = Batch()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    def keep_for(self, retention_days: int) -> None:
        """Call it whenever the config has been read, even if this value is the same."""
        changed = retention_days != self._retention.days
        self._retention = self._retention._replace(days=retention_days, read=time.time())
        if changed:
            self._next_expiry = 0
            self._has_work.set()

    def close(self, seconds: float = _CLOSE_SECONDS) -> None:
        """Write what is left, but don't let a locked file hold up the exit."""
        self._closing.set()
        self._has_work.set()
        self._thread.join(seconds)
        if lost := self.dropped + self._writing.records + self._batch.records:
            reason = self.problem or "It was locked or slow for too long."
            log.warning("ledger_records_lost", records=lost, file=str(self.path), reason=reason)

    def _run(self) -> None:
        while True:
            last_round = self._closing.is_set()
            self._has_work.clear()
            try:
                self._write()  # The batch that failed, if one did.
                self._writing = self.take()
                self._write()
                self._note_alive(ended=last_round)
                if last_round:
                    return
                self._expire()
                self._wait_for_work()
            except LedgerError as error:
                self._report(error.message)
                if last_round and not error.locked:
                    return
                self._closing.wait(_RETRY_SECONDS)
                time.sleep(0.01)  # Some locks are refused with no wait.
            except Exception as error:  # A fault of ours. The same batch would meet it again.
                self.dropped += self._writing.records
                self._writing, self._wrapped = Batch(), None
                self._report(f"Some records could not be put in the ledger {self.path}: {fault(error)}.")

    def _wait_for_work(self) -> None:
        if not self._closing.is_set():
            wake = min(self._next_expiry, self._next_alive) if self._wrapped else self._next_expiry
            self._has_work.wait(max(0, wake - time.perf_counter()))
            self._closing.wait(max(_GATHER_SECONDS, self._next_write - time.perf_counter()))

    def _write(self) -> None:
        if not self._writing.records:
            return
        with opened(self.path, create=True) as db:
            if not self._retention.is_outdated():
                retention.register(db, self._retention)
            writes.write(db, self._writing, self._origin)
            wrapped = (session for session in self._writing.sessions if session.transport == "stdio")
            self._writing, self._wrapped = Batch(), next(wrapped, self._wrapped)
        self._next_write = time.perf_counter() + _BETWEEN_WRITES_SECONDS
        self._report("")

    def _expire(self) -> None:
        if time.perf_counter() < self._next_expiry:
            return
        self._next_expiry = time.perf_counter() + _EXPIRY_SECONDS
        try:
            with opened(self.path) as db:
                done = retention.expire(db, self._retention)
        except LedgerError:
            self._next_expiry = 0
            raise
        if not done:
            self._next_expiry = 0
        self._report("")

    def _note_alive(self, ended: bool) -> None:
        """The pages count a wrapped server for as long as its client runs it, even if it is never called."""
        if self._wrapped and (ended or time.perf_counter() >= self._next_alive):
            with opened(self.path) as db:
                writes.write_alive(db, self._wrapped, ended)
            self._next_alive = time.perf_counter() + ALIVE_SECONDS

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.error("ledger_failed", reason=problem, effect="traffic goes on, and records wait in memory")
        elif self.problem and not problem:
            log.info("ledger_recovered", file=str(self.path), records_lost=self.dropped)
        self.problem = problem
