"""Points a URL entry at the proxy, and back at its server."""

import os
import re
from typing import Any
from urllib.parse import quote

from yarl import URL

from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.install.clients import ClientFormat
from mcp_trim.install.journal import Change
from mcp_trim.install.settings_file import Entry, LeftAloneError
from mcp_trim.net.remote import address
from mcp_trim.protocol.client_entries import Transport, entry_type
from mcp_trim.protocol.jsonrpc import member

VARIABLE = re.compile(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}")
# Cline would send its own token through the proxy, and fail to refresh it there. Under another key the token
# stays in Cline's file, unused, until `uninstall`.
_SIGN_IN, _SIGN_IN_SET_ASIDE = "oauth", "oauthBeforeMcpTrim"


def _url_key(entry: Entry) -> str:
    return "serverUrl" if "serverUrl" in entry.connection else "url"


def url(entry: Entry) -> str:
    found = entry.connection.get(_url_key(entry))
    return found.strip() if isinstance(found, str) else ""


def redacted(text: str) -> str:
    """A secret may be in any part of a URL but its host."""
    parsed = URL(text)
    return f"{parsed.scheme}://{address(parsed)}/…"


def check(entry: Entry) -> None:
    """Raises LeftAloneError for an entry that is not worth a probe."""
    if "${" in url(entry) or "{{" in url(entry):
        raise LeftAloneError("its URL holds a variable, which only the client can fill in.")
    try:
        if URL(url(entry)).scheme not in ("http", "https") or not URL(url(entry)).host:
            raise ValueError
    except ValueError:
        raise LeftAloneError("its URL is not an http:// or https:// address.") from None
    if entry.fields.get("disabled") is True:
        raise LeftAloneError("it is disabled, so its server was not contacted. Enable it to route it.")
    given = entry.connection.get("headers", {})
    if not isinstance(given, dict) or not all(isinstance(value, str) for value in given.values()):
        raise LeftAloneError("`headers` must be an object of texts.")


def headers(entry: Entry, *, fill_in: bool) -> dict[str, str]:
    """As the client would send them. A variable that has no value here stays as written."""

    def value(match: re.Match[str]) -> str:
        return os.environ.get(match[1].strip(), match[0] if match[2] is None else match[2])

    given: dict[str, str] = entry.connection.get("headers", {})
    sent = {name: (VARIABLE.sub(value, text) if fill_in else text).strip() for name, text in given.items()}
    if not all(re.fullmatch(r"[!-9;-~]+", name) and text.isprintable() for name, text in sent.items()):
        raise LeftAloneError("one of its `headers` holds a character that HTTP doesn't allow there.")
    return sent


def signs_in(entry: Entry) -> bool:
    """Whether the entry shows that the client signs in to this server."""
    signs: list[tuple[str, ...]] = [("oauth", "tokens"), ("oauth", "clientId"), ("oauthClient",), ("auth",)]
    return any(member(entry.fields, *path) for path in signs)


def says_sse(entry: Entry) -> bool:
    return any(entry.connection.get(key) == "sse" for key in ("type", "transportType", "transport"))


def _rename(fields: dict[str, Any], old: str, new: str) -> None:
    renamed = {new if key == old else key: value for key, value in fields.items() if key != new}
    fields.clear()
    fields.update(renamed)


def route(entry: Entry, client: ClientFormat, change: Change, transport: Transport, token: str) -> None:
    fields, notes = entry.connection, [f"{redacted(url(entry))} -> {change.route}"]
    change.replace(fields, _url_key(entry), change.route)
    if (kind := entry_type(client.name, transport)) and fields.get("type") != kind:
        change.replace(fields, "type", kind)
        notes.append(f"type {fields['type']}")
    if token:
        change.add(fields, "headers", TOKEN_HEADER, token)
        notes.append(f"with the proxy's token in {TOKEN_HEADER}")
    if member(entry.fields, _SIGN_IN, "tokens"):
        _rename(entry.fields, _SIGN_IN, _SIGN_IN_SET_ASIDE)
        notes.append(f"the client's own sign-in set aside as {_SIGN_IN_SET_ASIDE}")
    entry.outcome = f"routed: {', '.join(notes)}"


def moved(entry: Entry, change: Change) -> bool:
    """Whether the entry may reach the same upstream at another address."""
    return url(entry) != _server(change) and url(entry).rstrip("/").endswith(f"/mcp/{quote(change.name)}")


def _server(change: Change) -> str | None:
    return next(before for before, after in change.replaced.values() if after == change.route)


def unroute(entry: Entry, change: Change) -> None:
    entry.connection[_url_key(entry)] = _server(change)
    change.undo(entry.connection)
    if _SIGN_IN_SET_ASIDE in entry.fields:
        _rename(entry.fields, _SIGN_IN_SET_ASIDE, _SIGN_IN)
    entry.outcome = f"restored: {change.route} -> {redacted(url(entry))}"
