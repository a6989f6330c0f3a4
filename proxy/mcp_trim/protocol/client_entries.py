"""How each client spells a URL entry in its settings file."""

from typing import Literal

Transport = Literal["streamable-http", "sse"]

_HTTP_OR_SSE: dict[Transport, str] = {"streamable-http": "http", "sse": "sse"}
_TYPES: dict[str, dict[Transport, str]] = {
    "cline": {"streamable-http": "streamableHttp", "sse": "sse"},
    "vscode": _HTTP_OR_SSE,
    "claude-code": _HTTP_OR_SSE,
    "gemini-cli": _HTTP_OR_SSE,
    "opencode": {"streamable-http": "remote", "sse": "remote"},
}


def entry_type(client: str, transport: Transport) -> str | None:
    """The value of `type`, or None for a client that detects the transport."""
    return _TYPES.get(client, {}).get(transport)


def url_entry(client: str, url: str, *, sse: bool) -> dict[str, str]:
    kind = entry_type(client, "sse" if sse else "streamable-http")
    return ({"type": kind} if kind else {}) | {"serverUrl" if client == "windsurf" else "url": url}
