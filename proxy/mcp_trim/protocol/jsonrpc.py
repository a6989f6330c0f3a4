"""JSON-RPC as bytes: a quick look, and a way to cut out tool arrays. No I/O."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import orjson

from mcp_trim_json import dumps as dumps  # Exact, where orjson would round or refuse.
from mcp_trim_json import loads as loads

Message = dict[str, Any]
RequestId = str | int | float
Keys = tuple[str, ...]  # A path through objects.

PARSE_ERROR = -32700
INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32600, -32601, -32602, -32603

TOOLS_ARRAY = re.compile(rb'"tools"\s*:\s*(?=\[)')
_ID = re.compile(rb'"id"\s*:\s*("(?:[^"\\]|\\.){0,200}"|-?\d{1,200})')
_ID_CHARACTERS = 200
_BATCH = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[")
_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")
_MEMBER = re.compile(r'[ \t\r\n,]*+("(?:[^"\\]++|\\.)*+")[ \t\r\n]*+:[ \t\r\n]*+')
_MARK = os.urandom(16).hex()
_SCANNER = json.JSONDecoder(parse_int=len, parse_float=len)  # Only finds ends, so numbers need no value.


def messages(body: bytes) -> list[Message]:
    """A look at the message or batch in a body, never to be written back. Empty if it isn't JSON."""
    try:
        parsed = orjson.loads(body)
    except ValueError:
        try:
            parsed = loads(body)
        except ValueError:
            return []
    return [item for item in (parsed if isinstance(parsed, list) else (parsed,)) if isinstance(item, dict)]


def first(body: bytes) -> Message:
    """As `messages`, where one is expected."""
    return next(iter(messages(body)), {})


def is_batch(body: bytes) -> bool:
    return bool(_BATCH.match(body))


def items(array: bytes) -> Iterator[bytes]:
    """Each member of a JSON array, as it was written. Raises ValueError if that isn't what it is."""
    text, end = array.decode("latin-1"), array.index(b"[") + 1  # One character a byte, so offsets agree.
    while (gap := _BETWEEN_ITEMS.match(text, end)) and not text.startswith("]", gap.end()):
        end = _end_of_value(text, gap.end())
        yield array[gap.end() : end]


def array_of(members: Iterable[bytes]) -> bytes:
    return b"[%s]" % b",".join(members)


def _end_of_value(text: str, start: int) -> int:
    try:
        return _SCANNER.raw_decode(text, start)[1]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def without_member(body: bytes, path: Sequence[str]) -> bytes:
    """The object without the member at a path through objects. Every other byte stays as it is."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        parsed = orjson.loads(body)
        # Most clients write a message just as orjson does, and then this is ten times quicker.
        if body.startswith(compact := orjson.dumps(parsed)):
            del member(parsed, *path[:-1])[path[-1]]
            return orjson.dumps(parsed) + body[len(compact) :]
    text = body.decode("latin-1")  # One character a byte, so offsets agree.
    cuts: list[tuple[int, int]] = []
    _find_cuts(text, text.index("{"), path, cuts)
    bounds = [0, *(offset for cut in cuts for offset in cut), len(body)]
    return b"".join(body[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))


def _find_cuts(text: str, start: int, path: Sequence[str], cuts: list[tuple[int, int]]) -> int:
    """Adds the spans to cut from the object at `start`, and returns its end. A key may occur twice."""
    end, kept_one = start + 1, False
    while member := _MEMBER.match(text, end):
        on_path = json.loads(member[1]) == path[0]
        if on_path and path[1:] and text.startswith("{", member.end()):
            end = _find_cuts(text, member.end(), path[1:], cuts)
        else:
            end = _end_of_value(text, member.end())
        if path[1:] or not on_path:
            kept_one = True
        elif kept_one:  # It takes the comma before it, or else the one after it.
            cuts.append((member.start(), end))
        else:
            following = _MEMBER.match(text, end)
            cuts.append((member.start(1), following.start(1) if following else end))
    return text.index("}", end) + 1


def escape_line_ends(data: bytes, unless_raw_in: bytes = b"") -> bytes:
    """JSON may hold these three characters raw, but the Java SDK cuts an event at them."""
    for character in "\u0085\u2028\u2029":
        raw, escape = character.encode(), f"\\u{ord(character):04x}".encode()
        if raw in data and (raw not in unless_raw_in or escape in unless_raw_in):
            data = data.replace(raw, escape)
    return data


def id_near(start: bytes) -> Message:
    """For an error reply to a message that can't be parsed: its id, if that comes before any nested value."""
    found = _ID.search(b"{".join(start[:1_000].split(b"{")[:2]))
    return first(b"{%s}" % found[0]) if found else {}


def as_number(key: RequestId) -> RequestId:
    """Some servers answer the id 7 as "7", and the official clients accept that."""
    try:
        return float(key)
    except ValueError:
        return key


def is_reply(message: Message) -> bool:
    """Some servers write every field of one message type, so a reply may have `"method": null`."""
    return not message.get("method")


def request_id(message: Message) -> RequestId | None:
    """What pairs a request with its reply. It is small whatever the id is, since tables keep it."""
    value = message.get("id")
    if isinstance(value, int) and -(2**53) < value < 2**53:
        return value
    if isinstance(value, int | Decimal):
        return float(str(value))  # As either parser may have read it.
    if isinstance(value, str) and len(value) > _ID_CHARACTERS:
        return hashlib.sha256(ascii(value).encode()).hexdigest()
    return value if isinstance(value, RequestId) else None


def cancelled_id(notification: Message) -> RequestId | None:
    """The request that a `notifications/cancelled` names."""
    return request_id({"id": member(notification, "params", "requestId")})


def requests(sent: list[Message]) -> list[tuple[RequestId, Message]]:
    """Those messages that wait for a reply, with their ids."""
    return [(key, each) for each in sent if not is_reply(each) and (key := request_id(each)) is not None]


def member(value: object, *path: str) -> Any:
    """The value at a path through objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def notification(method: str, params: Message | None = None) -> Message:
    return {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {})}


def error_reply(request: Message, text: str, code: int = INTERNAL_ERROR) -> Message:
    return {"jsonrpc": "2.0", "id": request.get("id"), "error": {"code": code, "message": text}}


def errors_for(body: bytes, text: str, code: int = INTERNAL_ERROR) -> bytes:
    """The same error for each request in a body."""
    errors = [error_reply(request, text, code) for _, request in requests(messages(body))]
    return dumps(errors if errors and is_batch(body) else next(iter(errors), error_reply({}, text, code)))


class Cut:
    """A body cut around each array under a key "tools", so that one can change and no other byte does.

    An array in `known` is recognised by comparison alone, which makes a repeated list cheap.
    Raises ValueError if the body isn't JSON.
    """

    def __init__(self, body: bytes, known: Iterable[bytes] = ()) -> None:
        self.arrays: list[bytes] = []
        self._between: list[bytes] = []
        position, text = 0, ""
        while match := TOOLS_ARRAY.search(body, position):
            start = match.end()
            array = next((array for array in known if body.startswith(array, start)), None)
            if array is None:
                text = text or body.decode("latin-1")  # One character a byte, so offsets agree.
                array = body[start : _end_of_value(text, start)]
            self._between.append(body[position:start])
            self.arrays.append(array)
            position = start + len(array)
        self._between.append(body[position:])
        self.outline = loads(self._joined(b'"%s%d"' % (_MARK.encode(), n) for n in range(len(self.arrays))))

    def messages(self) -> list[tuple[Any, int | None]]:
        """Each message of `outline`, and which of `arrays` is its result's tools, if one is."""
        batch = self.outline if isinstance(self.outline, list) else [self.outline]
        return [(message, self.index(member(message, "result"))) for message in batch]

    def index(self, holder: object) -> int | None:
        """Which of `arrays` an object of `outline` holds as its "tools"."""
        stand_in = member(holder, "tools")
        if isinstance(stand_in, str) and stand_in.startswith(_MARK):
            return int(stand_in.removeprefix(_MARK))
        return None

    def body(self) -> bytes:
        return self._joined(self.arrays)

    def _joined(self, arrays: Iterable[bytes]) -> bytes:
        pieces = [self._between[0]]
        for array, after in zip(arrays, self._between[1:], strict=True):
            pieces += array, after
        return b"".join(pieces)
