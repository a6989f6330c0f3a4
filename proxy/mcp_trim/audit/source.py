"""Works out what the user asked to audit, and gets its tools."""

import asyncio
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.formatting import minute
from mcp_trim.config.file import Config
from mcp_trim.config.names import slug
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net.child import default_name
from mcp_trim.protocol.paging import Fetched, joined
from mcp_trim.protocol.saved_list import NOT_A_LIST, read_saved_list


class Source(NamedTuple):
    title: str  # Fit to show: it holds no secret.
    upstream: str  # Its name in the config, or one that it could have.
    fetched: Fetched
    is_named: bool = False  # Whether `serve` or `wrap` would give it that upstream's settings.


def _of_command(command: Sequence[str], seconds: float) -> Source:
    from mcp_trim.upstream.fetch import from_command

    name = default_name(command)
    settings = UpstreamSettings(command=tuple(command))
    return Source(name, name, asyncio.run(from_command("", settings, seconds)), is_named=True)


def _remote(name: str, settings: UpstreamSettings, config: Config, seconds: float) -> Source:
    from yarl import URL  # These are slow to import, and a saved list needs none of them.

    from mcp_trim.net.remote import address
    from mcp_trim.upstream.fetch import from_upstream

    try:
        title = name or address(URL(settings.url))
    except ValueError:
        raise UserError("The URL's host or port can't be read. Check how it is spelled.") from None
    return Source(title, title, asyncio.run(from_upstream(name, settings, config.path, seconds)), bool(name))


def _read(file: BinaryIO, title: str) -> Fetched:
    before, array, after = read_saved_list(file)
    # `trim` may pass any array on unchanged, but here a list of something else would drown in findings.
    marks = (b'"name"',) if before else (b'"inputSchema"', b'"description"')
    if array[1:-1].strip() and not any(mark in array for mark in marks):
        raise UserError(printable(f"{title} {NOT_A_LIST}."))
    has_more = re.search(rb'"nextCursor"\s*:\s*"', before + after)
    return Fetched(
        array, ["This is one page of a longer list. Audit the server to read all."] if has_more else []
    )


def _recorded(name: str) -> Source | None:
    """A wrapped server's command is in its client's settings, but its latest list is in the ledger."""
    from mcp_trim.ledger import database, lists, reads

    with database.snapshot() as db:
        session = reads.latest(db, printable(name))
        if not session or not session.listed:
            return None
        array = joined(page.original for page in lists.pages(db, session.list_ids))
    note = f"This is the list that the ledger recorded on {minute(session.listed)}. The server was not asked."
    return Source(name, name, Fetched(array, [note]), is_named=True)


def _saved(target: str, config: Config) -> Source:
    if target == "-":
        return Source("stdin", "server", _read(sys.stdin.buffer, "stdin"))
    path = Path(target)
    try:
        with path.open("rb") as file:
            return Source(target, slug(path.stem), _read(file, target))
    except (IsADirectoryError, PermissionError) as error:
        raise UserError(printable(f"{target} can't be read: {error.strerror}. Give a saved list.")) from None
    except OSError:
        if recorded := _recorded(target):
            return recorded
        # It may be a URL without its scheme, or a command in quotes, and either may hold a secret.
        is_harmless = re.fullmatch(r"[\w.-]+|[^\s?=@]+\.json", target)
        shown = target if is_harmless else "The argument"
        raise UserError(
            f"{shown} is not a file, or an upstream in {config.path}. "
            "Begin a URL with http:// or https://, and put -- before a command."
        ) from None


def fetch(
    targets: Sequence[str], command: Sequence[str], headers: dict[str, str], config: Config, seconds: float
) -> Source:
    """A target is a URL, a configured upstream, a file or a name in the ledger, in that order."""
    target = "".join(targets)
    if len(targets) + bool(command) != 1 or not (command or targets)[0]:
        raise UserError("Give one FILE, URL or upstream NAME, or put -- before a stdio server's command.")
    if "://" in target:
        return _remote("", config.given_url(target, headers), config, seconds)
    if url := config.upstream(target).url:
        settings = config.remote(target)
        # As from a client, so the config's own win. `install` leaves a server's key with the client.
        own = set(map(str.lower, settings.headers))
        given = {key: value for key, value in headers.items() if key.lower() not in own}
        sent = {**config.given_url(url, given).headers, **settings.headers}
        return _remote(target, replace(settings, headers=sent), config, seconds)
    if headers:
        raise UserError("--header goes with a URL, or with the name of an upstream that has one.")
    if command:
        return _of_command(command, seconds)
    if config.upstream(target).command:
        return _remote(target, config.remote(target), config, seconds)
    if target not in config.settings.upstreams:
        return _saved(target, config)
    if recorded := _recorded(target):
        return recorded
    raise UserError(
        f"The config has no url or command for {target}, and no client has listed its tools yet. "
        f"Run `mcp-trim audit --name {target} -- COMMAND`."
    )
