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
_ID = rb'"id"\s*+:\s*+(?:"[^"]{0,200}"|[\w.-]{1,200}),?\s*+'
_VERSION = rb'"jsonrpc"\s*+:\s*+[\d."]*+,?\s*+'
# Where a message's own id stands: beside `jsonrpc`, first, or last in an object that is in no other.
_OWN_ID = (
    rb"%s%s|%s%s" % (_VERSION, _ID, _ID, _VERSION),
    rb"\A[^{]*+\{\s*+" + _ID,
    _ID + rb"(?<! )\}(?![,\]}])",
)
# A request's method, or a reply's outcome. In MCP that is an object.
_KIND = re.compile(
    rb'"method"\s*+:\s*+"([^"]{1,200})"|"(?:result|error)"\s*+:\s*+\{|\{%s%s\}' % (_VERSION, _ID)
)
# Other services have results too, but not of these shapes.
_MCP_RESULT = rb'"result":\s*+\{\s*+"(?:contents?|messages|tools|resources|prompts)":\s*+\['
# Before a line that isn't indented, and before a message that is glued to other text.
_NEXT_PIECE = re.compile(rb'\n(?![\s\]}])|(?=\{\s*+(?:"jsonrpc"|%s))' % _MCP_RESULT)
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
    text = text.translate(bytes.maketrans(b"'", b'"'), b"\0\\")
    cut_off = 0  # Results whose id has not come.
    for piece in _NEXT_PIECE.split(_BARE_KEY.sub(rb'"\1":', text)):
        is_rpc, is_result = b'"jsonrpc"' in piece, re.search(_MCP_RESULT, piece)
        if not (is_rpc or is_result):
            continue
        its_id = _own_id(piece)
        if its_id.get("id") is None:
            cut_off += bool(is_result and (is_rpc or piece.count(b"{") > piece.count(b"}")))
        elif kind := _KIND.search(piece):
            yield its_id | {"method": (kind[1] or b"").decode(errors="replace")}
        elif cut_off and piece.count(b"}") > piece.count(b"{"):  # Its end, after a raw line break.
            cut_off -= 1
            yield its_id
    yield from [{}] * cut_off


def _own_id(piece: bytes) -> Message:
    found = next(filter(None, (re.search(place, piece) for place in _OWN_ID)), None)
    return jsonrpc.id_near(found[0]) if found else {}
