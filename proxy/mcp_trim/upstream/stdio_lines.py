"""One message a line: what a stdio server is sent, and what is taken from its output."""

import re

from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.upstream import own_client

Line = tuple[Message, bytes]
_LONG_NUMBER = re.compile(r"(?<!\d)\d{4300,}")  # Python refuses to read one.


def for_server(body: bytes, messages: list[Message], *, add_meta: bool) -> list[Line]:
    """A batch is split, since few stdio servers take one. `add_meta` makes requests fit 2026-07-28."""
    body = body.strip()
    if body.startswith(b"{") and not add_meta:
        return [(messages[0], body.replace(b"\r", b" ").replace(b"\n", b" "))]
    exact = jsonrpc.loads(body)
    messages = [item for item in (exact if isinstance(exact, list) else [exact]) if isinstance(item, dict)]
    for _, request in jsonrpc.requests(messages) if add_meta else ():
        params = request.setdefault("params", {})
        if isinstance(params, dict) and isinstance(meta := params.get("_meta", {}), dict):
            params["_meta"] = own_client.STATELESS_META | meta
    return [(message, jsonrpc.dumps(message)) for message in messages]


def from_server(line: bytes) -> list[Line]:
    """Empty for stray text."""
    if not line.startswith((b"{", b"[")):
        return []
    messages = jsonrpc.messages(line) or jsonrpc.messages(_readable(line))
    if messages and line.startswith(b"["):
        return [found for item in jsonrpc.items(line) for found in from_server(item)]
    return [(message, line) for message in messages if _is_jsonrpc(message)]


def _readable(line: bytes) -> bytes:
    """Only to route it by. Most clients accept a byte that is not UTF-8, and a number of any length."""
    return _LONG_NUMBER.sub("0", line.decode(errors="replace")).encode()


def _is_jsonrpc(message: Message) -> bool:
    """A log line in JSON is not."""
    if jsonrpc.is_reply(message):
        return "id" in message and ("result" in message or "error" in message)
    return "jsonrpc" in message
