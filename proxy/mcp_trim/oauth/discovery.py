"""Finds out who issues an upstream's tokens (RFC 9728, RFC 8414, and MCP 2025-03-26's fallback)."""

import asyncio
import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator
from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.net.remote import Remote
from mcp_trim.oauth import http, messages, vendors
from mcp_trim.oauth.challenge import Challenge
from mcp_trim.oauth.http import OAuthError, parsed_url, same_origin, server_at


class _Document(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in given.items() if value is not None}


class _Resource(_Document):
    resource: str
    authorization_servers: tuple[str, ...] = Field(min_length=1)
    scopes_supported: tuple[str, ...] = ()


class Issuer(_Document):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    registration_endpoint: str = ""
    revocation_endpoint: str = ""
    scopes_supported: tuple[str, ...] = ()
    grant_types_supported: tuple[str, ...] = ()
    prompt_values_supported: tuple[str, ...] = ()
    code_challenge_methods_supported: tuple[str, ...] = ()
    token_endpoint_auth_methods_supported: tuple[str, ...] = ()
    authorization_response_iss_parameter_supported: bool = False

    @property
    def quirks(self) -> vendors.Quirks:
        return vendors.quirks_of(self.authorization_endpoint)

    @classmethod
    def assumed(cls, origin: str) -> Self:
        """The default paths of a 2025-03-26 server that publishes nothing."""
        return cls(
            issuer=origin,
            authorization_endpoint=f"{origin}/authorize",
            token_endpoint=f"{origin}/token",
            registration_endpoint=f"{origin}/register",
            code_challenge_methods_supported=("S256",),
        )


class Discovered(NamedTuple):
    resource: str
    scopes: tuple[str, ...]
    issuer: Issuer
    published: bool = True


_Kind = TypeVar("_Kind", bound=_Document)
_ISSUERS_TRIED = 5


async def _first_document(upstream: Remote, kind: type[_Kind], urls: Iterable[str], key: str) -> _Kind | None:
    """None only if every address said that it has no such document, not if one failed to answer."""
    faults = []
    for url in dict.fromkeys(urls):
        try:
            reply = await http.request(upstream, url)
            if reply.status == 200 and key in (document := reply.json()):
                return kind.model_validate(document)
            if reply.is_temporary_failure:
                raise OAuthError(f"{server_at(url)} answered HTTP {reply.status}. Try again later.")
        except ValidationError as error:
            field = error.errors()[0]["loc"][0]
            faults.append(
                OAuthError(f"{server_at(url)} has no valid {field} in its metadata. Tell its operator.")
            )
        except OAuthError as error:
            faults.append(error)
    if faults:
        raise faults[0]
    return None


async def _resource_metadata(upstream: Remote, announced: str = "") -> _Resource | None:
    url = upstream.url
    root = f"{url.origin()}/.well-known/oauth-protected-resource"
    urls = (announced, root + url.raw_path.rstrip("/"), root)
    return await _first_document(upstream, _Resource, filter(None, urls), "resource")


async def _issuer_metadata(upstream: Remote, name: str) -> Issuer | None:
    url = http.checked_url(upstream, name)
    origin, path = url.origin(), url.raw_path.rstrip("/")
    urls = (
        f"{origin}/.well-known/oauth-authorization-server{path}",
        f"{origin}/.well-known/openid-configuration{path}",
        f"{origin}{path}/.well-known/openid-configuration",
    )
    return await _first_document(upstream, Issuer, urls, "authorization_endpoint")


def _same_issuer(one: str, other: str) -> bool:
    return one.removesuffix("/") == other.removesuffix("/")  # URL libraries add that slash unasked.


async def _first_usable_issuer(upstream: Remote, names: Iterable[str]) -> Issuer:
    faults = []
    for name in names:
        try:
            issuer = await _issuer_metadata(upstream, name)
            if issuer is None:
                raise OAuthError(f"{server_at(name)} publishes no OAuth metadata. Tell its operator.")
            if any(_same_issuer(issuer.issuer, each) for each in (name, vendors.as_multi_tenant(name))):
                return issuer
            raise OAuthError(
                f"{server_at(name)} has metadata for another issuer, {messages.quoted(issuer.issuer)}, "
                "so it can't be trusted. Tell its operator."
            )
        except OAuthError as error:
            faults.append(error)
    raise faults[0]


def _covers(resource: URL, url: URL) -> bool:
    return (
        same_origin(resource, url)
        and f"{url.raw_path}/".startswith(resource.raw_path.rstrip("/") + "/")
        and resource.raw_query_string in ("", url.raw_query_string)
        and ".." not in resource.parts
    )


def _check_resource(resource: URL, url: URL) -> None:
    """A token for another resource would let this server act there as the user."""
    if _covers(resource, url):
        return
    other = messages.url_if_public(resource) or f"a path of {resource.origin()}"
    raise OAuthError(
        f"The server's sign-in metadata is for another resource ({other}) than the upstream's URL. "
        "If that is the server you mean, use its address as the URL. Otherwise tell its operator."
    )


async def offers_oauth(upstream: Remote, seconds: float) -> bool:
    """For a server whose 401 names no metadata. What its host publishes may be for another path."""
    with contextlib.suppress(UserError, TimeoutError):
        async with asyncio.timeout(seconds):
            if metadata := await _resource_metadata(upstream):
                return _covers(parsed_url(metadata.resource), upstream.url)
            return bool(await _issuer_metadata(upstream, str(upstream.url.origin())))
    return False


async def discover(upstream: Remote, challenge: Challenge) -> Discovered:
    url = upstream.url
    scopes = tuple(challenge.get("scope", "").split())
    if metadata := await _resource_metadata(upstream, challenge.get("resource_metadata", "")):
        _check_resource(parsed_url(metadata.resource), url)
        issuer = await _first_usable_issuer(upstream, metadata.authorization_servers[:_ISSUERS_TRIED])
        return Discovered(metadata.resource, scopes or metadata.scopes_supported, issuer)

    origin = str(url.origin())
    resource = messages.url_if_public(url.with_query(None)) or origin  # The issuer and the user see it.
    own = await _issuer_metadata(upstream, origin)
    if own is None:
        return Discovered(resource, scopes, Issuer.assumed(origin), published=False)
    if not _same_issuer(own.issuer, origin):  # It republishes another issuer's metadata, so ask that one.
        own = await _first_usable_issuer(upstream, [own.issuer])
    return Discovered(resource, scopes, own)
