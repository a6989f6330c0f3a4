"""A client's servers, as it starts or reaches them. Only `tools_of` starts or contacts one."""

import contextlib
import copy
import os
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mcp_trim.base.errors import UserError, printable
from mcp_trim.clients import CLIENTS, Client
from mcp_trim.clients.entry import Entry, MalformedError
from mcp_trim.clients.rules import ToolRules
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.install import records, routing, wrapping
from mcp_trim.install.naming import Names
from mcp_trim.install.obstacles import obstacle
from mcp_trim.install.proxy import proxy_url
from mcp_trim.install.route_check import settings_for
from mcp_trim.install.settings_file import SettingsFile, known_files, locate
from mcp_trim.ledger import database, reads
from mcp_trim.ledger.filter import Filter
from mcp_trim.protocol.paging import Fetched
from mcp_trim.upstream.client import without_secrets
from mcp_trim.upstream.fetch import from_command, from_upstream

_ENV_FILE_LINE = re.compile(r"""^[ \t]*(?:export +)?(\w+) *= *(["']?)(.*?)\2[ \t]*$""", re.MULTILINE)
_STDERR_LINES = 30
_NOT_NAMED = "it is a project's, so it isn't started unless you name its file with --settings."


@dataclass
class ListedServer:
    entry: Entry
    name: str = ""  # In our config: the one that it has, or that `install` would give it.
    route: str = ""  # Of a URL entry, under /mcp/.
    installed: bool = False
    problem: str = ""  # Why it can't be asked for its tools, or installed.
    is_malformed: bool = False  # Whether the problem is one for its client too.
    # Each has a command, with variables to add to ours and a folder, or a URL with headers.
    direct: UpstreamSettings = field(default_factory=UpstreamSettings)  # The server itself.
    as_written: UpstreamSettings = field(default_factory=UpstreamSettings)  # Through mcp-trim, if installed.
    shared: bool = False  # Whether another client's installed entry has the same name.
    # The settings that a wrapped entry's own command line makes, which beat the config.
    flags: dict[str, str] = field(default_factory=dict)

    @cached_property
    def rules(self) -> ToolRules:
        return ToolRules(self.entry)

    @property
    def config_path(self) -> Path | None:
        """The config file that a wrapped entry names."""
        return wrapping.config_path(self.entry)


def _started(entry: Entry, words: list[str]) -> UpstreamSettings:
    if not isinstance(entry.env, dict):
        raise MalformedError("`env` must be an object.")
    command = tuple(entry.filled_in(str(word)) for word in words)
    env = {name: entry.filled_in(str(value)) for name, value in entry.env.items() if value is not None}
    if any(re.search(r"\$\{(input|command|config):", text) for text in (*command, *env.values())):
        raise UserError("it needs a value that only the client has, such as an ${input:…}.")
    if isinstance(env_file := entry.connection.get("envFile"), str):
        text = entry.read_file(entry.filled_in(env_file), entry.workspace)
        env = {name: value for name, _, value in _ENV_FILE_LINE.findall(text)} | env
    return UpstreamSettings(command=command, env=env, cwd=str(entry.folder))


def _describe_command(server: ListedServer) -> None:
    entry = server.entry
    if wrapped := wrapping.wrapped(entry):
        given = wrapped.options
        server.flags = {key: given[f"--{key}"].lower() for key in ("level", "mode") if f"--{key}" in given}
        if not wrapped.command:
            raise MalformedError("it has no command after `wrap`.")
    server.as_written = _started(entry, entry.words)
    server.direct = _started(entry, wrapped.command) if wrapped else server.as_written


def _describe_url(server: ListedServer, config: Config) -> None:
    entry, headers = server.entry, server.entry.headers()
    transport = "sse" if entry.says_sse else None
    given = {"url": entry.url, "headers": headers, "transport": transport, "ca_file": config.settings.ca_file}
    server.as_written = UpstreamSettings.of(given)
    if server.installed:
        server.route = routing.route_in(entry.url) or server.name
    if not server.name:
        raise UserError("it uses the URL on the command line of `serve`, which has no name.")
    passed_on = {name: value for name, value in headers.items() if name.lower() != TOKEN_HEADER.lower()}
    server.direct = settings_for(server.route, passed_on, config)


def last_version(client: Client) -> str:
    """The client's version when it last fetched a list."""
    with contextlib.suppress(UserError), database.snapshot() as db:
        return next((s.client_version for s in reads.last_listings(db, Filter(client=client.name))), "")
    return ""


def servers_in(files: Sequence[SettingsFile], config: Config, proxy: str) -> list[ListedServer]:
    """The files are one client's."""
    state = copy.deepcopy(config.state)
    installed, names = (
        records.of_installed(state, files, proxy_url(config, proxy)),
        Names(config, state, files),
    )
    servers = [ListedServer(entry, installed=entry in installed) for file in files for entry in file.entries]
    for server in sorted(servers, key=lambda server: not server.entry.runs_command):
        server.problem = "" if server.installed else obstacle(server.entry)
        if not server.problem:
            record = installed.get(server.entry) or names.record_for(server.entry)
            server.name, server.route = record.name, record.route
    as_if_installed, version = config.with_state(state), last_version(files[0].client) if servers else ""
    for server in servers:
        entry = server.entry
        entry.client = entry.client.reader_of(entry, version)
        server.shared = any(
            r.name == server.name and r.client != entry.client.name for r in config.state.records
        )
        try:
            if server.problem:
                raise UserError(server.problem)
            if entry.runs_command:
                _describe_command(server)
            else:
                _describe_url(server, as_if_installed)
        except UserError as error:
            server.problem, server.is_malformed = str(error), isinstance(error, MalformedError)
        if entry.in_project:
            server.problem = _NOT_NAMED
    return servers


def list_servers(client: str, settings: Path | None, config: Config, proxy: str = "") -> list[ListedServer]:
    """In the order of the client's files. Raises UserError if there is none, or one can't be read."""
    files = locate(CLIENTS[client], settings)
    if errors := [file.error for file in files if file.error]:
        raise UserError("\n".join(errors))
    return servers_in(files, config, proxy)


def every_server(config: Config, proxy: str = "") -> list[ListedServer]:
    """Of every client on this machine."""
    return [server for file in known_files(config.state) for server in servers_in([file], config, proxy)]


async def tools_of(
    server: ListedServer, config: Config, seconds: float, *, through_us: bool = False
) -> Fetched:
    """From the server itself, or through the entry as it is written. Raises UserError."""
    settings = server.as_written if through_us else server.direct
    if not server.entry.runs_command:
        return await from_upstream(server.name, settings, config.path, seconds)
    if not os.path.isdir(settings.cwd):  # noqa: ASYNC240, PTH112 (never raises)
        raise UserError(printable(f"Its folder {settings.cwd} doesn't exist. Correct its `cwd`."))
    last_lines: deque[bytes] = deque(maxlen=_STDERR_LINES)
    try:
        return await from_command(server.name, settings, seconds, last_lines.append)
    except UserError as error:
        lines = [text for line in last_lines if (text := line.decode(errors="replace").strip())]
        # Node and npm print more after the error itself.
        said = next((line for line in reversed(lines) if re.search(r"Error\b", line)), "".join(lines[-1:]))
        hint = f' It said: "{without_secrets(said, server.direct)[:300]}"' if said else ""
        raise UserError(error.message + printable(hint)) from None
