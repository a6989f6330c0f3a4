"""Sends an upstream's requests with its stored token, renews that, and says when a login is needed."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import ClientResponse
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.base.logs import log
from mcp_trim.net.link import UpstreamError
from mcp_trim.net.remote import Remote
from mcp_trim.oauth import challenge, place, store, wording
from mcp_trim.oauth.place import LoginNeededError
from mcp_trim.oauth.store import Login, StoreError, Tokens
from mcp_trim.oauth.transport import OAuthError, transport_for

_PASSING_ERRORS = ("", "server_error", "temporarily_unavailable", "slow_down")
_PATIENCE_SECONDS = 1  # For an early refresh. After that, calls go on with the token that still works.
_PAUSE_SECONDS = 5  # Between early refreshes that fail.
_PROBE_SECONDS = 5
_PROBE_KEPT_SECONDS = 60


def _challenge(reply: ClientResponse) -> dict[str, str] | None:
    return challenge.bearer(reply.headers.getall("WWW-Authenticate", ()))


class Bearer:
    def __init__(self, upstream: Remote) -> None:
        self._upstream = upstream
        self._file = place.login_file(upstream)
        self._held: tuple[place.Stamp | None, Login | None] = None, None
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
            reply = await send(await self._in_place_of(tokens))
        return await self.checked(reply, signed_in=bool(tokens))

    async def checked(self, reply: ClientResponse, *, signed_in: bool) -> ClientResponse:
        """The reply, unless it would send the client into a sign-in of its own."""
        if reply.status not in (401, 403):
            return reply
        try:
            asked = _challenge(reply)
            if (
                asked
                and asked.get("error") == "insufficient_scope"
                and (signed_in or await self._is_oauth(reply))
            ):
                raise self._needs_login(
                    "needs more permissions for this request", asked.get("scope", "").split()
                )
            if signed_in and (reply.status == 401 or asked is not None):
                raise self._needs_login(f"refused the stored login with HTTP {reply.status}")
            if not signed_in and (reply.status == 401 or asked is not None) and await self._is_oauth(reply):
                raise self._needs_login("needs you to sign in")
        except BaseException:
            reply.release()
            raise
        return reply

    def _needs_login(self, cause: str, scopes: Iterable[str] = ()) -> LoginNeededError:
        command = wording.command(self._upstream, scopes=scopes)
        return LoginNeededError(self._upstream.failed(f"{cause}. Run {command}").message)

    async def _is_oauth(self, refusal: ClientResponse) -> bool:
        """Whether a login would help. A server that only wants an API key keeps its own answer."""
        asked = _challenge(refusal)
        if "resource_metadata" in (asked or ()) or self._upstream.settings.oauth.client_id:
            return True
        if asked is None and "WWW-Authenticate" in refusal.headers:
            return False
        if not self._probe or time.monotonic() > self._probed_at + _PROBE_KEPT_SECONDS:
            from mcp_trim.oauth.discovery import offers_oauth

            self._probe = asyncio.create_task(offers_oauth(self._upstream, _PROBE_SECONDS))
            self._probed_at = time.monotonic()
        return await asyncio.shield(self._probe)

    def _login(self) -> Login | None:
        """What the file holds, read again only when it has changed."""
        stamp, held = place.stamp(self._file), self._held
        if stamp != held[0]:
            held = self._held = stamp, store.read(self._file)
        return held[1]

    def _tokens(self) -> Tokens | None:
        try:
            login = self._login()
        except StoreError as error:
            fix = f"{error.message} To sign in, run {wording.command(self._upstream)}"
            raise LoginNeededError(self._upstream.failed(f"has no usable login. {fix}").message) from None
        return login.tokens if login else None

    async def _usable_tokens(self) -> Tokens | None:
        tokens = self._tokens()
        if not tokens or not tokens.due:
            return tokens
        if tokens.expired:
            return await self._in_place_of(tokens)
        if time.monotonic() > self._early_failed_at + _PAUSE_SECONDS:
            renewal = self._renew(tokens)
            patience = self._renewal_began + _PATIENCE_SECONDS - time.monotonic()
            await asyncio.wait([renewal], timeout=max(0, patience))
        return self._tokens()

    async def _in_place_of(self, spent: Tokens) -> Tokens:
        """Newer tokens: another call's, another process's, or the issuer's."""
        while (tokens := self._tokens()) == spent:
            if not spent.refresh:
                raise self._needs_login("no longer takes the stored login, which can't be renewed")
            error = await asyncio.shield(self._renew(spent))
            if isinstance(error, OAuthError) and error.code not in _PASSING_ERRORS:
                raise self._needs_login(f"has a login that expired or was revoked ({error.code})")
            if error:
                raise self._not_renewed(error)
        if not tokens:
            raise self._needs_login("needs you to sign in")
        return tokens

    def _not_renewed(self, error: UserError) -> UpstreamError:
        return self._upstream.failed(
            f"has a login that could not be renewed just now. {error.message} The login is kept, so retry. "
            f"If this lasts, run {wording.command(self._upstream)}"
        )

    def _renew(self, spent: Tokens) -> asyncio.Future[UserError | None]:
        """One refresh for all who wait."""
        if not self._renewal or self._renewal.done():
            self._renewal = asyncio.wrap_future(self._thread.submit(self._renew_in_thread, spent))
            self._renewal_began = time.monotonic()
        return self._renewal

    def _renew_in_thread(self, spent: Tokens) -> UserError | None:
        """A refresh token may work only once, so its successor must be saved.

        A thread with a loop of its own goes on when the call is cancelled, and Python waits for it at exit.
        """
        try:
            with store.locked(self._file):
                login = self._login()
                if login and login.tokens == spent:  # Otherwise another process was first.
                    self._keep(login.model_copy(update={"tokens": asyncio.run(self._refreshed(login))}))
        except UserError as error:
            self._early_failed_at = time.monotonic()
            return error
        return None

    async def _refreshed(self, login: Login) -> Tokens:
        from mcp_trim.oauth import grants

        async with transport_for(self._upstream) as transport:
            return await grants.refresh(transport, login)

    def _keep(self, login: Login) -> None:
        try:
            store.write(self._file, login)
        except OSError as error:
            self._held = self._held[0], login
            effect = "it works until this process ends"
            log.error("login_not_saved", upstream=self._upstream.name, reason=error.strerror, effect=effect)
