"""One message a line: what a stdio server is sent, and what is taken from its output. No I/O."""

import contextlib
import re
from collections.abc import Iterator

from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.upstream import own_client

Line = tuple[Message, bytes]
_BOM = b"\xef\xbb\xbf"
_LONG_NUMBER = re.compile(r"(?<!\d)\d{4300,}")  # Python refuses to read one.
_ID = rb'(?:"id"\s*+:\s*+(?:"[^"]{0,200}"|[\w.-]{1,200}),?\s*+)'
_METHOD = rb'"method"\s*+:\s*+"(?P<%s>[^"]{1,200})"'
_OUTCOME = rb'"(?:result|error)"\s*+:\s*+(?=\{)'  # In MCP, either is an object.
# The start of a request or a reply, or a `jsonrpc` member with the members that stand beside it.
_MESSAGE_PART = re.compile(
    rb'\{\s*+%s?(?:%s(?=[\s,]*+"(?:params|jsonrpc|id)")|%s)' % (_ID, _METHOD % b"first", _OUTCOME)
    + rb'|(?P<opens>\{\s*+)?%s?(?P<version>"jsonrpc")\s*+:\s*+[\d."]*+,?\s*+' % _ID
    + rb"%s?(?:%s|(?P<outcome>%s))?" % (_ID, _METHOD % b"next", _OUTCOME)
)
# Of a reply that has its `jsonrpc` member last, as the TypeScript SDK writes it.
_REPLY_START = re.compile(rb'(?m)^\{%s?"(?:result|error)": ?\{|\{"result": ?\{"(?:content|tools)"' % _ID)
_BARE_KEY = re.compile(rb"\b(jsonrpc|id|method|params|result|error):")


def _split(data: bytes, messages: list[Message]) -> list[Line]:
    """Each message with its own bytes. Raises ValueError."""
    if b"\0" in data[:4]:
        raise ValueError("it is not in UTF-8")
    if not jsonrpc.is_batch(data):
        return [(message, data) for message in messages]
    items = (item for item in jsonrpc.items(data) if item.startswith(b"{"))
    return list(zip(messages, items, strict=True))


def for_server(body: bytes, messages: list[Message]) -> list[Line]:
    """A batch is split, since few stdio servers take one. Raises ValueError."""
    return _split(body.removeprefix(_BOM).strip().replace(b"\r", b" ").replace(b"\n", b" "), messages)


def as_stateless(line: bytes) -> bytes:
    """A request, with the `_meta` that 2026-07-28 asks for. Raises ValueError."""
    request = jsonrpc.loads(line)
    params = request.setdefault("params", {})
    if isinstance(params, dict) and isinstance(meta := params.get("_meta", {}), dict):
        params["_meta"] = own_client.STATELESS_META | meta
    return jsonrpc.dumps(request)


def from_server(line: bytes) -> list[Line]:
    """The objects that a client would read in it. Empty for any other text."""
    line = line.removeprefix(_BOM).strip()
    if line.startswith((b"{", b"[")):
        with contextlib.suppress(ValueError):
            return _split(line, jsonrpc.messages(line) or jsonrpc.messages(_readable(line)))
    return []


def _readable(line: bytes) -> bytes:
    """Only to route it by. Most clients accept a byte that is not UTF-8, and a number of any length."""
    return _LONG_NUMBER.sub("0", line.decode(errors="replace")).encode()


def damaged_messages(text: bytes) -> Iterator[Message]:
    """The id and method of each message in text that no client could read, as far as they can be told.

    It is a guess, since the text may be a log of messages. So it leads only to errors, and never to a result.
    """
    # As JSON would spell it, if Python or JavaScript printed an object, or it is in UTF-16 or in a string.
    respelled = text.translate(bytes.maketrans(b"'", b'"'), b"\0\\")
    respelled = _BARE_KEY.sub(rb'"\1":', respelled) if b"jsonrpc" in respelled else b""
    last_id = jsonrpc.id_near(respelled[respelled.rfind(b'"id"') :])
    start, reply_ends = None, 0
    for part in _MESSAGE_PART.finditer(respelled):
        if not part["version"]:
            if not start or part["first"]:  # Or else it is a value within the message.
                start = part
            continue
        start = None if part["opens"] else start
        method = part["next"] or (start and start["first"]) or b""
        reply_ends += not (method or part["opens"])
        its_id = jsonrpc.id_near(part[0]) or (jsonrpc.id_near(start[0]) if start else last_id)
        if its_id and (method or start or part["outcome"]):
            yield its_id | {"method": method.decode(errors="replace")}
        start = None
    yield from map(jsonrpc.id_near, _REPLY_START.findall(text)[reply_ends:])  # Those whose end is cut off.
