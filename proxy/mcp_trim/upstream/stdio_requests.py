"""The requests that one child has been sent, kept apart even if a client gives two the same id."""

import itertools
from dataclasses import dataclass
from typing import Any

from mcp_trim.base import limits
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import SUBSCRIPTION_ID, is_stateless
from mcp_trim.upstream.stdio_reply import Outbox

_Path = tuple[str, ...]
_TOKEN: _Path = "params", "_meta", "progressToken"


def _key(value: object) -> str:
    """For an id or a progress token. A server may give 7 back as "7" or 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _exact(line: bytes) -> Any:
    return jsonrpc.loads(line.decode(errors="replace"))


def _rewritten(line: bytes, values: dict[_Path, object]) -> bytes:
    """The message with another value at each of these paths that it has."""
    message = _exact(line)
    for path, value in values.items():
        if member(message, *path) is not None:
            member(message, *path[:-1])[path[-1]] = value
    return jsonrpc.dumps(message)


@dataclass(eq=False)
class Request:
    method: str
    stateless: bool
    outbox: Outbox | None  # None once nobody waits for it.
    client_id: Any
    client_token: Any
    alias: int | None = None  # Its id and progress token for the child, if the client's were in use.

    @property
    def child_id(self) -> Any:
        return self.alias or self.client_id

    @property
    def is_subscription(self) -> bool:
        return self.method == "subscriptions/listen"

    def for_client(self, line: bytes) -> bytes:
        """A reply or a notification, with what the client called this request."""
        if not self.alias:
            return line
        ids = ("id",), ("params", "_meta", SUBSCRIPTION_ID), ("result", "_meta", SUBSCRIPTION_ID)
        return _rewritten(
            line, {("params", "progressToken"): self.client_token, **dict.fromkeys(ids, self.client_id)}
        )


class Requests:
    def __init__(self) -> None:
        self.spare_ids = itertools.count(2**30)
        self._waiting: dict[str, Request] = {}
        self._abandoned: dict[str, Request] = {}  # Their ids stay taken, since a late reply may come.
        self._by_token: dict[str, Request] = {}

    def add(self, message: Message, line: bytes, outbox: Outbox) -> bytes:
        """Returns the line for the child."""
        token = member(message, *_TOKEN)
        request = Request(str(message["method"]), is_stateless(message), outbox, message["id"], token)
        if self._is_taken(message["id"], token):
            exact = _exact(line)  # The quick parser may have rounded a number.
            request.client_id, request.client_token = exact["id"], member(exact, *_TOKEN)
            request.alias = next(spare for spare in self.spare_ids if not self._is_taken(spare, spare))
            line = _rewritten(line, {("id",): request.alias, _TOKEN: request.alias})
        self._waiting[_key(request.child_id)] = request
        if token is not None:
            self._by_token[_key(request.alias or token)] = request
        return line

    def _is_taken(self, request_id: object, token: object) -> bool:
        key = _key(request_id)
        return (
            key in self._waiting
            or key in self._abandoned
            or (token is not None and _key(token) in self._by_token)
        )

    def waiting(self, outbox: Outbox | None = None) -> list[Request]:
        """Oldest first. With `outbox`, only those of that HTTP request."""
        return [request for request in self._waiting.values() if outbox in (None, request.outbox)]

    def with_id(self, child_id: object) -> Request | None:
        return self._waiting.get(_key(child_id))

    def with_token(self, token: object) -> Request | None:
        return self._by_token.get(_key(token))

    def cancel(self, notification: Message, line: bytes) -> bytes:
        """Returns the line for the child. It is empty if several have that id, lest the wrong one stop."""
        cancelled = member(notification, "params", "requestId")
        named = [request for request in self._waiting.values() if request.client_id == cancelled]
        named = (
            named or [request for request in self._abandoned.values() if request.client_id == cancelled][-1:]
        )
        if len(named) != 1:
            return b"" if named else line
        [request] = named
        if outbox := request.outbox:
            self.abandon(request)
            outbox.settle(None)
        return _rewritten(line, {("params", "requestId"): request.alias}) if request.alias else line

    def abandon(self, request: Request) -> None:
        request.outbox = None
        key = _key(request.child_id)
        self._abandoned[key] = self._waiting.pop(key)
        if len(self._abandoned) > limits.WATCHED_REQUESTS:
            self.pop(next(iter(self._abandoned)))

    def pop(self, child_id: object) -> Request | None:
        key = _key(child_id)
        request = self._waiting.pop(key, None) or self._abandoned.pop(key, None)
        if request and request.client_token is not None:
            self._by_token.pop(_key(request.alias or request.client_token), None)
        return request
