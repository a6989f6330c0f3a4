"""Notices a model that repeats a failing call."""

import hashlib
import json
import math
import time
from typing import NamedTuple

from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_REVISION

MEMORY_SECONDS = 300  # Failures further apart than this are no loop.
_FAILING_CALLS = 16  # For each caller.
# Errors that the client mends and retries by itself. The last sends its user to a sign-in page.
_FOR_THE_CLIENT = (HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_REVISION, -32042)


class Attempt(NamedTuple):
    caller: object
    call: bytes


class _Streak(NamedTuple):
    failures: int
    last: float


def attempt(caller: object, name: str, arguments: object) -> Attempt:
    """Only a digest of the arguments is kept, and their order doesn't count."""
    text = json.dumps([name, arguments or {}], sort_keys=True, default=str)
    return Attempt(caller, hashlib.sha256(text.encode()).digest())


class Retries:
    def __init__(self) -> None:
        self._failing: LRUCache[object, LRUCache[bytes, _Streak]] = LRUCache(limits.SESSIONS)
        self._worked: LRUCache[Attempt, bool] = LRUCache(limits.SESSIONS)

    def worked(self, attempt: Attempt) -> bool:
        """Whether the upstream accepted this call the last time."""
        return attempt in self._worked

    def note_reply(self, attempt: Attempt, reply: Message) -> None:
        if member(reply, "result", "resultType") == "input_required":
            return
        if not reply.get("error") and member(reply, "result", "isError") is not True:
            self._worked[attempt] = True
            self._failing.pop(attempt.caller, None)  # It may have mended what the other calls failed on.
        elif member(reply, "error", "code") not in _FOR_THE_CLIENT:
            self.note_failure(attempt)

    def note_failure(self, attempt: Attempt) -> None:
        self._worked.pop(attempt, None)
        failures, last = self._streak(attempt)
        now = time.perf_counter()
        streaks = self._failing.setdefault(attempt.caller, LRUCache(_FAILING_CALLS))
        streaks[attempt.call] = _Streak(failures + 1 if now - last < MEMORY_SECONDS else 1, now)

    def advice(self, attempt: Attempt, settings: UpstreamSettings) -> str | None:
        """What to tell the model in place of sending the call, while it is paused."""
        failures, last = self._streak(attempt)
        left = last + settings.guard_pause_seconds - time.perf_counter()
        if failures < settings.guard_failures or left <= 0:
            return None
        times = "once" if failures == 1 else f"{failures} times in a row"
        return (
            f"this same call has failed {times}, so it was not sent again. Fix: change course. Read the "
            "last error, then change the arguments, use another tool or ask the user. "
            f"The same call is allowed again in {math.ceil(left)} s."
        )

    def _streak(self, attempt: Attempt) -> _Streak:
        streaks = self._failing.get(attempt.caller)
        return (streaks and streaks.get(attempt.call)) or _Streak(0, -math.inf)
