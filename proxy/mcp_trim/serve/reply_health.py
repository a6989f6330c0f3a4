"""What the status of an upstream's HTTP reply says of its health. A good reply's body may say more."""

from weakref import WeakSet

from aiohttp import web

from mcp_trim.ledger.records import SESSION_LOST, SessionRecord
from mcp_trim.net.link import Reply, UpstreamError
from mcp_trim.pipeline.health import CHECKS, Health
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import legacy

_FIXES = {
    400: "If it has restarted, reconnect the client. If not, check the server's log.",
    401: "Check its `headers:`, or the client's.",
    403: "Check its `headers:`, or the client's.",
    404: "Check the path in its URL.",
    405: "Check its URL, and the transport that the client uses.",
    429: "It limits how often it is asked. Try again later.",
}
_cut_off: WeakSet[SessionRecord] = WeakSet()  # Those whose server has not answered since it broke off.


def note_error(health: Health, session: SessionRecord, error: UpstreamError) -> None:
    if error.is_ours:
        for check in CHECKS.values():
            health.withdraw(session, check)
    else:
        _cut_off.add(session)
        health.unreachable(session, error.message)


def _problem(reply: Reply) -> str:
    if not reply.ok:
        return f"It answered HTTP {reply.status}. " + _FIXES.get(reply.status, "Check the server's log.")
    is_page = reply.status == 200 and reply.headers.get("Content-Type", "").lower().startswith("text/html")
    return "It answered with a web page, and not in MCP. Check the path in its URL." if is_page else ""


def note_reply(
    health: Health, session: SessionRecord, reply: Reply, request: web.BaseRequest, messages: list[Message]
) -> None:
    if reply.link.settings.command:  # Its statuses are ours, and only a 200 to a POST holds its words.
        if reply.status == 200 and request.method == "POST":
            health.report(session, "connection")
        return
    if was_cut_off := session in _cut_off:
        _cut_off.discard(session)
    if not (problem := _problem(reply)):
        health.report(session, "connection")
        return
    methods = [method for message in messages if (method := str(message.get("method"))) in CHECKS]
    for method in methods:
        health.withdraw(session, CHECKS[method])
    # Some servers say 400 for a session that they don't know, and some 404 for any GET.
    may_be_lost = reply.status in (400, 404) and "Mcp-Session-Id" in request.headers
    is_lost = request.method != "DELETE" and (was_cut_off or (request.method, reply.status) == ("POST", 404))
    if may_be_lost and is_lost:
        health.report(session, "greeting", SESSION_LOST)
        problem = ""
    elif methods and methods[0] != "server/discover":  # An older server refuses that one.
        health.report(session, CHECKS[methods[0]], problem)
        problem = ""
    elif may_be_lost:
        problem = ""
    elif 400 <= reply.status < 500 and reply.status not in (401, 403, 421, 429):
        # Only a client that hasn't greeted yet needs the stream. A server may refuse any other request.
        has_greeted = session.revision or "MCP-Protocol-Version" in request.headers
        problem = problem if legacy.opens_stream(request) and not has_greeted else ""
    health.report(session, "connection", problem)
