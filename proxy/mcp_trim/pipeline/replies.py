"""The answers that we give in the upstream's place. No I/O."""

from typing import Any

from mcp_trim.ledger.records import ReplyKind
from mcp_trim.pipeline.channel import Decision
from mcp_trim.pipeline.request import Request
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member
from mcp_trim.protocol.revisions import is_stateless


def result(request: Request, fields: dict[str, Any], tools: bytes | None = None) -> Decision:
    """`tools` is an array for the result, as JSON."""
    if is_stateless(request.message):
        fields = {"resultType": "complete", **fields}
    fields = fields if tools is None else {**fields, "tools": 0}  # Last, so that it can be swapped.
    reply = jsonrpc.dumps({"jsonrpc": "2.0", "id": request.id, "result": fields})
    reply = jsonrpc.escape_line_ends(reply)
    return Decision(None, reply if tools is None else reply.removesuffix(b"0}}") + tools + b"}}")


def error(request: Request, cause: str, code: int = jsonrpc.INTERNAL_ERROR) -> Decision:
    reply = jsonrpc.dumps(jsonrpc.error_reply({"id": request.id}, cause, code))
    return Decision(None, jsonrpc.escape_line_ends(reply))


def text(request: Request, content: str, *, failed: bool = False, kind: ReplyKind = "refusal") -> Decision:
    """A call's result, which the model reads. The ledger counts its size under `kind`."""
    if failed and member(request.message, "params", "task") is not None:  # It expects a task or an error.
        answer = error(request, content, jsonrpc.INVALID_PARAMS)
    else:
        answer = result(request, {"content": [{"type": "text", "text": content}], "isError": failed})
    return answer._replace(cost=(kind, len(content.encode(errors="replace"))))
