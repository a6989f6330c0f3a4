"""Why an entry must stay as it is: what each client does with it that wrapping or routing would break."""

import os
import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

from yarl import URL

from mcp_trim.install.entry import Entry, MalformedError
from mcp_trim.install.tool_rules import claude_code_settings
from mcp_trim.net.child import find_program
from mcp_trim.protocol.jsonrpc import member

_CLINE_CONNECTS_ITSELF = re.compile(r"npx (-y |--yes )*mcp-remote(@[^/\s]+)? https?://\S+")
_HTTP_TYPES = {"http", "streamablehttp", "sse", "remote"}


def _for_any_entry(entry: Entry) -> Iterator[str]:
    if entry.fields.get("remoteConfigured") or member(entry.fields, "metadata", "source") == "plugin":
        yield "a plugin or your organisation manages it, and would write it again."
    sandbox = member(entry.document, "tools", "sandbox") if entry.client.name == "gemini-cli" else None
    if sandbox.get("enabled") if isinstance(sandbox, dict) else sandbox:
        yield "Gemini CLI runs in its sandbox (`tools.sandbox`), where mcp-trim is out of reach."
    if entry.client.name == "claude-code":
        matched_by = "serverCommand" if entry.runs_command else "serverUrl"
        for settings in claude_code_settings(entry):
            for key in ("allowedMcpServers", "deniedMcpServers"):
                rules = settings.get(key)
                if isinstance(rules, list) and any(member(rule, matched_by) for rule in rules):
                    yield f"Claude Code's `{key}` goes by `{matched_by}`, which would no longer match."


def _for_a_command(entry: Entry) -> Iterator[str]:
    client, (command, *arguments) = entry.client.name, entry.words
    if not all(isinstance(word, str) for word in entry.words) or not isinstance(entry.env, dict):
        yield (
            "`command` must be a list of texts, and `environment` an object."
            if client == "opencode"
            else "`command` must be text, `args` a list of texts and `env` an object."
        )
    program = entry.filled_in(command)
    if " " in command and not os.path.isfile(program) and not find_program(program):  # noqa: PTH113 (never raises)
        yield "its `command` holds spaces and names no file. Keep only the program there, and use `args`."
    if command.startswith("~") or (client == "vscode" and any(word[:2] == "~/" for word in arguments)):
        yield "it relies on the client to expand `~`. Write the whole path."
    if entry.fields.get("sandboxEnabled"):
        yield "it runs in the client's sandbox, where mcp-trim can't reach its own files."
    if member(entry.fields, "dev", "debug"):
        yield "`dev.debug` has VS Code debug its command, which must be `node` or `python` itself."
    if client == "opencode" and command == "opencode":
        yield "opencode runs this command as its built-in Bun, which it can't do behind mcp-trim."
    line = " ".join([PureWindowsPath(command).stem.lower(), *arguments])
    if client == "cline" and not entry.env and _CLINE_CONNECTS_ITSELF.fullmatch(line):
        yield "Cline connects to this mcp-remote URL itself. Make it a `url` entry to route it."


def _is_web_address(text: str) -> bool:
    try:
        return URL(text).scheme in ("http", "https") and bool(URL(text).host)
    except ValueError:
        return False


def _for_a_url(entry: Entry) -> Iterator[str]:
    fields = entry.connection
    if not entry.url:
        yield "it has no `command` and no `url`."
    if entry.client.name == "claude-desktop":
        yield "Claude Desktop starts only commands from this file. It reaches URLs from its own cloud."
    if "${" in entry.url or "{{" in entry.url or entry.client.variable.search(entry.url):
        yield "its URL holds a variable, which only the client can fill in."
    if not _is_web_address(entry.url):
        yield "its URL is not an http:// or https:// address."
    if re.sub("[-_]", "", str(fields.get("type") or "http")).lower() not in _HTTP_TYPES:
        yield "its `type` is another transport than Streamable HTTP or SSE."
    if fields.get("headersHelper"):
        yield "its `headersHelper` makes credentials for its URL, and would be told the proxy's."
    if fields.get("authProviderType", "dynamic_discovery") != "dynamic_discovery":
        yield "its `authProviderType` has the client get Google credentials for its URL."
    if entry.disabled:
        yield "it is disabled, so its server was not contacted. Enable it to route it."
    try:
        entry.headers()
    except MalformedError as error:
        yield str(error)


def obstacle(entry: Entry) -> str:
    """The first reason to leave the entry alone, or nothing. Each check may rely on those before it."""
    of_its_kind = _for_a_command if entry.runs_command else _for_a_url
    return next(_for_any_entry(entry), "") or next(of_its_kind(entry), "")
