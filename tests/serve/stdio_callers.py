"""A client for the tests of stdio servers behind `serve`."""

import asyncio
import contextlib
import json
import sys

import psutil

from harness import LIST, ROOT, call, compact, wait_for

SERVER = [sys.executable, str(ROOT / "tests/servers/stdio_server.py")]
MISBEHAVING = [sys.executable, "-S", str(ROOT / "tests/servers/misbehaving_server.py")]
REVISION = "io.modelcontextprotocol/protocolVersion"


def greeting(name="Cline"):
    return {**LIST, "id": 0, "method": "initialize", "params": {"clientInfo": {"name": name}}}


def configured(command=SERVER, **settings):
    return json.dumps({"upstreams": {"chess": {"command": command, **settings}}})


def with_meta(request, **meta):
    params = request.get("params", {})
    return {**request, "params": {**params, "_meta": params.get("_meta", {}) | meta}}


def stateless(request):
    return with_meta(request, **{REVISION: "2026-07-28"})


def parsed(data):
    """As leniently as a client in JavaScript."""
    return json.loads(data.decode(errors="replace"), parse_int=lambda digits: int(digits[:99]))


def result(reply):
    return json.loads(reply["result"]["content"][0]["text"])


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_python(process):
    with contextlib.suppress(
        psutil.NoSuchProcess, OSError
    ):  # Wine raises the latter for one that is exiting.
        return "python" in process.name().lower()


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


async def next_message(response):
    while line := await asyncio.wait_for(response.content.readline(), 30):
        if line.startswith(b"data:"):
            return json.loads(line[5:])
    return None


class Caller:
    def __init__(self, http, url, **headers):
        self.http, self.url = http, url
        self.headers = {"Accept": "application/json, text/event-stream", **headers}

    def post(self, message):
        return self.http.post(self.url, data=compact(message), headers=self.headers)

    def get(self):
        return self.http.get(self.url, headers=self.headers)

    async def ask(self, message):
        """The last message of the response."""
        async with self.post(message) as response:
            self.status, body = response.status, await response.read()
        if session := response.headers.get("Mcp-Session-Id"):
            self.headers["Mcp-Session-Id"] = session
        return parsed(body.rpartition(b"data: ")[2]) if body else None

    async def greet(self, name="Cline"):
        assert "result" in (reply := await self.ask(greeting(name))), reply
        assert await self.ask({"jsonrpc": "2.0", "method": "notifications/initialized"}) is None
        return self

    async def call(self, name, **arguments):
        return result(await self.ask(call(name, **arguments)))

    async def error(self, message):
        return (await self.ask(message))["error"]["message"]
