"""Takes records on the request path, and writes them from a thread of its own."""

import threading
import time

from mcp_trim.base.logs import fault, log
from mcp_trim.ledger import writes
from mcp_trim.ledger.batch import Batch
from mcp_trim.ledger.database import LedgerError, ledger_path, opened
from mcp_trim.ledger.records import ListRecord, SessionRecord

_GATHER_SECONDS = 0.25
_RETRY_SECONDS = 1
_EXPIRY_SECONDS = 3600
_CLOSE_SECONDS = 1.5  # Clients wait about 2 s for a server that they have told to stop.
_LONGEST_DAYS = 36_500


class Ledger:
    """While the file can't be written, records wait in memory, up to the bounds of two batches."""

    def __init__(self, retention_days: int) -> None:
        self.path = ledger_path()
        self.problem = ""  # Why the last write failed.
        self.dropped = 0  # Records that found no room.
        self._retention_days = retention_days
        self._next_expiry = 0.0
        self._lock = threading.Lock()
        self._filling = Batch()
        self._writing = Batch()
        self._work = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    def record_list(self, record: ListRecord) -> None:
        with self._lock:
            self._added(self._filling.add_list(record))

    def record_call(self, session: SessionRecord, tool: str) -> None:
        with self._lock:
            self._added(self._filling.add_call(session, tool))

    def record_failure(self, session: SessionRecord) -> None:
        with self._lock:
            self._added(self._filling.add_failure(session))

    def keep_for(self, retention_days: int) -> None:
        if retention_days != self._retention_days:
            self._retention_days, self._next_expiry = retention_days, 0
            self._work.set()

    def close(self, seconds: float = _CLOSE_SECONDS) -> None:
        """Write what is left, but don't let a locked file hold up the exit."""
        self._closing.set()
        self._work.set()
        self._thread.join(seconds)
        if lost := self.dropped + self._writing.records + self._filling.records:
            reason = self.problem or "It was locked or slow for too long."
            log.warning("ledger_records_lost", records=lost, file=str(self.path), reason=reason)

    def _added(self, had_room: bool) -> None:
        if not had_room:
            self.dropped += 1
        elif self._filling.records == 1:
            self._work.set()

    def _run(self) -> None:
        while True:
            last_round = self._closing.is_set()
            self._work.clear()
            try:
                self._write()
                if last_round:
                    return
                self._expire()
            except LedgerError as error:
                self._report(error.message)
                if last_round and not error.locked:
                    return
                self._closing.wait(_RETRY_SECONDS)
                time.sleep(0.01)  # Some locks are refused with no wait.
                continue
            except Exception as error:  # A fault of ours. The same batch would meet it again.
                self.dropped += self._writing.records
                self._writing = Batch()
                self._report(f"Some records could not be put in the ledger {self.path}: {fault(error)}.")
                continue
            if not self._closing.is_set():
                self._work.wait(max(0, self._next_expiry - time.monotonic()))
                self._closing.wait(_GATHER_SECONDS)

    def _write(self) -> None:
        for _ in range(2 if self._writing.records else 1):  # First the batch that failed, if one did.
            if not self._writing.records:
                with self._lock:
                    self._writing, self._filling = self._filling, Batch()
            if self._writing.records:
                with opened(self.path, create=True) as db:
                    writes.write(db, self._writing)
                    self._writing = Batch()
                self._report("")

    def _expire(self) -> None:
        if time.monotonic() < self._next_expiry:
            return
        self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
        cutoff = time.time() - min(self._retention_days, _LONGEST_DAYS) * 86400
        try:
            with opened(self.path) as db:
                done = writes.expire(db, cutoff)
        except LedgerError:
            self._next_expiry = 0
            raise
        if not done:
            self._next_expiry = 0
        self._report("")

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.error("ledger_failed", reason=problem, effect="traffic goes on, and records wait in memory")
        elif self.problem and not problem:
            log.info("ledger_recovered", file=str(self.path), records_lost=self.dropped)
        self.problem = problem
