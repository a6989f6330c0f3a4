"""Entries and steps that several of these tests use."""

from mcp_trim.config.file import Config
from mcp_trim.oauth import store
from mcp_trim.upstream.http import HttpLink

GIT = {"command": "uvx", "args": ["mcp-server-git"]}
HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize"}


def name_of(entry):
    """In our config, of a wrapped or a routed entry."""
    if "args" in entry:
        return entry["args"][entry["args"].index("--name") + 1]
    return entry["url"].rpartition("/")[2]


def log_in(name, origin):
    login = store.Login(
        resource=origin,
        issuer=origin,
        token_endpoint=f"{origin}/token",
        client=store.Credentials(id="test"),
        tokens=store.Tokens(access="ours", issued_at=0),
    )
    store.write(HttpLink(name, Config().remote(name), None).login_file, login)
