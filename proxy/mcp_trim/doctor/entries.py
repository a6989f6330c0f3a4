"""Tries one entry as its client would and, if that fails, finds the part that is at fault."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from aiohttp import ClientSession
from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import config_for_wrap
from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.doctor.findings import Finding
from mcp_trim.install import wrapping
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.install.servers import Server, tools_of
from mcp_trim.net.child import find_program
from mcp_trim.net.remote import Remote
from mcp_trim.protocol.client_entries import Transport, entry_type
from mcp_trim.upstream import probe

START_PROXY = "Run `mcp-trim serve`, or `mcp-trim autostart on` for now and every login."
_CLINE_START_SECONDS = 3
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh")


class Context(NamedTuple):
    """What all the checks of one settings file need."""

    config: Config
    http: ClientSession
    seconds: float
    target: str  # The words that name the client and its file in a command.


class Working(NamedTuple):
    config: Config  # The one that applies to the entry.
    array: bytes  # Of its tools.
    findings: list[Finding]


def proxy_of(server: Server) -> URL:
    url = URL(server.entry.url)
    return url.with_path(url.path.rpartition(f"/mcp/{server.name}".rstrip("/"))[0])


def _check_programs(server: Server, context: Context) -> None:
    if wrapping.launcher_is_gone(server.entry):
        raise UserError(
            f"It starts mcp-trim from {server.entry.words[0]}, which is gone. "
            f"Run `mcp-trim install {context.target}` again or, if you wrote it, correct its `command`."
        )
    for settings in (server.as_written, server.direct):
        program, *arguments = settings.command
        if not find_program(program, settings.env, settings.cwd):
            fix = "Install it, or put its whole path in the entry."
            # What follows a flag may be a secret.
            raise UserError(f"Its program {program.partition(' -')[0]} can't be found or run. {fix}")
        script = Path(arguments[0] if arguments else "")
        if script.is_absolute() and script.suffix in _SCRIPTS and not os.path.exists(script):  # noqa: PTH110
            raise UserError(f"Its script {script} is gone. Put its new path in the entry.")


async def _try_command(server: Server, context: Context) -> Working:
    _check_programs(server, context)
    config, problem = config_for_wrap(server.name, server.config_path or context.config.path, **server.flags)
    findings, entry, name = [], server.entry, server.entry.name
    if config.path.resolve() != context.config.path.resolve():
        findings.append(Finding("fault" if problem else "note", name, problem or f"It reads {config.path}."))
    started = time.monotonic()
    try:
        fetched = await tools_of(server, config, context.seconds, through_us=True)
    except UserError as wrapped:
        try:
            await tools_of(server, config, context.seconds)
        except UserError as direct:
            raise UserError(f"It fails without mcp-trim too. {direct.message}") from None
        undo = f"`mcp-trim uninstall {context.target}` gives the server back meanwhile."
        raise UserError(f"It works alone, but not behind mcp-trim. {wrapped.message} {undo}") from None
    took = time.monotonic() - started
    if entry.client.name == "cline" and "timeout" not in entry.fields and took > _CLINE_START_SECONDS:
        slow = f"Its list took {took:.1f} s, and the Cline CLI waits {_CLINE_START_SECONDS} s for a start."
        findings.append(Finding("note", name, f'{slow} If it is missing there, add "timeout": 60 to it.'))
    return Working(config, fetched.array, findings)


def _transport_of_client(server: Server) -> Transport | None:
    """None if the client tries both."""
    entry = server.entry
    if entry.url_key == "httpUrl":
        return "streamable-http"
    if entry.says_sse:
        return "sse"
    if entry.client.name == "cline":
        has_type = entry.connection.get("type") or entry.connection.get("transportType")
        return "streamable-http" if has_type else "sse"
    return "streamable-http" if entry.client.name == "claude-code" else None


async def _try_url(server: Server, context: Context) -> Working:
    config, name = context.config, server.name
    again = f"`mcp-trim uninstall {context.target}` and then `mcp-trim install {context.target}`"
    proxy = RunningProxy(proxy_of(server), config)
    sent = {header.lower(): value for header, value in server.as_written.headers.items()}
    proxy.token = sent.get(TOKEN_HEADER.lower(), "")
    if not (status := await proxy.status()):
        if not proxy.answered:
            elsewhere = f"If it runs elsewhere: `mcp-trim install {context.target} --proxy URL`."
            raise UserError(f"No proxy answers at {proxy.url}. {START_PROXY} {elsewhere}")
        raise UserError(f"The proxy refuses it: it lacks the current token, or an allowed host. Run {again}.")
    if name not in status.upstreams:
        if name in config.settings.upstreams and status.config_path != str(config.path.resolve()):
            fix = f"It reads {status.config_path}, so start it with `--config {config.path}`."
        else:
            fix = status.config_problem or f"Put it back into {status.config_path}, or run {again}."
        raise UserError(f"The proxy has no upstream {name or 'at /mcp'}. {fix}")
    try:
        route = Remote(name, server.as_written, context.http)
        spoken = await probe.transport(route, sse_first=server.entry.says_sse)
        fetched = await tools_of(server, config, context.seconds, through_us=True)
    except UserError as error:
        status = await proxy.status() or status  # Only the proxy knows why its upstream failed.
        cause = status.upstreams.get(name, "")
        # It keeps a bare status without any advice, which the error here has.
        raise UserError(cause if ". " in cause else f"{error.message} {cause}".strip()) from None
    if _transport_of_client(server) not in (spoken, None):
        kind = entry_type(server.entry.client.name, spoken)
        fix = f'Give the entry a `url` and "type": "{kind}".'
        raise UserError(f"The client would use the wrong transport. {fix}")
    return Working(config, fetched.array, [])


async def try_entry(server: Server, context: Context) -> Working:
    """Raises UserError with the cause and the fix."""
    if server.is_malformed:
        raise UserError(f"It can't work: {server.problem} Correct the entry.")
    return await (_try_command if server.entry.runs_command else _try_url)(server, context)
