"""Requests to an issuer: registration, authorization, refresh and revocation, written by oauthlib."""

import base64
import json
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, get_args
from urllib.parse import parse_qsl, quote

from oauthlib.common import add_params_to_qs, generate_token
from oauthlib.oauth2 import OAuth2Error, WebApplicationClient

from mcp_trim.net.remote import Remote
from mcp_trim.oauth import http, messages, vendors
from mcp_trim.oauth.discovery import Issuer
from mcp_trim.oauth.http import OAuthError, Response, server_at
from mcp_trim.oauth.store import AuthMethod, Credentials, Login, Tokens

_ERROR_CODE = re.compile(r"[a-z_]{1,40}")
_CLIENT_NOT_RECOGNISED = ("invalid_client", "unauthorized_client", "invalid_request")


def _error_text(document: dict[str, Any], secrets: Sequence[str] = ()) -> str:
    """An issuer's error in its own words, for a terminal."""
    words = ": ".join(str(document[key]) for key in ("error", "error_description") if document.get(key))
    for secret in filter(None, secrets):
        words = words.replace(secret, "...")
    return messages.quoted(words) if words else ""


def _auth_methods(issuer: Issuer, *, with_secret: bool) -> list[AuthMethod]:
    """The ways to authenticate that both we and the issuer support, best first."""
    ours = [method for method in get_args(AuthMethod) if not (with_secret and method == "none")]
    return [method for method in ours if method in issuer.token_endpoint_auth_methods_supported] or ours


def credentials_to_try(issuer: Issuer, client_id: str, secret: str, method: Any = None) -> list[Credentials]:
    """One client, once for each way to send its secret. `method` is the one it was registered with."""
    usual: list[AuthMethod] = _auth_methods(issuer, with_secret=True) if secret else ["none"]
    methods = [method] if method else usual
    ways = [Credentials(id=client_id, secret=secret, auth_method=each) for each in methods]
    basic = [way for way in ways if way.auth_method == "client_secret_basic"]
    return [*(way.model_copy(update={"id_in_form": False}) for way in basic), *ways]


async def register(
    upstream: Remote, issuer: Issuer, redirect_uri: str, scopes: Sequence[str]
) -> list[Credentials]:
    """RFC 7591. Done for each login, since a client that the issuer forgot fails only in the browser."""
    refreshes = not issuer.grant_types_supported or "refresh_token" in issuer.grant_types_supported
    request = {
        "client_name": "mcp-trim",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"] if refreshes else ["authorization_code"],
        "response_types": ["code"],
        "token_endpoint_auth_method": _auth_methods(issuer, with_secret=False)[0],
        **({"scope": " ".join(scopes)} if scopes else {}),
    }
    endpoint = issuer.registration_endpoint
    reply = await http.request(upstream, endpoint, json.dumps(request), {"Content-Type": "application/json"})
    if reply.status == 400 and not set(scopes) <= set(issuer.scopes_supported):
        # It may know them only as a resource's scopes.
        return await register(upstream, issuer, redirect_uri, ())
    if reply.is_temporary_failure:
        raise OAuthError(f"{server_at(endpoint)} answered HTTP {reply.status}. Try again later.")
    given = reply.json()
    try:
        secret, method = given.get("client_secret") or "", given.get("token_endpoint_auth_method")
        return credentials_to_try(issuer, given.get("client_id", ""), secret, method)
    except ValueError:
        cause = _error_text(given) or f"HTTP {reply.status}"
        message = f"{server_at(endpoint)} did not register mcp-trim ({cause})."
        raise OAuthError(message, "unregistered") from None


async def _post_form(upstream: Remote, endpoint: str, client: Credentials, form: str) -> Response:
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    identity = [("client_id", client.id)] if client.id_in_form else []
    if client.auth_method == "client_secret_post":
        identity.append(("client_secret", client.secret))
    elif client.auth_method == "client_secret_basic":
        pair = f"{quote(client.id, safe='')}:{quote(client.secret, safe='')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return await http.request(upstream, endpoint, add_params_to_qs(form, identity), headers)


async def _tokens(
    upstream: Remote, endpoint: str, client: Credentials, form: str, code: str = "", refresh: str = ""
) -> Tokens:
    issued_at = time.time()
    reply = await _post_form(upstream, endpoint, client, form)
    error = ""
    try:
        given = WebApplicationClient(client.id).parse_request_body_response(reply.body.decode())
        if reply.status < 300 and str(given.get("token_type")).lower() not in ("dpop", "mac"):
            # Some issuers say 0 or -1 for a token that never expires.
            lifetime = given.get("expires_in") or 0
            return Tokens(
                access=given["access_token"],
                refresh=given.get("refresh_token") or refresh,
                issued_at=issued_at,
                expires_at=issued_at + lifetime if lifetime > 0 else None,
            )
    except OAuth2Error as refusal:
        if (
            not reply.is_temporary_failure
            and refusal.error != "missing_token"
            and _ERROR_CODE.fullmatch(str(refusal.error))
        ):
            error = str(refusal.error)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        pass  # Whatever it was, it was no token.
    # A failed refresh is logged, and the issuer's own words might quote a token.
    words = "" if refresh else _error_text(reply.json(), [code, client.secret])
    cause = words or error or f"HTTP {reply.status}"
    raise OAuthError(f"{server_at(endpoint)} gave no bearer token ({cause}).", error)


def _parameters_for_refresh_token(issuer: Issuer, scopes: Sequence[str]) -> Mapping[str, str]:
    if issuer.quirks.parameters_for_refresh_token is not None:
        return issuer.quirks.parameters_for_refresh_token
    offered = not issuer.prompt_values_supported or "consent" in issuer.prompt_values_supported
    return {"prompt": "consent"} if offered and "offline_access" in scopes else {}


class Authorization:
    """One attempt at the authorization code grant, with PKCE."""

    def __init__(self, issuer: Issuer, resource: str | None, client_id: str, redirect_uri: str) -> None:
        self._issuer = issuer
        self._oauth = WebApplicationClient(client_id)
        self._state = generate_token(32)
        self._verifier = self._oauth.create_code_verifier(64)
        self._binding: dict[str, Any] = {"redirect_uri": redirect_uri, "resource": resource}

    def address(self, scopes: Sequence[str], configured: Mapping[str, str]) -> str:
        """`configured` adds parameters, and never replaces one that the grant's safety rests on."""
        # Only the query is oauthlib's, since it refuses plain HTTP even on loopback.
        _, _, query = self._oauth.prepare_request_uri(
            "https://issuer",
            scope=list(scopes),
            state=self._state,
            code_challenge=self._oauth.create_code_challenge(self._verifier, "S256"),
            code_challenge_method="S256",
            **self._binding,
        ).partition("?")
        added = {**_parameters_for_refresh_token(self._issuer, scopes), **configured}
        ours = dict(parse_qsl(query))
        query = add_params_to_qs(query, [pair for pair in added.items() if pair[1] and pair[0] not in ours])
        endpoint = self._issuer.authorization_endpoint.partition("#")[0]
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{query}"

    def code_in(self, answer: dict[str, str]) -> str:
        """Checks the redirect's parameters. An error in them is believed only after `state` and `iss`."""
        if answer.get("state") != self._state:
            raise OAuthError(
                "The redirect has the wrong `state`, so it is not the answer to this sign-in. "
                "Close older sign-in pages, and try again."
            )
        expected = "iss" in answer or self._issuer.authorization_response_iss_parameter_supported
        if expected and not vendors.answers_for(self._issuer.issuer, answer.get("iss", "")):
            raise OAuthError(
                "The redirect's `iss` is missing or names another issuer than the one that was asked, "
                "so it can't be trusted. Tell the server's operator."
            )
        if answer.get("error") == "access_denied":
            raise OAuthError(
                f"Access was denied ({_error_text(answer)}). Try again, and approve the request."
            )
        if "error" in answer or not answer.get("code"):
            cause = _error_text(answer) or "no code came back"
            raise OAuthError(f"The sign-in was refused ({cause}). {self._fix_for(cause)}")
        return answer["code"]

    async def redeem(
        self, upstream: Remote, ways: list[Credentials], code: str
    ) -> tuple[Credentials, Tokens]:
        """An issuer checks the client before the code, so a wrong way to send the secret doesn't spend it."""
        form = self._oauth.prepare_request_body(
            code, include_client_id=False, code_verifier=self._verifier, **self._binding
        )
        refusals = []
        for way in ways:
            try:
                return way, await _tokens(upstream, self._issuer.token_endpoint, way, form, code=code)
            except OAuthError as error:
                if not error.code:
                    raise
                refusals.append(error.message)
                if error.code not in _CLIENT_NOT_RECOGNISED:
                    break
        raise OAuthError(" ".join([*dict.fromkeys(refusals), self._fix_for(" ".join(refusals))]))

    def _fix_for(self, refusal: str) -> str:
        # We don't retry without `resource`: this refusal may be all that keeps a token from the wrong server.
        if self._binding["resource"] and re.search("invalid_target|resource", refusal):
            return (
                "If you trust this server and its issuer doesn't take the `resource` parameter, "
                "set the upstream's oauth.send_resource to false."
            )
        return "Check the upstream's `oauth:` settings and any --scope."


async def refresh(upstream: Remote, login: Login) -> Tokens:
    client, configured = login.client, upstream.settings.oauth
    if configured.client_secret and configured.client_id == client.id:  # It may have been replaced since.
        client = client.model_copy(update={"secret": configured.client_secret})
    token = login.tokens.refresh
    resource = login.resource if login.send_resource else None
    form = WebApplicationClient(client.id).prepare_refresh_body(refresh_token=token, resource=resource)
    return await _tokens(upstream, login.token_endpoint, client, form, refresh=token)


async def revoke(upstream: Remote, login: Login) -> None:
    """RFC 7009. Revoking a refresh token revokes its whole grant."""
    tokens, endpoint = login.tokens, login.revocation_endpoint
    kind = "refresh_token" if tokens.refresh else "access_token"
    form = add_params_to_qs("", [("token", tokens.refresh or tokens.access), ("token_type_hint", kind)])
    reply = await _post_form(upstream, endpoint, login.client, form)
    if reply.status >= 300:
        raise OAuthError(f"{server_at(endpoint)} answered HTTP {reply.status}.")
