"""Fixtures that run the real command in its own process, against mock and real servers on loopback."""

import os

import aiohttp
import pytest
from aiohttp import web

from harness import ProxyProcess, ServerProcess


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads or writes the user's own config or data."""
    monkeypatch.setenv("MCP_TRIM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("MCP_TRIM_CONFIG", str(tmp_path / "config.yaml"))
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
def server():
    """`server(command)` starts an HTTP server. "{port}" in the command, and $PORT, are its port."""
    started = []

    def start(command):
        started.append(ServerProcess(command))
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
