"""A sign-in from its first request to the stored login. Nothing is written until the tokens are in hand."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from mcp_trim.base.errors import UserError
from mcp_trim.net.remote import Remote
from mcp_trim.oauth import challenge, grants, place, store, wording
from mcp_trim.oauth.discovery import Found, discover
from mcp_trim.oauth.redirect import listening
from mcp_trim.oauth.store import Client, Login, Tokens
from mcp_trim.oauth.transport import OAuthError, Transport, server_at, transport_for

# The WWW-Authenticate headers of the server's refusal of a request with no token. None if it lets one in.
AskWithoutToken = Callable[[Remote], Awaitable[Sequence[str] | None]]
_OWN_CLIENT = (
    "Register an app with its operator, and set the upstream's oauth.client_id and oauth.redirect_port."
)


async def _found(transport: Transport, previous: Login | None, ask: AskWithoutToken) -> Found:
    upstream, settings = transport.upstream, transport.upstream.settings.oauth
    transport.secure(str(upstream.url.origin()))
    refusal = await ask(upstream)
    found = await discover(transport, challenge.bearer(refusal or ()) or {})
    issuer = found.issuer
    if refusal is None and not found.published:
        raise UserError(
            f"The upstream {upstream.name} asks for no sign-in and publishes no OAuth metadata. "
            "Use it as it is, or check its URL."
        )
    for endpoint in (issuer.authorization_endpoint, issuer.token_endpoint):
        transport.secure(endpoint)
    if "S256" not in issuer.code_challenge_methods_supported and not settings.assume_pkce:
        raise UserError(
            f"{server_at(issuer.issuer)} does not say that it supports PKCE (S256), which keeps a stolen "
            "code useless. If you know that it does, set the upstream's oauth.assume_pkce to true."
        )
    if previous and previous.client.id == settings.client_id and previous.issuer != issuer.issuer:
        raise UserError(
            f"The upstream now names another issuer, {wording.quoted(issuer.issuer)}, than the one that "
            "oauth.client_id was used with. "
            f"If you expected that, first run {wording.command(upstream, 'logout')}."
        )
    return found


def _scopes(found: Found, configured: Sequence[str], added: Sequence[str]) -> list[str]:
    scopes = " ".join([*(configured or found.scopes), *added]).split()
    if scopes and not configured and "offline_access" in found.issuer.scopes_supported:
        scopes.append("offline_access")  # Such an issuer gives no refresh token without it.
    return list(dict.fromkeys(scopes))


async def _clients(transport: Transport, found: Found, redirect_uri: str, scopes: list[str]) -> list[Client]:
    """One client, in each way that it might have to prove itself."""
    settings, issuer = transport.upstream.settings.oauth, found.issuer
    if settings.client_id and settings.client_secret:
        methods = grants.auth_methods(issuer, with_secret=True)
        return [Client(id=settings.client_id, secret=settings.client_secret, auth_method=m) for m in methods]
    if settings.client_id:
        return [Client(id=settings.client_id)]
    if not issuer.registration_endpoint:
        raise UserError(
            f"{server_at(issuer.issuer)} does not let programs register themselves. {_OWN_CLIENT}"
        )
    try:
        return [await grants.register(transport, issuer, redirect_uri, scopes)]
    except OAuthError as error:
        if not error.code:
            raise
        if found.published:
            raise UserError(f"{error.message} {_OWN_CLIENT}") from None
        raise UserError(
            f"The upstream {transport.upstream.name} does not seem to offer OAuth: it publishes no metadata "
            "and registers no client. If it wants an API key, set that under the upstream's `headers:`."
        ) from None


async def _redeem(
    transport: Transport, attempt: grants.Authorization, clients: list[Client], code: str
) -> tuple[Client, Tokens]:
    """An issuer checks the client before the code, so a wrong way of sending the secret doesn't spend it."""
    for client in clients[:-1]:
        try:
            return client, await attempt.redeem(transport, client, code)
        except OAuthError as error:
            if error.code not in ("invalid_client", "unauthorized_client"):
                raise
    return clients[-1], await attempt.redeem(transport, clients[-1], code)


async def sign_in(
    upstream: Remote,
    ask: AskWithoutToken,
    added_scopes: Sequence[str],
    show: Callable[[str], None],
    seconds: float,
) -> Login:
    """`show` is given the address that the user must open. Raises UserError."""
    if upstream.has_authorization:
        raise UserError(
            f"The upstream {upstream.name} has an Authorization header or a password in its URL, which would "
            "be sent in place of any login. Remove that first."
        )
    login_file = place.login_file(upstream)
    previous = store.read(login_file)
    async with transport_for(upstream) as transport, listening(upstream.settings.oauth) as redirect:
        found = await _found(transport, previous, ask)
        issuer = found.issuer
        earlier = previous.added_scopes if previous and previous.issuer == issuer.issuer else ()
        added = tuple(dict.fromkeys([*earlier, *added_scopes]))
        scopes = _scopes(found, upstream.settings.oauth.scopes, added)
        clients = await _clients(transport, found, redirect.uri, scopes)
        attempt = grants.Authorization(issuer, found.resource, clients[0].id, redirect.uri)
        show(attempt.address(scopes))
        try:
            answer = await asyncio.wait_for(redirect.wait(), seconds)
        except TimeoutError:
            raise UserError(f"No redirect came in {seconds:g} s. Try again, or raise --timeout.") from None
        client, tokens = await _redeem(transport, attempt, clients, attempt.code_in(answer))
        login = Login(
            name=upstream.route,
            resource=found.resource,
            issuer=issuer.issuer,
            token_endpoint=issuer.token_endpoint,
            revocation_endpoint=issuer.revocation_endpoint,
            added_scopes=added,
            client=client,
            tokens=tokens,
        )
        with store.locked(login_file):
            store.read(login_file)  # It may have become a newer version's while we waited.
            store.write(login_file, login)
    return login
