"""Finds the entries to try, runs every check side by side, and gathers the report."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from mcp_trim.base.formatting import command_line
from mcp_trim.clients import CLIENTS
from mcp_trim.config.file import Config
from mcp_trim.doctor import setup
from mcp_trim.doctor.entries import EntryCheck
from mcp_trim.doctor.findings import Diagnoses, Diagnosis
from mcp_trim.install.proxy import RunningProxy, proxy_url
from mcp_trim.install.routing import proxy_in
from mcp_trim.install.servers import servers_in
from mcp_trim.install.settings_file import SettingsFile, known_files, locate

_AT_ONCE = 8


def _target(file: SettingsFile, config: Config) -> str:
    """The words that name the client and this file in a command."""
    is_usual = file.path.resolve() in {path.resolve() for path in file.client.user_files()}
    settings = [] if is_usual else ["--settings", str(file.path)]
    return command_line([file.client.name, *settings, *config.option])


def _of_whole_file(file: SettingsFile, tool_count: int, target: str) -> Iterator[Diagnosis]:
    if file.error:
        yield Diagnosis("fault", "file", file.error.removesuffix(" The file was left untouched."))
    elif not file.entries:
        yield Diagnosis("note", "file", "It has no servers.")
    elif (limit := file.entries[0].client.tool_limit) and tool_count > limit:
        cause = f"{file.client.title} takes {limit} of its {tool_count} tools."
        yield Diagnosis("fault", "file", f"{cause} Run `mcp-trim plan {target} --apply`.")
    for entry in file.entries:
        if fault := file.client.file_fault(entry):
            yield Diagnosis("fault", entry.name, fault)


async def examine(
    client: str | None, settings: Path | None, config_file: Path | None, proxy: str, seconds: float
) -> Diagnoses:
    """With no client, every file that has an installed entry. Raises UserError if a client has no file."""
    config, shared = setup.read_config(config_file)
    known, turns = list(known_files(config.state)), asyncio.Semaphore(_AT_ONCE)
    chosen = [file for file in known if file.client.name == client]
    if client and (settings or not chosen):
        chosen = locate(CLIENTS[client], settings)
    servers = {file: servers_in([file], config, proxy) for file in {*known, *chosen}}
    if not client:
        chosen = [file for file in known if file.error or any(server.installed for server in servers[file])]
    if shared[0].verdict == "ok":  # The last valid settings may be long out of date.
        shared += setup.unused_settings(servers, config)

    async def examine_file(file: SettingsFile) -> tuple[str, list[Diagnosis]]:
        target = _target(file, config)
        checks = [EntryCheck(server, config, seconds, target) for server in servers[file]]
        await asyncio.gather(*(check.run(turns) for check in checks))
        found = list(_of_whole_file(file, sum(check.tool_count for check in checks), target))
        return f"{file.client.title}: {file.path}", found + [d for check in checks for d in check.findings]

    async def check_configured(name: str) -> Diagnosis:
        async with turns:
            return await setup.check_configured(name, config, seconds)

    installed = [server.entry for file in chosen for server in servers[file] if server.installed]
    in_use = [proxy_in(entry.url) for entry in installed if not (entry.runs_command or entry.disabled)]
    proxies = [RunningProxy(url, config) for url in dict.fromkeys(in_use or [proxy_url(config, proxy)])]
    for running in proxies:
        shared += await setup.check_proxy(running, config, needed=bool(in_use))
    by_file = dict(await asyncio.gather(*map(examine_file, chosen)))
    if not client:
        tried = {server.name for file in chosen for server in servers[file] if server.installed}
        served = [name for name, own in config.settings.upstreams.items() if own.served and name not in tried]
        shared += await asyncio.gather(*map(check_configured, served))
    shared.append(setup.check_autostart(needed=bool(in_use), proxy_runs=any(p.answered for p in proxies)))
    shared += [*setup.check_logins(config), setup.check_ledger()]
    if not installed:
        text = f"No entry goes through mcp-trim yet. Run `mcp-trim plan {client or 'CLIENT'}`."
        shared.append(Diagnosis("note", "clients", text))
    return {"mcp-trim": shared, **by_file}
