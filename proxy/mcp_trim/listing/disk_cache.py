"""Keeps trimmed lists on disk, so that `wrap` needn't load the rules for a list that it has seen."""

import contextlib
import hashlib
import json
import os
from dataclasses import fields
from pathlib import Path

from mcp_trim.base import files, limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.result import Definition, ListContext, Listing, ServerInfo

_ARRAYS = ("served", "stripped", "changes")


def cached_listing(original: bytes, settings: UpstreamSettings, context: ListContext) -> Listing:
    """As `make_listing`. A folder that can't be used, or a damaged file, costs only the time saved."""
    inputs = hashlib.sha256(ascii((files.code_stamp(), settings.list_choices, context)).encode())
    inputs.update(original)
    path = files.data_dir() / "lists" / f"{inputs.hexdigest()[:32]}.json"
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        listing = _decoded(path.read_bytes(), original, settings)
        path.touch()
        return listing

    from mcp_trim.listing.build import make_listing

    listing = make_listing(original, settings, context)
    with contextlib.suppress(OSError):
        files.write_atomically(path, _encoded(listing))
        _drop_least_recent(path.parent)
    return listing


def _encoded(listing: Listing) -> bytes:
    values = {field.name: getattr(listing, field.name) for field in fields(listing)}
    del values["settings"], values["original"]
    values |= {name: values[name].decode("latin-1") for name in _ARRAYS}
    return json.dumps(values, default=sorted).encode()


def _decoded(content: bytes, original: bytes, settings: UpstreamSettings) -> Listing:
    values = json.loads(content)
    values |= {name: values[name].encode("latin-1") for name in _ARRAYS}
    values["server"] = ServerInfo(*values["server"])
    values["matched"] = frozenset(values["matched"])
    values["definitions"] = {name: Definition(*parts) for name, parts in values["definitions"].items()}
    return Listing(settings=settings, original=original, **values)


def _drop_least_recent(folder: Path) -> None:
    room = limits.CACHE_BYTES
    for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime):
        room -= limits.cache_weight(entry.stat().st_size)
        if room < 0:
            Path(entry).unlink(missing_ok=True)
