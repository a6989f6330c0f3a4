"""Entries and steps that several of these tests use."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from urllib.parse import unquote

from click.testing import CliRunner

from mcp_trim import cli
from mcp_trim.base import files, logs
from mcp_trim.config.file import Config
from mcp_trim.oauth import store
from mcp_trim.upstream.http import HttpLink

GIT = {"command": "uvx", "args": ["mcp-server-git"]}
HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize"}


def run_here(*words, env=None):
    """The exit status and the output. For a command that counts tokens: this process keeps its tokenizer."""
    with (
        mock.patch.dict(os.environ, env or {}),
        mock.patch.object(logs, "configure"),
        ThreadPoolExecutor() as pool,
    ):
        # The command starts an event loop, and the test's thread may have one.
        result = pool.submit(
            CliRunner().invoke, cli.main, [*map(str, words)], catch_exceptions=False
        ).result()
    return result.exit_code, result.stdout + result.stderr


def output_of(*words, status=0):
    exit_status, shown = run_here(*words)
    assert exit_status == status, shown
    return shown


def report_of(*words):
    """What a command prints with `--format json`, less the progress around it."""
    shown = output_of(*words, "--format", "json")
    return json.JSONDecoder().raw_decode(shown, shown.index("{"))[0]


def name_of(entry):
    """In our config, of a wrapped or a routed entry."""
    if "args" in entry:
        return entry["args"][entry["args"].index("--name") + 1]
    return unquote((entry.get("url") or entry["serverUrl"]).partition("/mcp/")[2].partition("/")[0])


def less_ids(entries):
    """Each route ends in a random ID."""
    return json.loads(re.sub(r'(/mcp/[^/"]+)/[0-9a-f]{8}"', r'\1"', json.dumps(entries)))


def log_in(name, origin, token="ours"):
    login = store.Login(
        resource=origin,
        issuer=origin,
        token_endpoint=f"{origin}/token",
        client=store.Credentials(id="test"),
        tokens=store.Tokens(access=token, issued_at=0),
    )
    store.write(HttpLink(name, Config().remote(name), None).login_file, login)


def state_text():
    path = files.state_path(files.config_path())
    return path.read_text() if path.exists() else ""
