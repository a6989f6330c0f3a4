"""Whether each server works for each client.

A client's server has three checks: its connection, its greeting and its list. A check that the server fails
stays failed until the server passes that same check. What mcp-trim answers itself counts for none.

A problem is told in words of our own, since a server's may hold a secret.
"""

import time
from collections.abc import Sequence
from typing import get_args

from mcp_trim.base import limits
from mcp_trim.base.logs import log
from mcp_trim.ledger.records import HealthCheck, Recorder, SessionRecord
from mcp_trim.protocol.jsonrpc import Message, member

CHECKS: dict[str, HealthCheck] = {
    "initialize": "greeting",
    "server/discover": "greeting",
    "tools/list": "list",
}


class Health:
    def __init__(self, recorders: Sequence[Recorder]) -> None:
        self._recorders = recorders
        # By upstream, client and check: the oldest request that is still open, and when it was made.
        self._waiting: dict[tuple[str, str, HealthCheck], tuple[SessionRecord, str, float]] = {}

    def asked(self, session: SessionRecord, check: HealthCheck, what: str) -> None:
        """For a request that any server should answer at once, which a call is not."""
        self._waiting.setdefault(
            (session.upstream, session.client, check), (session, what, time.perf_counter())
        )

    def withdraw(self, session: SessionRecord, check: HealthCheck) -> str:
        """What now answers the open request says nothing of the server. Returns what was asked, if any."""
        waiting = self._waiting.pop((session.upstream, session.client, check), None)
        return waiting[1] if waiting else ""

    def report(self, session: SessionRecord, check: HealthCheck, problem: str = "") -> None:
        self.withdraw(session, check)
        for recorder in self._recorders:
            recorder.record_state(session, check, problem)

    def passed(self, session: SessionRecord, check: HealthCheck) -> None:
        self.report(session, "connection")
        self.report(session, check)

    def lost(self, session: SessionRecord, problem: str) -> None:
        """The connection failed, and with it any request that was open."""
        self.report(session, "connection", problem)
        for check in get_args(HealthCheck):
            if what := self.withdraw(session, check):
                self.report(session, check, f"The last {what} got no answer. Reconnect the client.")

    def unreachable(self, session: SessionRecord, problem: str) -> None:
        log.warning("upstream_failed", upstream=session.upstream, reason=problem)
        self.lost(session, problem)

    def replied(self, session: SessionRecord, method: str, reply: Message) -> None:
        """For any reply to a greeting, and for one to `tools/list` that holds no list."""
        check, code = CHECKS[method], member(reply, "error", "code")
        is_ours = str(member(reply, "error", "message")).startswith("mcp-trim:")
        if reply.get("error") is None and check == "greeting":
            self.passed(session, check)
        elif self.withdraw(session, check) and not is_ours and method != "server/discover":
            which = f"error {code}" if isinstance(code, int) else "an error"
            answer = f"{which}. The client's log has its words" if reply.get("error") else "no list of tools"
            self.answered_badly(session, method, answer)

    def answered_badly(self, session: SessionRecord, method: str, answer: str) -> None:
        self.report(session, "connection")
        self.report(session, CHECKS[method], f"It answered `{method}` with {answer}.")

    def report_silence(self) -> None:
        """Call this every second or so."""
        for (_, _, check), (session, what, since) in list(self._waiting.items()):
            if time.perf_counter() - since > limits.SILENT_SECONDS:
                self.report(session, check, f"It has not answered {what}. It may be hung, or still starting.")
