"""One message a line: what a stdio server is sent, and what is taken from its output."""

from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.upstream import own_client

Line = tuple[Message, bytes]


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
    """Empty for stray text. Most clients accept a byte that is not UTF-8, so that doesn't make it stray."""
    if not line.startswith((b"{", b"[")):
        return []
    messages = jsonrpc.messages(line) or jsonrpc.messages(line.decode(errors="replace").encode())
    if messages and line.startswith(b"["):
        batch = jsonrpc.loads(line.decode(errors="replace"))
        return [(message, jsonrpc.dumps(message)) for message in batch if _is_jsonrpc(message)]
    return [(message, line) for message in messages if _is_jsonrpc(message)]


def _is_jsonrpc(message: object) -> bool:
    """A log line in JSON is not."""
    if not isinstance(message, dict):
        return False
    is_reply = "id" in message and ("result" in message or "error" in message)
    return is_reply or ("method" in message and "jsonrpc" in message)
