"""Tries each URL entry before it is changed: directly, and then through the proxy if that runs."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_trim.base.errors import UserError
from mcp_trim.clients.client import HttpTransport
from mcp_trim.clients.entry import Entry
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.config.state import Record
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.net.remote import http_client
from mcp_trim.oauth.discovery import offers_oauth
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.upstream import probe
from mcp_trim.upstream.http import HttpLink

_AT_ONCE = 16


@dataclass
class Candidate:
    """An entry that is to be routed, and what the checks have found."""

    entry: Entry
    record: Record
    problem: str = ""  # Why it can't be routed.
    needs_login: bool = False
    transport: HttpTransport | None = None  # What its server speaks, once that has answered.


def settings_for(route: str, headers: dict[str, str], config: Config) -> UpstreamSettings:
    """To reach the server as the proxy would, with the headers that the client sends through it."""
    settings = config.remote(route)
    return replace(settings, headers={**headers, **settings.headers})


async def _signs_in_later(entry: Entry, link: HttpLink) -> bool:
    """Some servers greet anyone, and ask for a sign-in at the first call."""
    if link.has_authorization or link.login_file.exists() or entry.fields.get("oauth") is False:
        return False
    if entry.client.signs_in(entry):
        return True
    has_key = bool(link.settings.headers or link.url.query_string)
    # If the client records its sign-ins in the entry, we would have seen one above.
    return not has_key and not entry.client.shows_sign_ins and await offers_oauth(link, probe.SECONDS)


async def try_directly(candidates: Sequence[Candidate], config: Config) -> None:
    turns = asyncio.Semaphore(_AT_ONCE)

    async def attempt(candidate: Candidate) -> None:
        entry, record, headers = candidate.entry, candidate.record, candidate.entry.headers()
        try:
            async with turns, http_client() as http:
                link = HttpLink(record.name, settings_for(record.route, headers, config), http)
                transport = await probe.transport(link, sse_first=entry.says_sse)
                candidate.needs_login = await _signs_in_later(entry, link)
            candidate.transport = None if candidate.needs_login else transport
        except UserError as error:
            candidate.problem = error.message
            if any(map(entry.has_variable, headers.values())):
                fix = "pass the file with --settings" if entry.in_project else "set it in this shell"
                candidate.problem += (
                    f" A variable in its headers was not filled in: {fix}, or route it by hand."
                )
            else:
                candidate.needs_login = isinstance(error, LoginNeededError)

    await asyncio.gather(*(attempt(candidate) for candidate in candidates if not candidate.problem))


async def try_through_proxy(candidates: Sequence[Candidate], state_path: Path, proxy: RunningProxy) -> None:
    turns, status = asyncio.Semaphore(_AT_ONCE), await proxy.status()

    async def attempt(candidate: Candidate) -> None:
        route, transport = candidate.record.route, candidate.transport
        if not (status and route in status.routes):
            fix = "Set MCP_TRIM_CONFIG to the config that it reads, let it read this file, or see its log."
            candidate.problem = f"the proxy at {proxy.url} did not take up a change to {state_path}. {fix}"
            return
        with contextlib.suppress(UserError):
            async with turns, http_client() as http:
                link = proxy.reach(proxy.route(route), candidate.entry.headers(), http)
                spoken = await probe.transport(link, sse_first=transport == "sse")
                # The proxy's own errors are JSON-RPC too, so only it can tell whether the server answered.
                if spoken == transport and (now := await proxy.status()) and not now.routes.get(route):
                    return
        candidate.problem = (
            "its server answers from here, but not through the proxy. See the proxy's log: "
            "it may lack this shell's network, HTTPS_PROXY or logins."
        )

    await asyncio.gather(*(attempt(candidate) for candidate in candidates if candidate.transport))
