"""The requests that one child has been sent, and which of them each reply belongs to."""

import itertools
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcp_trim.base import limits
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Keys, Message, member
from mcp_trim.protocol.revisions import LOG_LEVEL, SUBSCRIPTION_ID
from mcp_trim.upstream.stdio_reply import Outbox

_TOKEN: Keys = "params", "_meta", "progressToken"
_ID_PLACES = (
    ("id",),
    ("params", "requestId"),
    ("params", "_meta", SUBSCRIPTION_ID),
    ("result", "_meta", SUBSCRIPTION_ID),
)


def id_key(value: object) -> str:
    """For an id or a progress token. A server may give 7 back as "7" or 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _rewritten(line: bytes, values: dict[Keys, object]) -> bytes:
    """The message with another value at each of these paths that it has. Raises ValueError."""
    message = jsonrpc.loads(line.decode(errors="replace"))
    for path, value in values.items():
        if member(message, *path) is not None:
            member(message, *path[:-1])[path[-1]] = value
    return jsonrpc.dumps(message)


@dataclass(eq=False)
class ChildRequest:
    method: str
    outbox: Outbox
    client_id: Any
    client_token: Any
    wants_logs: bool
    alias: int | None = None  # Its id and progress token for the child, if the client's were in use.
    is_waiting: bool = True

    @property
    def child_id(self) -> Any:
        return self.alias or self.client_id

    @property
    def child_token(self) -> Any:
        return None if self.client_token is None else self.alias or self.client_token

    def for_client(self, message: Message, line: bytes) -> bytes:
        """A reply or a notification, with what the client called this request. Raises ValueError."""
        given = message.get("id", self.client_id)
        if not self.alias and isinstance(given, str) == isinstance(self.client_id, str):
            return line
        ids = dict.fromkeys(_ID_PLACES, self.client_id)
        return _rewritten(line, {("params", "progressToken"): self.client_token, **ids})


class _LostReply(NamedTuple):
    suspects: list[ChildRequest]  # It was meant for one of these.
    due: float  # Until then, it may turn out to have been noise.
    cause: str


class ChildRequests:
    def __init__(self) -> None:
        self.spare_ids = itertools.count(2**30)
        # One that nobody waits for stays, so that its late reply can't reach a new request with its id.
        self._unanswered: dict[str, ChildRequest] = {}
        self._by_token: dict[str, ChildRequest] = {}
        self._abandoned: deque[ChildRequest] = deque()
        self._answered: deque[tuple[str, float]] = deque(maxlen=100)  # The latest ids, and when.
        self._lost: list[_LostReply] = []

    def add(self, message: Message, line: bytes, outbox: Outbox) -> bytes:
        """Returns the line for the child. Raises ValueError."""
        token, log_level = member(message, *_TOKEN), member(message, "params", "_meta", LOG_LEVEL)
        request = ChildRequest(str(message["method"]), outbox, message["id"], token, bool(log_level))
        if self.with_id(message["id"]) or (token is not None and self.with_token(token)):
            exact = jsonrpc.loads(line)  # The quick parser may have rounded a number.
            request.client_id, request.client_token = exact["id"], member(exact, *_TOKEN)
            request.alias = next(n for n in self.spare_ids if not (self.with_id(n) or self.with_token(n)))
            line = _rewritten(line, {("id",): request.alias, _TOKEN: request.alias})
        self._unanswered[id_key(request.child_id)] = request
        if token is not None:
            self._by_token[id_key(request.child_token)] = request
        outbox.unanswered += 1
        return line

    def with_id(self, child_id: object) -> ChildRequest | None:
        return None if child_id is None else self._unanswered.get(id_key(child_id))

    def with_token(self, token: object) -> ChildRequest | None:
        return self._by_token.get(id_key(token))

    def waiting(self) -> list[ChildRequest]:
        """Oldest first."""
        return [request for request in self._unanswered.values() if request.is_waiting]

    def due_a_reply(self) -> list[ChildRequest]:
        return [request for request in self.waiting() if request.method != "subscriptions/listen"]

    def source_of_logs(self, grace: float) -> ChildRequest | None:
        """The only one that asked for logs, if just one did. One that was cancelled may log a while yet."""
        asking = [request for request in self._unanswered.values() if request.wants_logs]
        asking = [
            each for each in asking if each.is_waiting or time.perf_counter() - each.outbox.last_heard < grace
        ]
        return asking[0] if len(asking) == 1 else None

    def answer(self, request: ChildRequest, reply: bytes) -> None:
        """The child has finished with it."""
        self._answered.append((id_key(request.child_id), time.perf_counter()))
        self._forget(request)
        if request.is_waiting:
            request.is_waiting = False
            request.outbox.settle(reply)

    def abandon(self, request: ChildRequest, reply: bytes = b"") -> None:
        """It is over for the client, though the child may yet answer."""
        request.is_waiting = False
        request.outbox.settle(reply)
        self._abandoned.append(request)
        if len(self._abandoned) > limits.WATCHED_REQUESTS:
            self._forget(self._abandoned.popleft())

    def _forget(self, request: ChildRequest) -> None:
        if self.with_id(request.child_id) is request:
            del self._unanswered[id_key(request.child_id)]
            self._by_token.pop(id_key(request.child_token), None)

    def cancel(self, notification: Message, line: bytes) -> bytes:
        """Returns the line for the child. It is empty if several have that id, lest the wrong one stop."""
        cancelled = member(notification, "params", "requestId")
        named = [request for request in self._unanswered.values() if request.client_id == cancelled]
        named = [request for request in named if request.is_waiting] or named[-1:]
        if len(named) != 1:
            return b"" if named else line
        [request] = named
        if request.is_waiting:
            self.abandon(request)
        return _rewritten(line, {("params", "requestId"): request.alias}) if request.alias else line

    def note_lost_reply(self, child_id: object, cause: str, seconds: float, seconds_in_doubt: float) -> None:
        """For a reply that can't be delivered. With an id that has been answered, it is likely a repeat."""
        answered = dict(self._answered).get(id_key(child_id), 0)
        if request := self.with_id(child_id):
            suspects = [request]
        else:
            suspects = [request for request in self.due_a_reply() if request.outbox.opened > answered]
        if suspects and len(self._lost) < limits.WATCHED_REQUESTS:
            due = time.perf_counter() + (seconds_in_doubt if answered and not request else seconds)
            self._lost.append(_LostReply(suspects, due, cause))

    def with_lost_replies(self) -> Iterator[tuple[ChildRequest, str]]:
        """Those that will get no reply, and why. None is given up while the reply may have been another's."""
        self._lost = [
            lost._replace(suspects=left)
            for lost in self._lost
            if (left := [request for request in lost.suspects if request.is_waiting])
        ]
        due = [lost for lost in self._lost if lost.due < time.perf_counter()]
        for lost in due:
            among = set(lost.suspects)
            # Suspects stand oldest first, so the last tells if all are among these.
            if sum(other.suspects[-1] in among for other in due) >= len(among):
                yield from ((request, lost.cause) for request in lost.suspects if request.is_waiting)
