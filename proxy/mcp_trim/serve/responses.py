"""HTTP responses of our own, in the upstream's place."""

from aiohttp import web

from mcp_trim.protocol import jsonrpc


def json_response(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")


def refusal(status: int, text: str, body: bytes = b"") -> web.Response:
    """An error of ours, as a JSON-RPC reply to each request in `body`."""
    # The TypeScript SDK hides a 502's body here. It shows that of its next try, `initialize`.
    if status == 502 and jsonrpc.first(body).get("method") == "server/discover":
        status = 200
    return json_response(jsonrpc.errors_for(body, f"mcp-trim: {text}"), status)
