"""Finds the entries to try, runs every check side by side, and gathers the report."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcp_trim.base.formatting import command_line
from mcp_trim.clients import CLIENTS
from mcp_trim.config.file import Config
from mcp_trim.doctor import setup
from mcp_trim.doctor.entries import EntryCheck
from mcp_trim.doctor.findings import Diagnosis, Report
from mcp_trim.install.proxy import RunningProxy, proxy_url
from mcp_trim.install.routing import proxy_in
from mcp_trim.install.servers import ClientFile, every_file, read_files
from mcp_trim.install.settings_file import locate

_AT_ONCE = 8


def _target(file: ClientFile, config: Config) -> str:
    """The words that name the client and this file in a command."""
    is_usual = file.path.resolve() in {path.resolve() for path in file.client.user_files()}
    settings = [] if is_usual else ["--settings", str(file.path)]
    return command_line([file.client.name, *settings, *config.option])


def _of_whole_file(file: ClientFile, tool_count: int, target: str) -> Iterator[Diagnosis]:
    if file.error:
        yield Diagnosis("fault", "file", file.error.removesuffix(" The file was left untouched."))
    elif not file.servers:
        yield Diagnosis("note", "file", "It has no servers.")
    for server in file.servers:
        if fault := file.client.file_fault(server.entry):
            yield Diagnosis("fault", server.entry.name, fault)
    if file.servers and (limit := file.servers[0].entry.client.tool_limit) and tool_count > limit:
        fix = f"Run `mcp-trim plan {target} --apply`."
        yield Diagnosis(
            "fault", "file", f"{file.client.title} takes {limit} of its {tool_count} tools. {fix}"
        )


async def _examine_files(files: Sequence[ClientFile], config: Config, seconds: float) -> Report:
    turns = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(check: EntryCheck) -> None:
        async with turns:
            await check.run()

    async def one(file: ClientFile) -> list[Diagnosis]:
        target = _target(file, config)
        checks = [EntryCheck(server, config, seconds, target) for server in file.servers]
        await asyncio.gather(*map(in_turn, checks))
        of_file = _of_whole_file(file, sum(check.tool_count for check in checks), target)
        return [*of_file, *(finding for check in checks for finding in check.findings)]

    found = await asyncio.gather(*map(one, files))
    return {f"{file.client.title}: {file.path}": each for file, each in zip(files, found, strict=True)}


async def examine(
    client_name: str | None, settings: Path | None, config_file: Path | None, proxy: str, seconds: float
) -> Report:
    """With no client, every file that has an installed entry. Raises UserError if a client has no file."""
    config, shared = setup.read_config(config_file)
    every = list(every_file(config, proxy))
    chosen = [file for file in every if file.client.name == client_name]
    if not client_name:
        chosen = [file for file in every if file.error or any(server.installed for server in file.servers)]
    elif settings or not chosen:
        client = CLIENTS[client_name]
        chosen = list(read_files(client, locate(client, settings), config, proxy))
    if shared[0].verdict == "ok":  # The last valid settings may be long out of date.
        shared += setup.unused_settings([*every, *chosen], config)

    servers = [server for file in chosen for server in file.servers]
    routed = [s for s in servers if s.installed and not s.entry.runs_command and not s.entry.disabled]
    addresses = dict.fromkeys(proxy_in(server.entry.url) for server in routed) or {
        proxy_url(config, proxy): None
    }
    proxies = [RunningProxy(url, config) for url in addresses]
    for running in proxies:
        shared += await setup.check_proxy(running, config, needed=bool(routed))
    by_file = await _examine_files(chosen, config, seconds)
    shared.append(setup.check_autostart(needed=bool(routed), proxy_runs=any(p.answered for p in proxies)))
    shared += [*setup.check_logins(config), setup.check_ledger()]
    if not any(server.installed for server in servers):
        text = f"No entry goes through mcp-trim yet. Run `mcp-trim plan {client_name or 'CLIENT'}`."
        shared.append(Diagnosis("note", "clients", text))
    return {"mcp-trim": shared, **by_file}
