"""Points a URL entry at the proxy, and back at its server."""

import re
from urllib.parse import unquote

from yarl import URL

from mcp_trim.clients.client import HttpTransport
from mcp_trim.clients.entry import Entry
from mcp_trim.config.state import Record
from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.install import changes
from mcp_trim.net.remote import address
from mcp_trim.protocol.jsonrpc import member

# A client that keeps its tokens in the entry would send them through the proxy, and fail to refresh them
# there. Under another key they stay in its file, unused, until `uninstall`.
_SIGN_IN, _SIGN_IN_SET_ASIDE = "oauth", "oauthBeforeMcpTrim"
_ROUTE = re.compile(r"/mcp(?:/([^/]+(?:/[0-9a-f]{8})?))?/?$")  # A server may be called `mcp` too.


def _host_and_port(url: URL) -> tuple[str, int | None]:
    host = url.host or ""
    return "localhost" if host in ("127.0.0.1", "::1", "0.0.0.0", "::") else host, url.port


def routed_name(entry: Entry, proxy: URL) -> str | None:
    """The upstream that the entry reaches: "" for the one at /mcp, and None if it doesn't use this proxy."""
    try:
        url = URL("" if entry.runs_command else entry.url)
        route = re.fullmatch(rf"{re.escape((proxy / 'mcp').path)}(?:/([^/]*).*)?", url.path)
        return (route[1] or "") if route and _host_and_port(url) == _host_and_port(proxy) else None
    except ValueError:
        return None


def _ends_in(entry: Entry, route: str) -> bool:
    return not entry.runs_command and unquote(entry.url).rstrip("/").endswith(f"/mcp/{route}")


def uses(entry: Entry, record: Record) -> bool:
    """A route is recognised at any address, since no other has its ID."""
    is_shared = bool(record.shared_url) and not entry.runs_command and entry.url == record.shared_url
    return is_shared or (bool(record.route) and _ends_in(entry, record.route))


def urls(record: Record) -> list[str]:
    """The entry's URL before it was routed, and after. Empty if `install` didn't change it."""
    return next((pair for key, pair in record.replaced.items() if key != "type"), [])


def proxy_in(url: str) -> URL:
    """Of a routed entry's URL."""
    return URL(url).with_path(_ROUTE.sub("", URL(url).path, count=1))


def route_in(url: str) -> str:
    return (found[1] or "") if (found := _ROUTE.search(URL(url).path)) else ""


def may_reach(entry: Entry, record: Record) -> bool:
    """Whether an entry whose URL the user wrote may be the record's /mcp/NAME."""
    if not (urls(record) and _ends_in(entry, record.name)):
        return False
    before, after = urls(record)
    has_moved = record.shared_url and record.place == entry.place and entry.url != before.strip()
    return bool(has_moved) or routed_name(entry, proxy_in(after)) == record.name


def _redacted(text: str) -> str:
    """A secret may be in any part of a URL but its host."""
    parsed = URL(text)
    return f"{parsed.scheme}://{address(parsed)}/…"


def _rename(entry: Entry, old: str, new: str) -> None:
    entry.fields = {new if key == old else key: value for key, value in entry.fields.items() if key != new}


def route(entry: Entry, record: Record, url: str, transport: HttpTransport, token: str) -> None:
    notes, kind = [f"{_redacted(entry.url)} -> {url}"], entry.client.types.get(transport)
    changes.replace(entry, record, entry.url_key, url)
    if kind and entry.connection.get("type") != kind and entry.url_key == "url":  # `httpUrl` says the type.
        changes.replace(entry, record, "type", kind)
        notes.append(f"type {kind}")
    if token:
        changes.add(entry, record, "headers", TOKEN_HEADER, token)
        notes.append(f"with the proxy's token in {TOKEN_HEADER}")
    if member(entry.fields, _SIGN_IN, "tokens"):
        _rename(entry, _SIGN_IN, _SIGN_IN_SET_ASIDE)
        notes.append(f"the client's own sign-in set aside as {_SIGN_IN_SET_ASIDE}")
    entry.outcome = f"routed: {', '.join(notes)}"


def unroute(entry: Entry, record: Record) -> None:
    entry.connection[entry.url_key] = urls(record)[0]
    changes.undo(entry, record)
    if _SIGN_IN_SET_ASIDE in entry.fields:
        _rename(entry, _SIGN_IN_SET_ASIDE, _SIGN_IN)
    entry.outcome = f"restored: {urls(record)[1]} -> {_redacted(entry.url)}"
