"""Finds the tools in a saved list: a JSON-RPC reply, {"tools": [...]}, or an array.

The reply may be one line among others, as in a saved event stream or a stdio server's output.
"""

import json
import re
from typing import BinaryIO, NamedTuple

from mcp_trim.base import limits
from mcp_trim.base.errors import UserError, printable
from mcp_trim.protocol import jsonrpc

NOT_A_LIST = 'is not a tool list. Give a tools/list reply, {"tools": [...]} or an array of tools'
_JSON_LINE = re.compile(rb"^(?:data: ?)?(\[?\{.*)", re.MULTILINE)


class SavedList(NamedTuple):
    before: bytes
    array: bytes
    after: bytes


class _NoListError(Exception):
    """Its text follows the file's name."""


def _only(count: int) -> None:
    if count > 1:
        raise _NoListError(f"holds {count} tool lists. Keep one, or join the pages' tools in one array")
    if not count:
        raise _NoListError(NOT_A_LIST)


def _in_document(document: bytes) -> SavedList:
    cut = jsonrpc.Cut(document)
    items = cut.outline if isinstance(cut.outline, list) else [cut.outline]
    if items is cut.outline and (not items or any(isinstance(jsonrpc.member(i, "name"), str) for i in items)):
        return SavedList(b"", document.strip(), document[len(document.rstrip()) :])
    holders = [holder for item in items for holder in (jsonrpc.member(item, "result"), item)]
    found = [n for n in map(cut.index, holders) if n is not None]
    if not found and jsonrpc.member(cut.outline, "error"):
        raise _NoListError("is an error reply, not a tool list. Mend its cause, and save the list again")
    _only(len(found))
    array, cut.arrays[found[0]] = cut.arrays[found[0]], b"\0"  # Valid JSON holds no such byte.
    before, _, after = cut.body().partition(b"\0")
    return SavedList(before, array, after)


def _in_text(text: bytes) -> SavedList:
    if not text.strip():
        raise _NoListError("is empty. Check the command that was to write it")
    try:
        return _in_document(text)
    except json.JSONDecodeError:
        replies = [
            line
            for line in _JSON_LINE.finditer(text)
            if any(isinstance(jsonrpc.member(m, "result", "tools"), list) for m in jsonrpc.messages(line[1]))
        ]
        if not replies:
            raise
    _only(len(replies))
    before, array, after = _in_document(replies[0][1])
    return SavedList(text[: replies[0].start(1)] + before, array, after + text[replies[0].end(1) :])


def read_saved_list(file: BinaryIO) -> SavedList:
    body = file.read(limits.LIST_BYTES + 1)
    try:
        if len(body) > limits.LIST_BYTES:
            raise _NoListError(f"is over the limit of {limits.LIST_BYTES // limits.MB} MB. Split the list")
        saved = _in_text(body.decode(json.detect_encoding(body)).encode())  # PowerShell's `>` writes UTF-16.
        if b'"inputSchema"' not in saved.array and b'"input_schema"' in saved.array:
            raise _NoListError(
                "has `input_schema` for MCP's `inputSchema`. In Python, dump it with by_alias=True"
            )
        return saved
    except _NoListError as error:
        problem = str(error)
    except json.JSONDecodeError as error:
        fix = "Save it whole, with no code fence, comment or trailing comma"
        problem = f"is not JSON: {error.msg} (line {error.lineno}). {fix}"
    except UnicodeError:
        problem = "is not UTF-8 text. Save it as UTF-8"
    except ValueError as error:
        problem = f"can't be read: {error}"
    raise UserError(printable(f"{getattr(file, 'name', 'The input')} {problem}."))
