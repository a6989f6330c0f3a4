"""Reads the calls that the gate looks at, and writes its answers. No I/O."""

from typing import Any

from mcp_trim.pipeline.interceptor import REVISION
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member

INVALID_PARAMS = -32602


class RefusalError(Exception):
    """A call that is not sent. The message is for the model: the cause, then the fix."""


def result_reply(request: Message, result: dict[str, Any], tools: bytes | None = None) -> bytes:
    """`tools` is an array for the result, as JSON."""
    if member(request, "params", "_meta", REVISION):
        result = {"resultType": "complete", **result}
    result = result if tools is None else {**result, "tools": 0}  # Last, so that it can be swapped.
    reply = jsonrpc.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": result})
    return reply if tools is None else reply.removesuffix(b"0}}") + tools + b"}}"


def text_reply(request: Message, text: str, *, failed: bool) -> bytes:
    if failed and member(request, "params", "task") is not None:  # The client expects a task or an error.
        return jsonrpc.dumps(jsonrpc.error_reply(request, text, INVALID_PARAMS))
    return result_reply(request, {"content": [{"type": "text", "text": text}], "isError": failed})


def hidden_text(name: str) -> str:
    return (
        f"the tool '{name[:200]}' is hidden by the user's mcp-trim settings. "
        "Fix: use another tool, or ask the user to allow this one."
    )


def _object(value: object) -> dict[str, Any]:
    """Models often send an object as a string of JSON, and nothing as null or ""."""
    try:
        if isinstance(value, str):
            value = jsonrpc.loads(value.encode(errors="backslashreplace")) if value.strip() else None
    except ValueError:
        value = ""
    if value is not None and not isinstance(value, dict):
        raise RefusalError(
            """'arguments' is not a JSON object. Fix: send an object, such as {"key": "value"}."""
        )
    return value or {}


def _text_argument(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str):
        cause = "missing required property" if value is None else "wrong type for the property"
        raise RefusalError(f"{cause} '{name}'. Fix: provide the '{name}' string argument.")
    return value


def query_of(request: Message) -> str:
    """For `find_tools`."""
    return _text_argument(_object(request["params"].get("arguments")), "query")


def unwrapped(request: Message) -> Message:
    """The real call inside a `call_tool`. It keeps the id, the `_meta` and any answers to the upstream."""
    outer = _object(request["params"].get("arguments"))
    name = _text_argument(outer, "name")
    if strays := [key for key in outer if key not in ("name", "arguments")]:  # Such as a `dry_run`.
        raise RefusalError(
            f"unknown property '{strays[0][:100]}'. Fix: put all of the tool's arguments inside 'arguments'."
        )
    params = {**request["params"], "name": name, "arguments": _object(outer.get("arguments"))}
    return {**request, "params": params}
