"""Finds the entries to try, runs every check side by side, and gathers the report."""

import asyncio
import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import command_line, counted
from mcp_trim.config.file import Config
from mcp_trim.doctor import setup, tools
from mcp_trim.doctor.entries import Context, proxy_of, try_entry
from mcp_trim.doctor.findings import Finding, Report
from mcp_trim.install import journal
from mcp_trim.install.clients import CLIENTS, ClientFormat
from mcp_trim.install.proxy import RunningProxy, proxy_url
from mcp_trim.install.servers import Server, servers_in, tools_of
from mcp_trim.install.settings_file import SettingsFile, locate
from mcp_trim.ledger import database, reads
from mcp_trim.listing.build import make_listing
from mcp_trim.net.remote import http_client
from mcp_trim.protocol.clients import KNOWN_CLIENTS

_AT_ONCE = 8


class _File(NamedTuple):
    client: ClientFormat
    path: Path
    target: str  # The words that name the client and this file in a command.
    servers: list[Server]
    error: str = ""


def _places(client: ClientFormat, record: journal.Journal) -> dict[Path, bool]:
    """The client's usual files and those that `install` changed, with whether each is a project's."""
    places: dict[Path, bool] = {}
    with contextlib.suppress(UserError):  # It has none.
        places = locate(client, None)
    found = {path.resolve() for path in places}
    for name, changes in record.changes.items():
        is_new = Path(name) not in found and os.path.isfile(name)  # noqa: PTH113 (never raises)
        if is_new and any(change.client == client.name for change in changes):
            places[Path(name)] = any(Path(name).match(pattern) for pattern in client.project_files)
    return places


def _read(
    client: ClientFormat, places: dict[Path, bool], config: Config, record: journal.Journal, proxy: str
) -> Iterator[_File]:
    usual = {path.resolve() for path in client.user_files()}
    for path, in_project in places.items():
        settings = [] if path.resolve() in usual else ["--settings", str(path)]
        target = command_line([client.name, *settings, *config.option])
        try:
            file = SettingsFile(client, path, in_project=in_project)
            yield _File(client, path, target, servers_in([file], config, record, proxy))
        except UserError as error:
            yield _File(client, path, target, [], error.message)


def _why_not_tried(server: Server, target: str) -> str:
    if server.entry.disabled:
        return "It is disabled."
    if not os.path.isdir(server.entry.workspace):  # noqa: PTH112 (never raises)
        return f"Its project {server.entry.workspace} is gone."
    if not server.installed:
        how = server.problem or f"run `mcp-trim install {target}`."
        return f"It doesn't go through mcp-trim: {how}"
    can_be_tried = not server.entry.in_project and (server.as_written.served or server.is_malformed)
    return "" if can_be_tried else f"It was not tried: {server.problem}"


async def _examine(server: Server, context: Context) -> tuple[list[Finding], int]:
    """With the number of tools that the client gets from it."""
    name = server.entry.name
    if reason := _why_not_tried(server, context.target):
        return [Finding("note", name, reason)], 0
    try:
        config, array, findings = await try_entry(server, context)
    except UserError as error:
        return [Finding("fault", name, error.message)], 0
    settings = config.upstream(server.name, server.entry.client.name)
    findings += tools.check_own_search(server, settings)
    # The list came as it would for any client, but `clients:` may give this one another.
    if tools.needs_comparing(settings) or tools.needs_comparing(config.upstream(server.name)):
        try:
            if server.problem:
                raise UserError(server.problem)
            listing = make_listing((await tools_of(server, config, context.seconds)).array, settings)
        except (UserError, ValueError) as error:
            findings.append(Finding("note", name, f"Its settings could not be checked from here. {error}"))
        else:
            findings += tools.compare(server, listing, context.target)
            array = listing.served
    names, way = tools.names_in(array), "wrap" if server.entry.runs_command else "the proxy"
    works = Finding("ok", name, f"{counted(len(names), 'tool')} through {way}.")
    return [works, *findings], sum(not server.rules.bans(tool) for tool in names)


def _of_whole_file(file: _File, tool_count: int) -> Iterator[Finding]:
    if file.error:
        yield Finding("fault", "file", file.error.removesuffix(" The file was left untouched."))
    elif not file.servers:
        yield Finding("note", "file", "It has no servers.")
    for entry in (server.entry for server in file.servers if file.client.name == "cline"):
        if entry.connection.get("type", "stdio") not in ("stdio", "sse", "streamableHttp"):
            text = 'Its `type` makes Cline drop every server of this file. For HTTP, write "streamableHttp".'
            yield Finding("fault", entry.name, text)
    if (limit := KNOWN_CLIENTS[file.client.name].tool_limit) and tool_count > limit:
        fix = f"Run `mcp-trim plan {file.target} --apply`."
        yield Finding("fault", "file", f"{file.client.title} takes {limit} of its {tool_count} tools. {fix}")


def _unused_settings(files: Sequence[_File], config: Config, record: journal.Journal) -> Iterator[Finding]:
    """The ledger knows of servers that were wrapped by hand, in clients whose files we don't read."""
    in_use = {server.name for file in files for server in file.servers if server.installed}
    not_installed = {server.name for file in files for server in file.servers if not server.installed}
    read = {str(file.path.resolve()) for file in files if not file.error}
    in_use |= {change.name for path in record.changes.keys() - read for change in record.changes[path]}
    with contextlib.suppress(UserError), database.snapshot(database.ledger_path()) as db:
        in_use |= set(reads.upstreams(db)) - not_installed - {change.name for change in record.every_change()}
    return setup.unused_settings(config, in_use, not_installed)


async def _examine_files(files: Sequence[_File], context: Context) -> Report:
    turns = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(server: Server, file: _File) -> tuple[list[Finding], int]:
        async with turns:
            return await _examine(server, context._replace(target=file.target))

    async def one(file: _File) -> list[Finding]:
        results = await asyncio.gather(*(in_turn(server, file) for server in file.servers))
        of_entries = [finding for findings, _ in results for finding in findings]
        return [*_of_whole_file(file, sum(count for _, count in results)), *of_entries]

    found = await asyncio.gather(*map(one, files))
    return {f"{file.client.title}: {file.path}": each for file, each in zip(files, found, strict=True)}


def _find_files(
    client_name: str | None, settings: Path | None, config: Config, record: journal.Journal, proxy: str
) -> tuple[list[_File], list[_File]]:
    """The files whose entries are to be tried, and those of every client."""
    every = [
        file
        for client in CLIENTS.values()
        for file in _read(client, _places(client, record), config, record, proxy)
    ]
    if not client_name:
        return [file for file in every if file.error or any(s.installed for s in file.servers)], every
    chosen = [file for file in every if file.client.name == client_name]
    if settings or not chosen:
        client = CLIENTS[client_name]
        chosen = list(_read(client, locate(client, settings), config, record, proxy))
    return chosen, [*every, *chosen]


async def examine(
    client_name: str | None, settings: Path | None, config_file: Path | None, proxy: str, seconds: float
) -> Report:
    """With no client, every file that has an installed entry. Raises UserError if a client has no file."""
    config, about_config = setup.read_config(config_file)
    shared, record = [about_config], journal.Journal()
    try:
        record = journal.read()
    except UserError as error:
        shared.append(Finding("fault", "installs", error.message))
    chosen, every = _find_files(client_name, settings, config, record, proxy)
    shared += _unused_settings(every, config, record)

    servers = [server for file in chosen for server in file.servers]
    routed = [s for s in servers if s.installed and not s.entry.runs_command and not s.entry.disabled]
    addresses = dict.fromkeys(map(proxy_of, routed)) or {proxy_url(config, proxy): None}
    async with http_client() as http:
        proxies = [RunningProxy(url, config) for url in addresses]
        for running in proxies:
            shared += await setup.check_proxy(running, config, needed=bool(routed))
        by_file = await _examine_files(chosen, Context(config, http, seconds, ""))
    shared.append(setup.check_autostart(needed=bool(routed), proxy_runs=any(p.answered for p in proxies)))
    shared += [*setup.check_logins(config), setup.check_ledger()]
    if not any(server.installed for server in servers):
        text = f"No entry goes through mcp-trim yet. Run `mcp-trim plan {client_name or 'CLIENT'}`."
        shared.append(Finding("note", "clients", text))
    return {"mcp-trim": shared, **by_file}
