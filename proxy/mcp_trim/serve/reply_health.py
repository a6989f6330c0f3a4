"""What the head of an upstream's HTTP reply says about that upstream."""

from aiohttp import web

from mcp_trim.net.link import Reply
from mcp_trim.protocol.jsonrpc import Message

_FIXES = {
    401: "Check its `headers:`, or the client's.",
    403: "Check its `headers:`, or the client's.",
    404: "Check the path in its URL.",
    405: "Check its URL, and the transport that the client uses.",
    429: "It limits how often it is asked. Try again later.",
}


def opens_a_legacy_stream(request: web.BaseRequest) -> bool:
    if request.method != "GET" or "Mcp-Session-Id" in request.headers or "Last-Event-ID" in request.headers:
        return False
    return "text/event-stream" in request.headers.get("Accept", "")


def problem_in(reply: Reply, request: web.BaseRequest, messages: list[Message]) -> str | None:
    """Empty if the upstream works, and None if this reply doesn't tell."""
    # A newer client asks for a stream too, and a server need not offer it one.
    is_opening = opens_a_legacy_stream(request) and "MCP-Protocol-Version" not in request.headers
    for message in messages:
        is_opening |= message.get("method") in ("initialize", "tools/list")
    if reply.ok:
        if reply.status == 200 and reply.headers.get("Content-Type", "").lower().startswith("text/html"):
            return "It answered with a web page, and not in MCP. Check the path in its URL."
        return None if messages and is_opening else ""  # The body will tell.
    if reply.status in (400, 404) and "Mcp-Session-Id" in request.headers:
        return None  # The session has expired, and the client will start another.
    if is_opening or reply.status in (401, 403, 421, 429) or reply.status >= 500:
        return f"It answered HTTP {reply.status}. " + _FIXES.get(reply.status, "Check the server's log.")
    return None
