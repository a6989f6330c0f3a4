"""A home folder of the test's own, a settings file in it, and `install` as users run it."""

import asyncio
import json
import os
import socket
import sys

import pytest
from aiohttp import web

from harness import list_reply, run_for_text
from install.samples import run_here


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    (folder / "project").mkdir(parents=True)
    places = {"HOME": "", "USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
    for name, place in places.items():
        monkeypatch.setenv(name, str(folder / place))
    monkeypatch.chdir(folder / "project")
    for name in list(os.environ):
        if name.startswith(("XDG_CONFIG", "XDG_DATA", "CLAUDE_CONFIG", "GEMINI_CLI", "CLINE_", "OPENCODE_")):
            monkeypatch.delenv(name)
    return folder


@pytest.fixture
def nowhere():
    """An address that is ours, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class Settings:
    def __init__(self, path, client, proxy):
        self.path, self.client, self.proxy = path, client, proxy
        self.group = {"vscode": "servers", "opencode": "mcp"}.get(client, "mcpServers")

    @property
    def servers(self):
        return json.loads(self.path.read_bytes())[self.group]

    @servers.setter
    def servers(self, entries):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps({self.group: entries}, indent=2) + "\n", encoding="utf-8")

    async def run(self, command, *options, status=0, env=None, find=False):
        """In a thread, so that the test's mock servers can answer."""
        place = [] if find else ["--settings", self.path]
        arguments = command, self.client, *place, "--proxy", self.proxy, *options
        # A process is quick to start only where it can be forked, and has to load a tokenizer of its own.
        runner = run_for_text if sys.platform == "linux" and command != "plan" else run_here
        exit_status, shown = await asyncio.to_thread(runner, *arguments, env=env)
        assert exit_status == status, shown
        return shown


@pytest.fixture
def settings(home, nowhere):
    """`settings(entries, client="cline", proxy=None, path=None)` writes a client's settings file."""

    def write(entries, client="cline", proxy=None, path=None):
        file = Settings(path or home / f"{client}.json", client, proxy.url if proxy else nowhere)
        file.servers = entries
        return file

    return write


@pytest.fixture
async def origin(mock):
    """An MCP server at every path, which names itself by that path. /keyed wants `X-Key: sesame`."""

    async def answer(request):
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        if request.path == "/keyed" and request.headers.get("X-Key") != "sesame":
            raise web.HTTPUnauthorized
        message = await request.json()
        if "id" not in message:
            return web.Response(status=202)
        if message["method"] == "tools/list":
            return web.Response(body=list_reply(message["id"]), content_type="application/json")
        result = {"serverInfo": {"name": request.path}}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})

    return await mock(answer)
