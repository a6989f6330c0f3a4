"""Tries one entry as its client would and, if that fails, finds the part that is at fault."""

import asyncio
import os
import time
from pathlib import Path

from multidict import CIMultiDict

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import counted
from mcp_trim.clients import OWN_CLIENT
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import config_for_wrap
from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.doctor import tools
from mcp_trim.doctor.findings import Diagnosis, Grade
from mcp_trim.install import routing, wrapping
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.install.servers import ListedServer, tools_of
from mcp_trim.listing.build import make_listing
from mcp_trim.net.child import find_program
from mcp_trim.net.remote import Remote, http_client
from mcp_trim.upstream import probe

START_PROXY = "Run `mcp-trim serve`, or `mcp-trim autostart on` for now and every login."
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh")


class EntryCheck:
    def __init__(self, server: ListedServer, config: Config, seconds: float, target: str) -> None:
        """`target` has the words that name the client and its file in a command."""
        self.server, self.config, self.seconds, self.target = server, config, seconds, target
        self.findings: list[Diagnosis] = []
        self.tool_count = 0  # Of those that the client gets from it.

    async def run(self, turns: asyncio.Semaphore) -> None:
        if reason := self._why_not_tried():
            self._found("note", reason)
            return
        try:
            if self.server.is_malformed:
                raise UserError(f"It can't work: {self.server.problem} Correct the entry.")
            async with turns:
                is_command = self.server.entry.runs_command
                await self._check_tools(await (self._try_command() if is_command else self._try_url()))
        except UserError as error:
            self._found("fault", error.message)

    def _found(self, verdict: Grade, text: str) -> None:
        self.findings.append(Diagnosis(verdict, self.server.entry.name, text))

    async def _list(self, *, through_us: bool) -> bytes:
        return (await tools_of(self.server, self.config, self.seconds, through_us=through_us)).array

    def _why_not_tried(self) -> str:
        server, entry = self.server, self.server.entry
        if entry.disabled:
            return "It is disabled."
        if not os.path.isdir(entry.workspace):  # noqa: PTH112 (never raises)
            return f"Its project {entry.workspace} is gone."
        if not server.installed:
            how = server.problem or f"run `mcp-trim install {self.target}`."
            return f"It doesn't go through mcp-trim: {how}"
        can_be_tried = not entry.in_project and (server.as_written.served or server.is_malformed)
        return "" if can_be_tried else f"It was not tried: {server.problem}"

    def _check_programs(self) -> None:
        if (wrapped := wrapping.wrapped(self.server.entry)) and wrapped.launcher_is_gone:
            raise UserError(
                f"It starts mcp-trim from {self.server.entry.words[0]}, which is gone. "
                f"Run `mcp-trim install {self.target}` again or, if you wrote it, correct its `command`."
            )
        for settings in (self.server.as_written, self.server.direct):
            program, *arguments = settings.command
            if not find_program(program, settings.env, settings.cwd):
                fix = "Install it, or put its whole path in the entry."
                raise UserError(f"Its program {wrapping.shown_program(program)} can't be found or run. {fix}")
            script = Path(arguments[0] if arguments else "")
            if script.is_absolute() and script.suffix in _SCRIPTS and not os.path.exists(script):  # noqa: PTH110
                raise UserError(f"Its script {script} is gone. Put its new path in the entry.")

    async def _try_command(self) -> bytes:
        """From here on, `config` is the one that the entry reads."""
        self._check_programs()
        server, entry, usual = self.server, self.server.entry, self.config.path
        self.config, problem = config_for_wrap(server.name, server.config_path or usual, **server.flags)
        started = time.perf_counter()
        try:
            array = await self._list(through_us=True)
        except UserError as wrapped:
            try:
                await self._list(through_us=False)
            except UserError as direct:
                raise UserError(f"It fails without mcp-trim too. {direct.message}") from None
            undo = f"`mcp-trim uninstall {self.target}` gives the server back meanwhile."
            raise UserError(f"It works alone, but not behind mcp-trim. {wrapped.message} {undo}") from None
        took = time.perf_counter() - started
        if self.config.path.resolve() != usual.resolve():
            self._found("fault" if problem else "note", problem or f"It reads {self.config.path}.")
        if wrapping.starts_another_copy(entry):
            fix = f"Run `mcp-trim install {self.target}`."
            self._found("note", f"It starts another copy of mcp-trim, which may not know of your plan. {fix}")
        if note := entry.client.slow_start_note(entry, took):
            self._found("note", note)
        return array

    async def _try_url(self) -> bytes:
        server, config, name = self.server, self.config, self.server.name
        again = f"`mcp-trim uninstall {self.target}` and then `mcp-trim install {self.target}`"
        proxy = RunningProxy(routing.proxy_in(server.entry.url), config)
        proxy.token = CIMultiDict(server.as_written.headers).get(TOKEN_HEADER, "")
        if not (status := await proxy.status()):
            if proxy.is_older:
                raise UserError(f"It can't be checked: {await proxy.problem()}")
            if not proxy.answered:
                elsewhere = f"If it runs elsewhere: `mcp-trim install {self.target} --proxy URL`."
                raise UserError(f"No proxy answers at {proxy.url}. {START_PROXY} {elsewhere}")
            raise UserError(
                f"The proxy refuses it: it lacks the current token, or an allowed host. Run {again}."
            )
        if server.route not in status.upstreams | status.routes:
            if name in config.settings.upstreams and status.config_path != str(config.path.resolve()):
                fix = f"It reads {status.config_path}, so start it with `--config {config.path}`."
            else:
                fix = (
                    status.config_problem
                    or f"Add it to {status.config_path}, or restore the entry's own URL."
                )
            raise UserError(f"The proxy has no upstream {name or 'at /mcp'}. {fix}")
        try:
            async with http_client() as http:
                route = Remote(name, server.as_written, http)
                spoken = await probe.transport(route, sse_first=server.entry.says_sse)
            array = await self._list(through_us=True)
        except UserError as error:
            status = await proxy.status() or status  # Only the proxy knows why its upstream failed.
            cause = (status.upstreams | status.routes).get(server.route, "")
            # For a bare HTTP status the proxy has no advice, and our own error has.
            raise UserError(cause if ". " in cause else f"{error.message} {cause}".strip()) from None
        if server.entry.client.transport(server.entry) not in (spoken, None):
            kind = server.entry.client.types.get(spoken)
            fix = f'Give the entry a `url` and "type": "{kind}".' if kind else "Take `sse` out of the entry."
            raise UserError(f"The client would use the wrong transport. {fix}")
        return array

    async def _check_tools(self, array: bytes) -> None:
        """`array` came as it would for any client, but `clients:` may give this one another."""
        server = self.server
        settings = self.config.upstream(server.name, server.entry.client)
        self.findings += tools.check_own_search(server, self.config, self.target)
        if tools.needs_comparing(settings) or tools.needs_comparing(
            self.config.upstream(server.name, OWN_CLIENT)
        ):
            try:
                if server.problem:
                    raise UserError(server.problem)
                listing = make_listing(await self._list(through_us=False), settings)
            except (UserError, ValueError) as error:
                self._found("note", f"Its settings could not be checked from here. {error}")
            else:
                self.findings += tools.compare(server, listing, self.target)
                array = listing.served
        names, way = tools.names_in(array), "wrap" if server.entry.runs_command else "the proxy"
        step = self.config.explain_step(server.name, server.entry.client)
        text = f"{counted(len(names), 'tool')} through {way}. {step}"
        works = Diagnosis("ok", server.entry.name, text)
        self.findings.insert(0, works)
        self.tool_count = sum(not server.rules.bans(tool) for tool in names)
