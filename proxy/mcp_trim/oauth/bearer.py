"""Sends an upstream's requests with its stored token, renews that, and says when a login is needed."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import ClientResponse
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.base.logs import log
from mcp_trim.net.remote import Remote
from mcp_trim.oauth import login_files, messages, store
from mcp_trim.oauth.challenge import Challenge, bearer_challenge
from mcp_trim.oauth.http import OAuthError
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.oauth.store import Login, Tokens
from mcp_trim.protocol import jsonrpc

_TEMPORARY_ERRORS = ("", "server_error", "temporarily_unavailable", "slow_down")
_EARLY_WAIT_SECONDS = 1  # For an early refresh. After that, calls go on with the token that still works.
_PAUSE_SECONDS = 5  # Between early refreshes that fail.
_PROBE_SECONDS = 5
_PROBE_KEPT_SECONDS = 60


def _challenge_in(refusal: ClientResponse) -> Challenge | None:
    return bearer_challenge(refusal.headers.getall("WWW-Authenticate", ()))


class Bearer:
    def __init__(self, upstream: Remote) -> None:
        self._upstream = upstream
        self._file = login_files.path_for(upstream)
        self._cached: tuple[files.Stamp | None, Login | None] = None, None
        self._thread = ThreadPoolExecutor(1, "oauth-refresh")
        self._renewal: asyncio.Future[UserError | None] | None = None
        self._renewal_began = 0.0
        self._early_failed_at = -float("inf")
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

    async def request(self, method: str, url: URL, headers: CIMultiDict[str], body: bytes) -> ClientResponse:
        async def send(tokens: Tokens | None) -> ClientResponse:
            sent = headers.copy()  # The caller may use its own again, and must not find our token there.
            if tokens:
                sent["Authorization"] = f"Bearer {tokens.access}"
            return await self._upstream.send(method, url, sent, body)

        tokens = await self._usable_tokens()
        reply = await send(tokens)
        if tokens and reply.status == 401 and reply.method == method:  # It did not run, unless after a 303.
            reply.release()
            await self._remember(reply, body)  # The refresh may fail, and `login` would then need it.
            reply = await send(await self._newer_tokens(tokens))
        return await self.checked(reply, body, signed_in=bool(tokens))

    async def checked(self, reply: ClientResponse, body: bytes, *, signed_in: bool) -> ClientResponse:
        """Raises LoginNeededError for a refusal that would send the client into a sign-in of its own."""
        if reply.status not in (401, 403):
            return reply
        try:
            await self._check_refusal(reply, body, signed_in=signed_in)
        except BaseException:
            reply.release()
            raise
        return reply

    async def _check_refusal(self, refusal: ClientResponse, body: bytes, *, signed_in: bool) -> None:
        challenge = _challenge_in(refusal)
        if challenge is None and refusal.status == 403:
            return
        if not signed_in:
            if not await self._offers_oauth(refusal, challenge):
                return
            await self._remember(refusal, body)
        if challenge and challenge.get("error") == "insufficient_scope":
            scopes = challenge.get("scope", "").split()
            raise self._needs_login("needs more permissions for this request", scopes)
        if signed_in:
            raise self._needs_login(f"refused the stored login with HTTP {refusal.status}")
        raise self._needs_login("needs you to sign in")

    async def _remember(self, refusal: ClientResponse, body: bytes) -> None:
        """Leaves a challenge for `login`, unless it is to a handshake, which `login` can provoke itself."""
        methods = {request["method"] for _, request in jsonrpc.requests(jsonrpc.messages(body))}
        if methods - {"initialize", "server/discover"} and (challenge := _challenge_in(refusal)):
            await asyncio.to_thread(store.write_challenge, self._file, challenge)

    def _needs_login(self, cause: str, scopes: Iterable[str] = ()) -> LoginNeededError:
        command = messages.command(self._upstream, scopes=scopes)
        return LoginNeededError(self._upstream.failed(f"{cause}. Run {command}").message)

    async def _offers_oauth(self, refusal: ClientResponse, challenge: Challenge | None) -> bool:
        """Whether a login would help. A server that only wants an API key keeps its own answer."""
        if "resource_metadata" in (challenge or ()) or self._upstream.settings.oauth.client_id:
            return True
        if challenge is None and "WWW-Authenticate" in refusal.headers:
            return False
        if not self._probe or time.perf_counter() > self._probed_at + _PROBE_KEPT_SECONDS:
            from mcp_trim.oauth.discovery import offers_oauth

            self._probe = asyncio.create_task(offers_oauth(self._upstream, _PROBE_SECONDS))
            self._probed_at = time.perf_counter()
        return await asyncio.shield(self._probe)

    def _login(self) -> Login | None:
        """What the file holds, read again only when it has changed."""
        stamp, cached = files.stamp(self._file), self._cached
        if stamp != cached[0]:
            cached = self._cached = stamp, store.read(self._file)
        return cached[1]

    def _tokens(self) -> Tokens | None:
        try:
            login = self._login()
        except UserError as error:
            fix = f"{error.message} To sign in, run {messages.command(self._upstream)}"
            raise LoginNeededError(self._upstream.failed(f"has no usable login. {fix}").message) from None
        return login.tokens if login else None

    async def _usable_tokens(self) -> Tokens | None:
        tokens = self._tokens()
        if not tokens or not tokens.due:
            return tokens
        if tokens.expired:
            return await self._newer_tokens(tokens)
        if time.perf_counter() > self._early_failed_at + _PAUSE_SECONDS:
            renewal = self._renew(tokens)
            seconds_left = self._renewal_began + _EARLY_WAIT_SECONDS - time.perf_counter()
            await asyncio.wait([renewal], timeout=max(0, seconds_left))
        return self._tokens()

    async def _newer_tokens(self, old: Tokens) -> Tokens:
        """Refreshes, unless another call or another process already has."""
        while (tokens := self._tokens()) == old:
            if not old.refresh:
                raise self._needs_login("no longer takes the stored login, which can't be renewed")
            error = await asyncio.shield(self._renew(old))
            if isinstance(error, OAuthError) and error.code not in _TEMPORARY_ERRORS:
                raise self._needs_login(f"has a login that expired or was revoked ({error.code})")
            if error:
                raise self._upstream.failed(
                    f"has a login that could not be renewed just now. {error.message} The login is kept, "
                    f"so retry. If this lasts, run {messages.command(self._upstream)}"
                )
        if not tokens:
            raise self._needs_login("needs you to sign in")
        return tokens

    def _renew(self, old: Tokens) -> asyncio.Future[UserError | None]:
        """Starts a refresh, or joins the one that is under way."""
        if not self._renewal or self._renewal.done():
            self._renewal = asyncio.wrap_future(self._thread.submit(self._renew_in_thread, old))
            self._renewal_began = time.perf_counter()
        return self._renewal

    def _renew_in_thread(self, old: Tokens) -> UserError | None:
        """A refresh token may work only once, so its successor must be saved.

        A thread with a loop of its own goes on when the call is cancelled, and Python waits for it at exit.
        """
        from mcp_trim.oauth import grants  # Slow to import.

        try:
            with store.locked(self._file):
                login = self._login()
                if login and login.tokens == old:  # Otherwise another process was first.
                    tokens = asyncio.run(grants.refresh(self._upstream, login))
                    self._save(login.model_copy(update={"tokens": tokens}))
        except UserError as error:
            self._early_failed_at = time.perf_counter()
            return error
        return None

    def _save(self, login: Login) -> None:
        try:
            store.write(self._file, login)
        except OSError as error:
            self._cached = self._cached[0], login
            effect = "it works until this process ends"
            log.error("login_not_saved", upstream=self._upstream.name, reason=error.strerror, effect=effect)
