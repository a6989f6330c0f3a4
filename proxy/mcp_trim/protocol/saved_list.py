"""Finds the tools in a saved list: a JSON-RPC reply, {"tools": [...]}, or an array.

The reply may be one message among others, as in a saved event stream or a stdio server's output, and may
follow the headers that `curl -i` prints.
"""

import json
import re
import sys
from typing import BinaryIO, NamedTuple

from mcp_trim.base import limits
from mcp_trim.base.errors import UserError, printable
from mcp_trim.protocol import jsonrpc, sse

NOT_A_LIST = 'is not a tool list. Give a tools/list reply, {"tools": [...]} or an array of tools'
_ERROR_REPLY = "is an error reply, not a tool list. Mend its cause, and save the list again"
_MESSAGE = re.compile(rb"(?<![^\r\n])(?:data: ?)?(\[?\{[^\r\n]*+)")  # A line of JSON, in an event or a log.
_EVENT_STARTS = (b"data:", b"event:", b"id:", b"retry:", b":")
# Several heads follow each other after a redirect or a `100 Continue`.
_HTTP_HEAD = re.compile(rb"(?:\s*HTTP/[\d.]+ (?P<status>\d{3})[^\n]*\n(?:[^\r\n]+\r?\n)*+(?:\r?\n|\Z))+")


class SavedList(NamedTuple):
    before: bytes
    array: bytes
    after: bytes


class _UnusableFileError(Exception):
    """Its text follows the file's name."""


def _expect_one(count: int) -> None:
    if count > 1:
        raise _UnusableFileError(f"holds {count} tool lists. Keep one, or join the pages' tools in one array")
    if not count:
        raise _UnusableFileError(NOT_A_LIST)


def _in_document(document: bytes) -> SavedList:
    cut = jsonrpc.Cut(document)
    items = cut.outline if isinstance(cut.outline, list) else [cut.outline]
    if items is cut.outline and (not items or any(isinstance(jsonrpc.member(i, "name"), str) for i in items)):
        return SavedList(b"", document.strip(), document[len(document.rstrip()) :])
    found = [n for item, index in cut.messages() for n in (index, cut.index(item)) if n is not None]
    if not found and jsonrpc.member(cut.outline, "error"):
        raise _UnusableFileError(_ERROR_REPLY)
    _expect_one(len(found))
    array, cut.arrays[found[0]] = cut.arrays[found[0]], b"\0"  # Valid JSON holds no such byte.
    before, _, after = cut.body().partition(b"\0")
    return SavedList(before, array, after)


def _on_one_line(event: sse.Event | bytes) -> bytes:
    if isinstance(event, bytes):
        return event
    lines = event.values(b"data")
    is_split = len(lines) > 1 and jsonrpc.messages(b"".join(lines))
    return event.with_data(b"".join(lines)) if is_split else event.as_sent()


def _in_stream(text: bytes) -> SavedList | None:
    """In an event stream or a log. An event's `data:` lines are joined, so that it stays one event."""
    if text.count(b"data:") > 1:
        end = b"\n\n"  # A shell may have cut off the blank line that closes the last event.
        text = b"".join(map(_on_one_line, sse.Splitter(sys.maxsize).feed(text + end))).removesuffix(end)
    replies, has_error = [], False
    for found in _MESSAGE.finditer(text):
        messages = jsonrpc.messages(found[1])
        if any(isinstance(jsonrpc.member(m, "result", "tools"), list) for m in messages):
            replies.append(found)
        has_error |= any(jsonrpc.member(m, "error") for m in messages)
    if not replies:
        if has_error:
            raise _UnusableFileError(_ERROR_REPLY)
        if text.lstrip().startswith(_EVENT_STARTS):
            fix = "Save the whole stream that answers tools/list"
            raise _UnusableFileError(f"is an event stream with no whole tool list in it. {fix}")
        return None
    _expect_one(len(replies))
    [reply] = replies
    before, array, after = _in_document(reply[1])
    return SavedList(text[: reply.start(1)] + before, array, after + text[reply.end() :])


def _in_text(text: bytes) -> SavedList:
    if not text.strip():
        raise _UnusableFileError("is empty. Check the command that was to write it")
    try:
        return _in_document(text)
    except json.JSONDecodeError:
        if saved := _in_stream(text):
            return saved
        raise


def _http_head(saved: bytes) -> bytes:
    """The status lines and headers that `curl -i` prints first, or nothing."""
    head = _HTTP_HEAD.match(saved)
    if not head:
        return b""
    status = int(head["status"])
    if status >= 300:
        raise _UnusableFileError(
            f"is an HTTP {status} reply, not a tool list. Mend its cause, and save it again"
        )
    if not saved[head.end() :].strip():
        fix = "A server on the 2024-11-05 transport answers on its event stream, so save that"
        raise _UnusableFileError(f"is an HTTP {status} reply with no body. {fix}")
    return head[0]


def read_saved_list(file: BinaryIO) -> SavedList:
    body, head = file.read(limits.LIST_BYTES + 1), b""
    try:
        if len(body) > limits.LIST_BYTES:
            raise _UnusableFileError(
                f"is over the limit of {limits.LIST_BYTES // limits.MB} MB. Split the list"
            )
        if body.startswith(b"\x1f\x8b") or b"\r\n\r\n\x1f\x8b" in body:
            raise _UnusableFileError(
                "is compressed with gzip. Unpack it, or save it with `curl --compressed`"
            )
        text = body.decode(json.detect_encoding(body)).encode()  # PowerShell's `>` writes UTF-16.
        head = _http_head(text)
        saved = _in_text(text[len(head) :])
        if b'"inputSchema"' not in saved.array and b'"input_schema"' in saved.array:
            raise _UnusableFileError(
                "has `input_schema` for MCP's `inputSchema`. In Python, dump it with by_alias=True"
            )
        return saved._replace(before=head + saved.before)
    except _UnusableFileError as error:
        problem = str(error)
    except json.JSONDecodeError as error:
        fix = "Save it whole, with no other text, code fence, comment or trailing comma"
        line = error.lineno + head.count(b"\n")
        problem = f"is not JSON: {error.msg} (line {line}). {fix}"
    except UnicodeError:
        problem = "is not UTF-8 text. Save it as UTF-8"
    except ValueError as error:
        problem = f"can't be read: {error}"
    raise UserError(printable(f"{getattr(file, 'name', 'The input')} {problem}."))
