"""Finds the tools in a saved list: a JSON-RPC reply, {"tools": [...]}, or an array."""

import json
from typing import BinaryIO, NamedTuple

from mcp_trim import limits, wire
from mcp_trim.errors import UserError


class SavedList(NamedTuple):
    before: bytes
    array: bytes
    after: bytes


def _split(body: bytes) -> SavedList | None:
    if body.lstrip().startswith(b"["):
        items = wire.loads(body)
        is_tools = not items or any(isinstance(wire.member(item, "name"), str) for item in items)
        return SavedList(b"", body.strip(), body[len(body.rstrip()) :]) if is_tools else None
    cut = wire.Cut(body)
    found = [
        n
        for holder in (wire.member(cut.outline, "result"), cut.outline)
        if (n := cut.index(holder)) is not None
    ]
    if not found:
        return None
    array, cut.arrays[found[0]] = cut.arrays[found[0]], b"\0"  # Valid JSON holds no such byte.
    before, _, after = cut.body().partition(b"\0")
    return SavedList(before, array, after)


def read_saved_list(file: BinaryIO) -> SavedList:
    name = getattr(file, "name", "the input")
    body = file.read(limits.LIST_BYTES + 1)
    if len(body) > limits.LIST_BYTES:
        raise UserError(f"{name} is over the limit of {limits.LIST_BYTES // limits.MB} MB. Split the list.")
    try:
        saved = _split(body.decode(json.detect_encoding(body)).encode())  # PowerShell's `>` writes UTF-16.
    except json.JSONDecodeError as error:
        raise UserError(
            f"{name} is not JSON: {error.msg} (line {error.lineno}). Save the reply's JSON alone."
        ) from None
    except UnicodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise UserError(f"{name} can't be read: {error}.") from None
    if saved is None:
        raise UserError(
            f'{name} is not a tool list. Give a tools/list reply, {{"tools": [...]}} or an array of tools.'
        )
    return saved
