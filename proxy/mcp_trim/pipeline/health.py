"""Tells the recorders whether each server answers, in words of our own: a server's may hold a secret."""

import time
from collections.abc import Sequence

from mcp_trim.base import limits
from mcp_trim.base.logs import log
from mcp_trim.ledger.records import Recorder, SessionRecord
from mcp_trim.protocol.jsonrpc import METHOD_NOT_FOUND, Message, member


class Health:
    def __init__(self, recorders: Sequence[Recorder]) -> None:
        self._recorders = recorders
        self._waiting: dict[str, tuple[SessionRecord, str, float]] = {}  # By upstream, the oldest request.

    def asked(self, session: SessionRecord, what: str) -> None:
        """For a request that any server should answer at once, which a call is not."""
        self._waiting.setdefault(session.upstream, (session, what, time.monotonic()))

    def withdraw(self, session: SessionRecord) -> None:
        """No answer is due any more."""
        self._waiting.pop(session.upstream, None)

    def report(self, session: SessionRecord, problem: str = "") -> None:
        self.withdraw(session)
        for recorder in self._recorders:
            recorder.record_state(session, problem)

    def unreachable(self, session: SessionRecord, problem: str) -> None:
        """It could not be reached, or broke off."""
        log.warning("upstream_failed", upstream=session.upstream, reason=problem)
        self.report(session, problem)

    def replied(self, session: SessionRecord, method: str, reply: Message) -> None:
        code = member(reply, "error", "code")
        # A server need have no tools, and an older one refuses `server/discover` before it is greeted.
        is_harmless = method == "server/discover" or (method == "tools/list" and code == METHOD_NOT_FOUND)
        if reply.get("error") is None or is_harmless:
            self.report(session)
        else:
            which = f"error {code}" if isinstance(code, int) else "an error"
            self.report(session, f"It answered `{method}` with {which}. The client's log has its words.")

    def report_silence(self) -> None:
        """Call this every second or so."""
        for session, what, since in list(self._waiting.values()):
            if time.monotonic() - since > limits.SILENT_SECONDS:
                self.report(session, f"It has not answered {what}. It may be hung, or still starting.")
