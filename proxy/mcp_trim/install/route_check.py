"""Routes URL entries. Each must work directly, and then through the proxy, before it is changed."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace

from aiohttp import ClientSession

from mcp_trim.base.errors import UserError
from mcp_trim.config.editor import editing
from mcp_trim.config.file import Config
from mcp_trim.config.names import free_name
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.install import routing
from mcp_trim.install.journal import Change, Journal
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.install.settings_file import Entry, LeftAloneError, SettingsFile
from mcp_trim.oauth.discovery import offers_oauth
from mcp_trim.oauth.place import LoginNeededError
from mcp_trim.protocol.client_entries import Transport
from mcp_trim.upstream import probe
from mcp_trim.upstream.http import HttpLink

_AT_ONCE = 16

Upstreams = dict[str, dict[str, str]]


@dataclass
class _Candidate:
    file: SettingsFile
    entry: Entry
    name: str
    headers: dict[str, str]
    upstream: HttpLink
    transport: Transport | None = None  # Set while it is known to work.
    needs_login: bool = False


class RouteCheck:
    def __init__(self, config: Config, journal: Journal, proxy: RunningProxy, http: ClientSession) -> None:
        self.added: Upstreams = {}
        self.logins: list[str] = []  # The upstreams that the user must sign in to.
        self.needs_proxy = False  # Whether any entry goes through it.
        self.lacks_proxy = False  # Whether none answered, though an entry has use for it.
        self._config, self._journal, self._proxy, self._http = config, journal, proxy, http
        self._config_key = str(config.path.resolve())
        self._known = dict(config.settings.upstreams)
        self._taken = {*self._known, *(c.name for c in journal.every_change() if c.kind == "wrapped")}
        self._routes = {change.route for change in journal.every_change()}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def run(self, entries: list[tuple[SettingsFile, Entry]], *, dry_run: bool) -> None:
        candidates: list[_Candidate] = []
        for file, entry in entries:
            try:
                candidates += filter(None, [self._candidate(file, entry)])
            except (LeftAloneError, UserError) as error:
                entry.leave(str(error))
        if not candidates and not self.needs_proxy:
            return
        if problem := await self._proxy.problem():
            self.lacks_proxy = not self._proxy.answers
            for candidate in candidates:
                candidate.entry.leave(problem)
            return
        await asyncio.gather(*map(self._try_directly, candidates))
        candidates = self._one_entry_a_login([c for c in candidates if c.transport or c.needs_login])
        if candidates and not dry_run:
            candidates = await self._confirmed(candidates)
        self.added = self._new_upstreams(candidates)
        self._journal.upstreams.setdefault(self._config_key, {}).update(self.added)
        for candidate in candidates:
            self._record(candidate)

    def _candidate(self, file: SettingsFile, entry: Entry) -> _Candidate | None:
        url = routing.url(entry)
        routing.check(entry)
        if url in self._routes or self._proxy.is_behind(url):
            entry.outcome = "already routed"
            self.needs_proxy |= self._proxy.is_behind(url)
            return None
        # A project's file is other people's text, so it isn't sent this shell's secrets.
        headers = routing.headers(entry, fill_in=not file.in_project)
        name = self._name_for(entry, headers)
        if name in self._config.settings.upstreams:
            settings = self._config.remote(name)
        else:
            settings = self._config.given_url(url, {})
        settings = replace(settings, headers={**headers, **settings.headers})
        return _Candidate(file, entry, name, headers, HttpLink(name, settings, self._http))

    def _name_for(self, entry: Entry, headers: dict[str, str]) -> str:
        """An upstream with the same URL is shared, unless its headers would replace the entry's."""
        url, sent = routing.url(entry), set(map(str.lower, headers))
        same = [
            name
            for name, known in self._known.items()
            if known.url == url and sent.isdisjoint(map(str.lower, known.headers))
        ]
        if same:
            return entry.name if entry.name in same else same[0]
        name = free_name(entry.name, self._taken)
        self._taken.add(name)
        self._known[name] = UpstreamSettings(url=url)
        return name

    async def _try_directly(self, candidate: _Candidate) -> None:
        entry, upstream = candidate.entry, candidate.upstream
        unfilled = any(map(routing.VARIABLE.search, candidate.headers.values()))
        try:
            async with self._turns:
                transport = await probe.transport(upstream, sse_first=routing.says_sse(entry))
                candidate.needs_login = await self._signs_in_later(candidate)
            candidate.transport = None if candidate.needs_login else transport
        except UserError as error:
            candidate.needs_login = isinstance(error, LoginNeededError) and not unfilled
            fix = "pass the file with --settings" if candidate.file.in_project else "set it in this shell"
            hint = f" A variable in its headers was not filled in: {fix}, or route it by hand."
            entry.leave(error.message + (hint if unfilled else ""))

    @staticmethod
    async def _signs_in_later(candidate: _Candidate) -> bool:
        """Some servers greet anyone, and ask for a sign-in at the first call."""
        upstream = candidate.upstream
        if upstream.has_authorization or upstream.login_file.exists():
            return False
        if routing.signs_in(candidate.entry):
            return True
        has_key = bool(upstream.settings.headers or upstream.url.query_string)
        shows_its_logins = candidate.file.client.name == "cline"
        return not has_key and not shows_its_logins and await offers_oauth(upstream, probe.SECONDS)

    def _one_entry_a_login(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """Two entries side by side that sign in to one URL are two accounts, and must not become one."""
        users = {
            (path, change.keys[:-1], change.name): change.keys
            for path, changes in self._journal.changes.items()
            for change in changes
            if change.kind != "wrapped"
        }
        kept = []
        for candidate in candidates:
            file, entry, upstream = candidate.file, candidate.entry, candidate.upstream
            if candidate.needs_login or (upstream.login_file.exists() and not upstream.has_authorization):
                first = users.setdefault(
                    (str(file.path.resolve()), entry.keys[:-1], candidate.name), entry.keys
                )
                if first != entry.keys and any(other.keys == first for other in file.entries):
                    entry.leave(
                        f"it would share the login of {first[-1]}. For another account, add an upstream "
                        f"named {entry.name} with this URL and an `oauth.account` to {self._config.path}."
                    )
                    continue
            kept.append(candidate)
        return kept

    def _new_upstreams(self, candidates: list[_Candidate]) -> Upstreams:
        upstreams: Upstreams = {}
        for candidate in candidates:
            if candidate.name not in self._config.settings.upstreams:
                upstreams[candidate.name] = {"url": routing.url(candidate.entry)}
                if candidate.transport and (
                    candidate.transport == "sse" or candidate.upstream.settings.speaks_sse
                ):
                    upstreams[candidate.name]["transport"] = candidate.transport
        return upstreams

    async def _confirmed(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """Adds the upstreams to the config, and leaves only those there that are needed."""
        working = [candidate for candidate in candidates if candidate.transport]
        if working:
            # A proxy with another config may have the same names for other servers, but it can't have this.
            canary = f"install-check-{secrets.token_hex(6)}"
            with self._trying(
                {**self._new_upstreams(working), canary: {"url": routing.url(working[0].entry)}}
            ):
                if await self._proxy.serves(canary):
                    await asyncio.gather(*map(self._try_through_proxy, working))
                else:
                    for candidate in working:
                        self._refuse_other_config(candidate)
        candidates = [candidate for candidate in candidates if candidate.transport or candidate.needs_login]
        self._add(self._new_upstreams(candidates))
        return candidates

    def _add(self, upstreams: Upstreams) -> None:
        with editing(self._config.path) as file:
            for name, settings in upstreams.items():
                file.set(("upstreams", name), settings)

    @contextlib.contextmanager
    def _trying(self, upstreams: Upstreams) -> Iterator[None]:
        self._add(upstreams)
        try:
            yield
        finally:
            with editing(self._config.path) as file:
                for name in upstreams:
                    file.unset(("upstreams", name))

    def _refuse_other_config(self, candidate: _Candidate) -> None:
        candidate.transport = None
        candidate.entry.leave(
            f"the proxy at {self._proxy.url} did not take up a change to {self._config.path}. "
            "Set MCP_TRIM_CONFIG to the file that it reads, or see its log."
        )

    async def _try_through_proxy(self, candidate: _Candidate) -> None:
        route = self._proxy.reach(self._proxy.route(candidate.name), candidate.headers)
        try:
            async with self._turns:
                if (
                    await probe.transport(route, sse_first=candidate.transport == "sse")
                    == candidate.transport
                ):
                    return
        except UserError:
            pass
        candidate.transport = None
        candidate.entry.leave(
            "its server answers from here, but not through the proxy. See the proxy's log: "
            "it may lack this shell's network, HTTPS_PROXY or logins."
        )

    def _record(self, candidate: _Candidate) -> None:
        entry, name = candidate.entry, candidate.name
        change = Change(kind="awaits login", keys=entry.keys, name=name, config=self._config_key)
        if candidate.transport:
            change.kind, change.route, self.needs_proxy = "routed", self._proxy.route(name), True
            routing.route(entry, candidate.file.client, change, candidate.transport, self._proxy.token)
        else:
            entry.leave(f"it needs a sign-in. Run `mcp-trim login {name}`, then this command again.")
            self.logins += [] if name in self.logins else [name]
        self._journal.note(candidate.file.path, change)
