"""Fixtures that run the real command in its own process, against mock and real servers on loopback."""

import asyncio
import os

import aiohttp
import pytest
from aiohttp import web

from harness import LIST, ProxyProcess, ServerProcess, call, compact, json_reply


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads or writes the user's own config or data."""
    monkeypatch.setenv("MCP_TRIM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("MCP_TRIM_CONFIG", str(tmp_path / "config.yaml"))
    if os.name == "nt":
        for name in ("USERPROFILE", "APPDATA", "LOCALAPPDATA"):
            monkeypatch.setenv(name, str(tmp_path / name))
        monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # Tests of a code page name their own.
    for name in [
        name for name in os.environ if name.upper() in ("MCP_TRIM_TOKEN", "HTTP_PROXY", "HTTPS_PROXY")
    ]:
        monkeypatch.delenv(name)


@pytest.fixture
def config_file(tmp_path):
    return tmp_path / "config.yaml"


@pytest.fixture
def serve(tmp_path, config_file):
    """`serve(*arguments, config=None, env=None)` starts `mcp-trim serve` on a free port."""
    started = []

    def start(*arguments, config=None, env=None):
        if config is not None:
            config_file.write_text(config, encoding="utf-8")
        started.append(
            ProxyProcess(["serve", "--port", "0", *arguments], tmp_path / f"proxy{len(started)}", env)
        )
        return started[-1].ready()

    yield start
    for proxy in started:
        proxy.kill()


@pytest.fixture
def server(tmp_path):
    """`server(command)` starts an HTTP server. "{port}" in the command, and $PORT, are its port."""
    started = []

    def start(command, port=None):
        started.append(ServerProcess(command, tmp_path / f"server{len(started)}.log", port))
        return started[-1].ready()

    yield start
    for process in started:
        process.kill()


@pytest.fixture
async def mock():
    """`await mock(handler)` serves every request with one aiohttp handler, and returns its origin."""
    runners = []

    async def start(handler, ssl_context=None):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", handler)
        runners.append(
            web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, max_field_size=2**16)
        )
        await runners[-1].setup()
        await web.TCPSite(runners[-1], "127.0.0.1", 0, ssl_context=ssl_context, backlog=1024).start()
        return f"http{'s' if ssl_context else ''}://127.0.0.1:{runners[-1].addresses[0][1]}"

    yield start
    for runner in runners:
        await runner.cleanup()


@pytest.fixture
async def http():
    """A client that adds, follows and decodes nothing, so that a test sees what is on the wire."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent"),
        read_bufsize=2**23,
    ) as session:
        yield session


@pytest.fixture
async def upstream(mock):
    """`await upstream(tools)` is the URL of a server with these tools. `upstream.sent` is its last list."""

    async def start(tools):
        async def answer(request):
            message = await request.json()
            is_list = message["method"] == "tools/list"
            body = compact(
                {"jsonrpc": "2.0", "id": message["id"], "result": {"tools": tools} if is_list else {}}
            )
            start.sent = body if is_list else start.sent
            return json_reply(body)

        return await mock(answer)

    start.sent = b""
    return start


@pytest.fixture
def visit(http):
    """`await visit(url, client, calls)` is one session. It returns the list as the client got it."""

    async def session(url, client="Cline", calls=(), headers=None):
        async def send(message):
            async with http.post(url, json=message, headers=headers) as reply:
                assert reply.status == 200
                return await reply.read()

        await send(
            {**LIST, "method": "initialize", "params": {"clientInfo": {"name": client, "version": "1"}}}
        )
        received = await send(LIST)
        for name in calls:
            await send(call(name))
        return received

    return session


@pytest.fixture
def read(http):
    """`await read(url, text)` is a page, once it holds that text."""

    async def page(url, text="", headers=None):
        async with asyncio.timeout(30):
            while True:
                reply = await http.get(url, headers=headers)
                assert reply.status != 500
                if text in (html := await reply.text()):
                    return html
                await asyncio.sleep(0.05)

    return page
