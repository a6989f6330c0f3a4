"""A stdio server, made to answer as a Streamable HTTP server does. Each session has a child of its own."""

import asyncio
import os
import time
import weakref
from collections.abc import Awaitable, Callable
from typing import TypeVar

from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base.errors import UserError, label
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net.child import Child, default_name
from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.net.process import GOODBYE_SECONDS
from mcp_trim.protocol import jsonrpc, revisions, routing_headers
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.upstream import own_client
from mcp_trim.upstream.stdio_reply import json_reply
from mcp_trim.upstream.stdio_session import ENDED, ONE_AT_A_TIME, ChildSession

_T = TypeVar("_T")
_SESSION = "Mcp-Session-Id"
_VERSION = "MCP-Protocol-Version"
_HANG_UP_SECONDS = 1
_EXIT_SECONDS = 10  # For a child whose lock the next one needs. It is killed well before that.
_NO_STREAM = (
    "This stdio server is offered over Streamable HTTP. POST to this URL, "
    'and give the entry the `type` that your client has for that, such as "streamableHttp" or "http".'
)
_NEEDS_HANDSHAKE = "This server begins with `initialize`."
_NO_DISCOVERY = (
    "This server did not answer `server/discover` within connect_timeout. "
    "If it is slow to start, raise that setting. If not, begin with `initialize`."
)

# All that a child inherits by default. Any other may hold the proxy's token, or another upstream's secret.
_INHERITED = set(
    "HOME LANG LANGUAGE LC_ALL LC_CTYPE LOGNAME PATH SHELL TERM TMPDIR TZ USER "
    "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA "
    "PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR".split()
)


class _BadRequestError(Exception):
    """The client's request is at fault, and the server is not."""

    def __init__(self, status: int, text: str, code: int = jsonrpc.INVALID_REQUEST) -> None:
        self.status, self.text, self.code = status, text, code


async def end_all(sessions: list[ChildSession], patience: float = GOODBYE_SECONDS + 0.2) -> None:
    """Waits for their children to exit."""
    for session in sessions:
        session.end()
    if sessions:
        await asyncio.wait([session.process.ended for session in sessions], timeout=patience)


class StdioLink(Link):
    def __init__(
        self,
        route: str,
        settings: UpstreamSettings,
        on_stderr: Callable[[bytes], None] | None = None,
        on_problem: Callable[[str], None] = lambda _problem: None,
        *,
        inherit_all: bool = False,
        children: list[ChildSession] | None = None,
    ) -> None:
        """Without `on_stderr`, a child's stderr is ours. `on_problem` also hears of faults between calls.

        `children` is shared by all the links of a proxy, so that a child is not forgotten after an edit.
        """
        super().__init__(route, settings, URL("stdio:"), default_name(settings.command))
        inherited = {name: value for name, value in os.environ.items() if inherit_all or name in _INHERITED}
        self._env = {**inherited, **settings.env}
        self._on_stderr, self._on_problem = on_stderr, on_problem
        self._children = [] if children is None else children  # Until they have exited.
        self._start_locks = weakref.WeakValueDictionary[tuple[str, bool], asyncio.Lock]()
        self._needs_handshake_until = 0.0

    async def request(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes = b"", caller: str = ""
    ) -> Reply:
        messages = jsonrpc.messages(body)
        try:
            if method == "POST":
                return await self._post(headers, body, messages, caller)
            if method not in ("GET", "DELETE") or _SESSION not in headers:
                raise _BadRequestError(405, _NO_STREAM)
            session = self._of_session_id(headers)
            if method == "GET":
                return session.open_get_stream()
            session.end()
            return json_reply(self, 200)
        except _BadRequestError as refused:
            error = jsonrpc.errors_for(body, f"mcp-trim: {refused.text}", refused.code)
            allowed = {"Allow": "GET, POST, DELETE"} if refused.status == 405 else {}
            return json_reply(self, refused.status, error, **allowed)
        except ValueError as error:
            text = f"mcp-trim: The request can't be passed on, since {error}."
            return json_reply(self, 400, jsonrpc.errors_for(body, text, jsonrpc.INVALID_REQUEST))

    def on_exit(self, caller: str, report: Callable[[str], None]) -> None:
        if session := self._of_caller(caller, stateless=False) or self._of_caller(caller, stateless=True):
            session.on_exit = report

    async def close(self) -> None:
        await end_all([session for session in self._children if session.link is self])

    async def _post(
        self, headers: CIMultiDict[str], body: bytes, messages: list[Message], caller: str
    ) -> Reply:
        if not messages or not all(message.keys() & {"method", "result", "error"} for message in messages):
            code = jsonrpc.INVALID_REQUEST if messages else jsonrpc.PARSE_ERROR
            raise _BadRequestError(400, "The body is not a JSON-RPC message.", code)
        first = messages[0]
        stateless = revisions.is_stateless(first) or (
            _SESSION not in headers and headers.get(_VERSION, "") >= revisions.STATELESS
        )
        if stateless and jsonrpc.requests(messages):
            self._check_stateless(headers, first, self._of_caller(caller, stateless))
        if first.get("method") == "initialize" and "id" in first and not stateless:
            return await self._initialize(headers, body, messages, caller)
        if _SESSION in headers and not stateless:
            session = self._of_session_id(headers)
        elif jsonrpc.requests(messages):
            session = self._awaiting(first, caller) or await self._find_or_start(caller, first, stateless)
        elif found := self._of_caller(caller, stateless):
            session = found
        else:
            return json_reply(self, 202)
        return await session.post(body, messages, headers)

    @staticmethod
    def _check_stateless(headers: CIMultiDict[str], request: Message, session: ChildSession | None) -> None:
        """The checks of 2026-07-28 that only the HTTP side can make."""
        if request.get("method") == "initialize":
            raise _BadRequestError(
                404, f"{revisions.STATELESS} has no `initialize`.", jsonrpc.METHOD_NOT_FOUND
            )
        if not revisions.is_stateless(request):
            raise _BadRequestError(400, f"params._meta lacks {revisions.REVISION}.", jsonrpc.INVALID_PARAMS)
        if _VERSION in headers or "Mcp-Method" in headers:
            schemas = session.header_schemas if session else {}
            if name := routing_headers.mismatch(headers, request, schemas):
                text = f"The {name} header is missing, or differs from the body."
                raise _BadRequestError(400, text, revisions.HEADER_MISMATCH)

    def _running(self) -> list[ChildSession]:
        return [session for session in self._children if session.link is self and not session.closed]

    def _of_caller(self, caller: str, stateless: bool) -> ChildSession | None:
        its_own = (each for each in self._running() if (each.caller, each.stateless) == (caller, stateless))
        return next(its_own, None)

    def _awaiting(self, request: Message, caller: str) -> ChildSession | None:
        """The child that asked for this request's input, even before an edit. No other can read its state."""
        state = member(request, "params", "requestState")
        for each in self._children if state is not None else ():
            is_its_own = (each.link.route, each.caller) == (self.route, caller) and not each.closed
            if is_its_own and state in each.request_states:
                each.request_states.remove(state)
                return each
        return None

    def _has_copy(self, session: ChildSession) -> bool:
        others = (each for each in self._children if each is not session and each.link.name == self.name)
        return any(each.has_answered for each in others)

    def _of_session_id(self, headers: CIMultiDict[str]) -> ChildSession:
        session = next((session for session in self._running() if session.id == headers[_SESSION]), None)
        if not session:
            raise _BadRequestError(404, ENDED)
        if headers.get(_VERSION, session.revision) not in (session.revision, *revisions.WITH_HANDSHAKE):
            raise _BadRequestError(400, f"The {_VERSION} header names no revision that this session speaks.")
        session.caller = None  # Its client uses the id, so a later request that has none is someone else's.
        return session

    async def _initialize(
        self, headers: CIMultiDict[str], body: bytes, messages: list[Message], caller: str
    ) -> Reply:
        client = label(member(messages[0], "params", "clientInfo", "name"))

        async def greet(session: ChildSession) -> Reply:
            session.id, session.caller, session.client = os.urandom(16).hex(), caller, client
            reply = await session.post(body, messages, headers)
            if not session.closed:
                reply.headers = CIMultiDict(reply.headers, **{_SESSION: session.id})
            return reply

        return await self._start_and(greet, client)

    async def _find_or_start(self, caller: str, request: Message, stateless: bool) -> ChildSession:
        """The child of a caller that has no session id. A server that needs a handshake gets ours."""
        async with self._start_locks.setdefault((caller, stateless), asyncio.Lock()):
            session = self._of_caller(caller, stateless)
            if not session and stateless:
                try:
                    session = await self._start_stateless()
                except _BadRequestError:
                    if request.get("method") == "server/discover":  # Its client can send its own handshake.
                        raise
            session = session or await self._start_and(ChildSession.shake_hands)
            session.caller, session.stateless = caller, stateless
            return session

    async def _start_stateless(self) -> ChildSession:
        """Raises _BadRequestError for a server older than 2026-07-28. It may refuse, exit or be silent."""

        async def discover(session: ChildSession) -> ChildSession:
            reply = await session.ask("server/discover", {"_meta": own_client.STATELESS_META})
            code = member(reply, "error", "code")
            session.speaks_stateless = "result" in reply or code == revisions.UNSUPPORTED_REVISION
            return session

        if any(each.speaks_stateless for each in self._running()):  # Then a failure has some other cause.
            return await self._start_and(discover)
        if time.perf_counter() >= self._needs_handshake_until:
            session = await self._start()
            try:
                async with asyncio.timeout(self.settings.connect_timeout):
                    if (await discover(session)).speaks_stateless:
                        return session
                # The next client is spared a child that is started only to ask.
                self._needs_handshake_until = time.perf_counter() + self.settings.idle_seconds
            except TimeoutError:
                await end_all([session], _EXIT_SECONDS)  # It may hold a lock that the next one needs.
                raise _BadRequestError(400, _NO_DISCOVERY, jsonrpc.METHOD_NOT_FOUND) from None
            except UpstreamError:
                pass
            finally:
                if not session.speaks_stateless:
                    session.end()
        raise _BadRequestError(400, _NEEDS_HANDSHAKE, jsonrpc.METHOD_NOT_FOUND)

    async def _start_and(
        self, greet: Callable[[ChildSession], Awaitable[_T]], client: str = "", *, may_retry: bool = True
    ) -> _T:
        """A server that locks its data fails, or waits, while a copy of it runs. That copy's client may have
        left without a word, as some do. Such a copy is then ended, and the server gets a second try.
        """
        copies = [
            each
            for each in self._children
            if each.has_answered and (each.link.name == self.name or each.link.retired)
        ]

        def end_deserted() -> list[ChildSession]:
            deserted = [each for each in copies if each.closed or each.seems_deserted(client)]
            for each in deserted:
                each.end()
            return deserted

        def still_waits() -> None:
            """It may only be slow, so its request does not fail."""
            is_starting = not (session.has_answered or session.closed)
            if is_starting and not end_deserted() and self._has_copy(session):
                hint = ONE_AT_A_TIME.removesuffix(".")
                self._on_problem(self.failed(f"has not answered yet. {hint}").message)

        session = await self._start()
        asyncio.get_running_loop().call_later(self.settings.connect_timeout, still_waits)
        try:
            greeted = await greet(session)
            if not (session.may_be_locked_out and may_retry and (deserted := end_deserted())):
                return greeted
        except BaseException as error:
            session.end()
            if not (copies and isinstance(error, UpstreamError)) or error.is_ours:
                raise
            if not (may_retry and (deserted := end_deserted())):
                raise UpstreamError(f"{error.message} {ONE_AT_A_TIME}", error.status) from None
        await end_all(deserted, _EXIT_SECONDS)
        return await self._start_and(greet, client, may_retry=False)

    async def _make_room(self) -> None:
        """Waits a moment, since a client's new connection may be noticed before the end of its old one."""
        deadline = time.perf_counter() + _HANG_UP_SECONDS
        while len(running := self._running()) >= self.settings.max_children:
            if idle := [each for each in running if each.idle_since]:
                min(idle, key=lambda each: each.idle_since or 0).end(patience=0)
            elif time.perf_counter() < deadline:
                await asyncio.sleep(0.05)
            else:
                cause = f"has {len(running)} children, which is its limit, and all are in use"
                error = self.failed(f"{cause}. Close a client, or raise max_children")
                raise UpstreamError(error.message, 503, is_ours=True)

    async def _start(self) -> ChildSession:
        await self._make_room()
        command, cwd = self.settings.command, self.settings.cwd or None
        try:
            child = Child(command, self._env, cwd, capture_stderr=bool(self._on_stderr))
        except UserError as error:
            raise self.failed(f"is not running. {error.message.removesuffix('.')}") from None
        session = ChildSession(self, child, self._on_stderr, self._on_problem, self._has_copy)
        self._children.append(session)
        session.process.ended.add_done_callback(lambda _ended: self._children.remove(session))
        return session
