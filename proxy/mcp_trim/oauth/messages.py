"""What may be shown of a URL or of a server's words, and the command that an error names."""

import re
from collections.abc import Iterable

from yarl import URL

from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import command_to_run
from mcp_trim.net.remote import Remote

# Some servers put a key in the path, and any word may be one, so only the usual words are shown.
_USUAL_PATH = re.compile(r"(/(mcp|mcp-server|sse|api|http|stream|server|v\d{1,2}))*/?")
_SCOPE = re.compile(r"[\w:./@+*-]{1,200}", re.ASCII)  # Fit for a command that a person or a model will run.
_SCOPES = 20
_CHARACTERS = 300


def url_if_public(url: URL) -> str:
    """The URL if no part of it could be a secret, and otherwise nothing."""
    return "" if url.raw_query_string or url.user or not _USUAL_PATH.fullmatch(url.raw_path) else str(url)


def quoted(text: str) -> str:
    return '"' + printable(text[:_CHARACTERS]) + ('..."' if len(text) > _CHARACTERS else '"')


def command(upstream: Remote, verb: str = "login", scopes: Iterable[str] = ()) -> str:
    """To follow the word "run"."""
    target = upstream.route or url_if_public(upstream.url)
    words = [verb, target or "URL"]
    if upstream.config_file:
        words += ["--config", str(upstream.config_file.absolute())]
    for scope in list(filter(_SCOPE.fullmatch, scopes))[:_SCOPES]:
        words += ["--scope", scope]
    line = command_to_run(*words)
    return line if target else f"{line}, with the server's whole URL in place of URL"
