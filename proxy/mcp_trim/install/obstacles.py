"""Why an entry must stay as it is: wrapping or routing would break it."""

import os
import re
from collections.abc import Iterator
from itertools import chain

from yarl import URL

from mcp_trim.clients.entry import Entry, MalformedError
from mcp_trim.net.child import find_program
from mcp_trim.protocol.jsonrpc import member

_HTTP_TYPES = {"http", "streamablehttp", "sse", "remote"}


def _for_its_shape(entry: Entry) -> Iterator[str]:
    if entry.fields.get("remoteConfigured") or member(entry.fields, "metadata", "source") == "plugin":
        yield "a plugin or your organisation manages it, and would write it again."
    if not entry.runs_command:
        if not entry.url:
            yield "it has no `command` and no `url`."
    elif not all(isinstance(word, str) for word in entry.words) or not isinstance(entry.env, dict):
        words = "a list of texts," if entry.client.command_is_list else "text, `args` a list of texts"
        yield f"`command` must be {words} and `{entry.client.env_key}` an object."


def _for_a_command(entry: Entry) -> Iterator[str]:
    command = entry.words[0]
    program = entry.filled_in(command)
    if " " in command and not os.path.isfile(program) and not find_program(program):  # noqa: PTH113 (never raises)
        yield "its `command` holds spaces and names no file. Keep only the program there, and use `args`."
    if command.startswith("~"):
        yield "it relies on the client to expand `~`. Write the whole path."
    if entry.fields.get("sandboxEnabled"):
        yield "it runs in the client's sandbox, where mcp-trim can't reach its own files."


def _is_web_address(text: str) -> bool:
    try:
        return URL(text).scheme in ("http", "https") and bool(URL(text).host)
    except ValueError:
        return False


def _for_a_url(entry: Entry) -> Iterator[str]:
    fields = entry.connection
    if "${" in entry.url or "{{" in entry.url or entry.has_variable(entry.url):
        yield "its URL holds a variable, which only the client can fill in."
    if not _is_web_address(entry.url):
        yield "its URL is not an http:// or https:// address."
    if re.sub("[-_]", "", str(fields.get("type") or "http")).lower() not in _HTTP_TYPES:
        yield "its `type` is another transport than Streamable HTTP or SSE."
    if entry.disabled:
        yield "it is disabled, so its server was not contacted. Enable it to route it."
    try:
        if {"origin", "host"} & set(map(str.lower, entry.headers())):
            yield "the proxy would refuse its `Origin` or `Host` header. Route it by hand."
    except MalformedError as error:
        yield str(error)


def obstacle(entry: Entry) -> str:
    """The first reason to leave the entry alone, or nothing. Each check may rely on those before it."""
    of_its_kind = _for_a_command if entry.runs_command else _for_a_url
    return next(chain(_for_its_shape(entry), entry.client.obstacles(entry), of_its_kind(entry)), "")
