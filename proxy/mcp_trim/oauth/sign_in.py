"""The steps of `login`. Nothing is stored unless all of them succeed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from mcp_trim.base.errors import UserError
from mcp_trim.net.remote import Remote
from mcp_trim.oauth import grants, http, login_files, messages, store
from mcp_trim.oauth.challenge import Challenge, bearer_challenge
from mcp_trim.oauth.discovery import Discovered, Issuer, discover
from mcp_trim.oauth.http import OAuthError, server_at
from mcp_trim.oauth.redirect import listening
from mcp_trim.oauth.store import Credentials, Login

# The WWW-Authenticate headers of the server's refusal of a request with no token. None if it lets one in.
AskWithoutToken = Callable[[Remote], Awaitable[Sequence[str] | None]]
_REGISTER_AN_APP = (
    "Register an app with its operator, and set the upstream's oauth.client_id and oauth.redirect_port."
)


async def _discover(
    upstream: Remote, refusal: Sequence[str] | None, from_a_call: Challenge | None
) -> Discovered:
    discovered = await discover(upstream, from_a_call or bearer_challenge(refusal or ()) or {})
    if refusal is None and from_a_call is None and not discovered.published:
        raise UserError(
            f"The upstream {upstream.name} asks for no sign-in and publishes no OAuth metadata. If it "
            "asks only when a tool is called, call that tool through the proxy, then run this again."
        )
    return discovered


def _check_issuer(upstream: Remote, issuer: Issuer, previous: Login | None) -> None:
    settings = upstream.settings.oauth
    for endpoint in (issuer.authorization_endpoint, issuer.token_endpoint):
        http.checked_url(upstream, endpoint)
    has_pkce = "S256" in issuer.code_challenge_methods_supported or issuer.quirks.unlisted_pkce
    if not has_pkce and not settings.assume_pkce:
        raise UserError(
            f"{server_at(issuer.issuer)} does not say that it supports PKCE (S256), which keeps a stolen "
            "code useless. If you know that it does, set the upstream's oauth.assume_pkce to true."
        )
    if previous and previous.client.id == settings.client_id and previous.issuer != issuer.issuer:
        raise UserError(
            f"The upstream now names another issuer, {messages.quoted(issuer.issuer)}, than the one that "
            "oauth.client_id was used with. "
            f"If you expected that, first run {messages.command(upstream, 'logout')}."
        )


def _scopes(discovered: Discovered, configured: Sequence[str], added: Sequence[str]) -> list[str]:
    # People write `read, write` as one scope. A comma with no space after it may be part of a name.
    scopes = " ".join([*(configured or discovered.scopes), *added]).replace(", ", " ").split()
    if scopes and not configured and "offline_access" in discovered.issuer.scopes_supported:
        scopes.append("offline_access")  # Such an issuer gives no refresh token without it.
    return list(dict.fromkeys(scopes))


async def _credentials_to_try(
    upstream: Remote, discovered: Discovered, redirect_uri: str, scopes: list[str]
) -> list[Credentials]:
    """The configured or newly registered client, once for each way to send its secret."""
    settings, issuer = upstream.settings.oauth, discovered.issuer
    if settings.client_id:
        return grants.credentials_to_try(issuer, settings.client_id, settings.client_secret)
    if not issuer.registration_endpoint:
        raise UserError(
            f"{server_at(issuer.issuer)} does not let programs register themselves. {_REGISTER_AN_APP}"
        )
    try:
        return await grants.register(upstream, issuer, redirect_uri, scopes)
    except OAuthError as error:
        if not error.code:
            raise
        if discovered.published:
            raise UserError(f"{error.message} {_REGISTER_AN_APP}") from None
        raise UserError(
            f"The upstream {upstream.name} does not seem to offer OAuth: it publishes no metadata "
            "and registers no client. If it wants an API key, set that under the upstream's `headers:`."
        ) from None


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
    login_file, settings = login_files.path_for(upstream), upstream.settings.oauth
    previous = store.read(login_file)
    async with listening(settings) as redirect:
        http.checked_url(upstream, str(upstream.url.origin()))
        refusal = await ask(upstream)
        from_a_call = store.read_challenge(login_file) if refusal is None else None
        discovered = await _discover(upstream, refusal, from_a_call)
        issuer = discovered.issuer
        _check_issuer(upstream, issuer, previous)

        earlier = previous.added_scopes if previous and previous.issuer == issuer.issuer else ()
        # Each tool may need scopes of its own, and a login for one must not lose another's.
        for_a_tool = discovered.scopes if from_a_call and not settings.scopes else ()
        added = tuple(dict.fromkeys([*earlier, *for_a_tool, *added_scopes]))
        scopes = _scopes(discovered, settings.scopes, added)
        send_resource = settings.send_resource
        if send_resource is None:
            send_resource = not issuer.quirks.refuses_resource

        ways = await _credentials_to_try(upstream, discovered, redirect.uri, scopes)
        resource = discovered.resource if send_resource else None
        attempt = grants.Authorization(issuer, resource, ways[0].id, redirect.uri)
        show(attempt.address(scopes, settings.authorization_parameters))
        try:
            answer = await asyncio.wait_for(redirect.wait(), seconds)
        except TimeoutError:
            raise UserError(f"No redirect came in {seconds:g} s. Try again, or raise --timeout.") from None
        client, tokens = await attempt.redeem(upstream, ways, attempt.code_in(answer))
        login = Login(
            name=upstream.route,
            resource=discovered.resource,
            send_resource=send_resource,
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
