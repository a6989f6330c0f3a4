"""Requests to an issuer: registration, authorization, refresh and revocation, written by oauthlib."""

import base64
import json
import re
import time
from collections.abc import Sequence
from typing import Any, get_args
from urllib.parse import quote

from oauthlib.common import add_params_to_qs, generate_token
from oauthlib.oauth2 import OAuth2Error, WebApplicationClient

from mcp_trim.oauth import messages
from mcp_trim.oauth.discovery import Issuer
from mcp_trim.oauth.http import OAuthError, OAuthHttp, Response, server_at
from mcp_trim.oauth.store import AuthMethod, Credentials, Login, Tokens

_ERROR_CODE = re.compile(r"[a-z_]{1,40}")


def _error_text(document: dict[str, Any], secrets: Sequence[str] = ()) -> str:
    """An issuer's error in its own words, for a terminal."""
    words = ": ".join(str(document[key]) for key in ("error", "error_description") if document.get(key))
    for secret in filter(None, secrets):
        words = words.replace(secret, "...")
    return messages.quoted(words) if words else ""


def auth_methods(issuer: Issuer, *, with_secret: bool) -> list[AuthMethod]:
    """The ways to authenticate that both we and the issuer support, best first."""
    ours = [method for method in get_args(AuthMethod) if not (with_secret and method == "none")]
    return [method for method in ours if method in issuer.token_endpoint_auth_methods_supported] or ours


async def register(http: OAuthHttp, issuer: Issuer, redirect_uri: str, scopes: Sequence[str]) -> Credentials:
    """RFC 7591. Done for each login, since a client that the issuer forgot fails only in the browser."""
    method = auth_methods(issuer, with_secret=False)[0]
    request = {
        "client_name": "mcp-trim",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
        **({"scope": " ".join(scopes)} if scopes else {}),
    }
    endpoint = issuer.registration_endpoint
    reply = await http.post(endpoint, {"Content-Type": "application/json"}, json.dumps(request))
    given = reply.json()
    if reply.is_temporary_failure:
        raise OAuthError(f"{server_at(endpoint)} answered HTTP {reply.status}. Try again later.")
    secret = given.get("client_secret") or ""
    method = auth_methods(issuer, with_secret=True)[0] if secret else "none"
    try:
        method = given.get("token_endpoint_auth_method") or method
        return Credentials(id=given.get("client_id", ""), secret=secret, auth_method=method)
    except ValueError:
        cause = _error_text(given) or f"HTTP {reply.status}"
        raise OAuthError(
            f"{server_at(endpoint)} did not register mcp-trim ({cause}).", "unregistered"
        ) from None


async def _post_form(http: OAuthHttp, endpoint: str, client: Credentials, form: str) -> Response:
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    identity = [("client_id", client.id)]
    if client.auth_method == "client_secret_post":
        identity.append(("client_secret", client.secret))
    elif client.auth_method == "client_secret_basic":
        pair = f"{quote(client.id, safe='')}:{quote(client.secret, safe='')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    return await http.post(endpoint, headers, add_params_to_qs(form, identity))


async def _tokens(
    http: OAuthHttp, endpoint: str, client: Credentials, form: str, code: str = "", refresh: str = ""
) -> Tokens:
    issued_at = time.time()
    reply = await _post_form(http, endpoint, client, form)
    error = ""
    try:
        given = WebApplicationClient(client.id).parse_request_body_response(reply.body.decode())
        if reply.status < 300 and str(given.get("token_type")).lower() not in ("dpop", "mac"):
            return Tokens(
                access=given["access_token"],
                refresh=given.get("refresh_token") or refresh,
                issued_at=issued_at,
                expires_at=issued_at + given["expires_in"] if given.get("expires_in") else None,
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


class Authorization:
    """One attempt at the authorization code grant, with PKCE."""

    def __init__(self, issuer: Issuer, resource: str, client_id: str, redirect_uri: str) -> None:
        self._issuer = issuer
        self._oauth = WebApplicationClient(client_id)
        self._state = generate_token(32)
        self._verifier = self._oauth.create_code_verifier(64)
        self._binding: dict[str, Any] = {"redirect_uri": redirect_uri, "resource": resource}

    def address(self, scopes: Sequence[str]) -> str:
        # Only the query is oauthlib's, since it refuses plain HTTP even on loopback.
        _, _, query = self._oauth.prepare_request_uri(
            "https://issuer",
            scope=list(scopes),
            state=self._state,
            code_challenge=self._oauth.create_code_challenge(self._verifier, "S256"),
            code_challenge_method="S256",
            **self._binding,
        ).partition("?")
        endpoint = self._issuer.authorization_endpoint.partition("#")[0]
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{query}"

    def code_in(self, answer: dict[str, str]) -> str:
        """Checks the redirect's parameters. An error in them is believed only after `state` and `iss`."""
        if answer.get("state") != self._state:
            raise OAuthError(
                "The redirect has the wrong `state`, so it is not the answer to this sign-in. "
                "Close older sign-in pages, and try again."
            )
        optional = not self._issuer.authorization_response_iss_parameter_supported
        if answer.get("iss", self._issuer.issuer if optional else None) != self._issuer.issuer:
            raise OAuthError(
                "The redirect's `iss` is missing or names another issuer than the one that was asked, "
                "so it can't be trusted. Tell the server's operator."
            )
        if answer.get("error") == "access_denied":
            raise OAuthError(
                f"Access was denied ({_error_text(answer)}). Try again, and approve the request."
            )
        if "error" in answer or not answer.get("code"):
            raise OAuthError(
                f"The sign-in was refused ({_error_text(answer) or 'no code came back'}). "
                "Check the upstream's `oauth:` settings and any --scope."
            )
        return answer["code"]

    async def redeem(self, http: OAuthHttp, client: Credentials, code: str) -> Tokens:
        form = self._oauth.prepare_request_body(
            code, include_client_id=False, code_verifier=self._verifier, **self._binding
        )
        return await _tokens(http, self._issuer.token_endpoint, client, form, code=code)


async def refresh(http: OAuthHttp, login: Login) -> Tokens:
    client, configured = login.client, http.upstream.settings.oauth
    if configured.client_secret and configured.client_id == client.id:  # It may have been replaced since.
        client = client.model_copy(update={"secret": configured.client_secret})
    token = login.tokens.refresh
    form = WebApplicationClient(client.id).prepare_refresh_body(refresh_token=token, resource=login.resource)
    return await _tokens(http, login.token_endpoint, client, form, refresh=token)


async def revoke(http: OAuthHttp, login: Login) -> None:
    """RFC 7009. Revoking a refresh token revokes its whole grant."""
    tokens, endpoint = login.tokens, login.revocation_endpoint
    kind = "refresh_token" if tokens.refresh else "access_token"
    form = add_params_to_qs("", [("token", tokens.refresh or tokens.access), ("token_type_hint", kind)])
    reply = await _post_form(http, endpoint, login.client, form)
    if reply.status >= 300:
        raise OAuthError(f"{server_at(endpoint)} answered HTTP {reply.status}.")
