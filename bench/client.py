"""An MCP client that times each request, and checks each reply once the clock has stopped."""

import contextlib
import itertools
import socket
import time

import aiohttp
import lists
import orjson
from peers import COMPRESSOR, OURS, OURS_ON_STDIO
from processes import PATIENCE, BenchError, Process, free_port, new_folder

REVISION = "2025-06-18"  # The newest that every peer speaks.
GREETING = {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_ids = itertools.count(10**9)  # Long enough to occur nowhere else in a reply.


def request(method, params):
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}


def result_of(sent, body):
    """From a JSON body or an SSE stream."""
    events = [line[5:] for line in body.splitlines() if line.startswith(b"data:") and line[5:].strip()]
    with contextlib.suppress(ValueError):
        reply = orjson.loads(events[-1] if events else body)
        if reply.get("id") == sent["id"] and "result" in reply:
            return reply["result"]
    raise BenchError(f"wrong reply to {sent['method']}: {body[:150]!r}")


def check_list(got, tools, peer):
    def outline(tool):
        return tool["name"], tool["description"], *tool["inputSchema"]["properties"]

    if peer is COMPRESSOR:
        text = " ".join(tool["description"] for tool in got)
        right = all(f"{tool['name']}(" in text for tool in tools)
    else:
        fillers = [lists.encoded(each).count(lists.FILLER.encode()) for each in (got, tools)]
        right = list(map(outline, got)) == list(map(outline, tools))
        right &= fillers[0] == (0 if peer in (OURS, OURS_ON_STDIO) else fillers[1])
    if not right:
        raise BenchError("wrong reply to tools/list: it is not the list that was expected")


class Client:
    def __init__(self, http, url, tools, peer=None):
        self._http, self.url, self._tools, self._peer = http, url, tools, peer
        self._headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self._checked_list = b""

    async def _post(self, message):
        data = orjson.dumps(message)
        start = time.perf_counter()
        try:
            async with self._http.post(self.url, data=data, headers=self._headers) as reply:
                if self._peer is COMPRESSOR and reply.connection:
                    # It holds the body back until the headers are acknowledged, which Linux delays by 40 ms.
                    connection = reply.connection.transport.get_extra_info("socket")
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                body = await reply.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise BenchError(f"no reply to {message['method']}: {error!r}") from None
        seconds = time.perf_counter() - start
        if session := reply.headers.get("Mcp-Session-Id"):
            self._headers["Mcp-Session-Id"] = session
        return seconds, body

    async def initialize(self):
        self._headers.pop("Mcp-Session-Id", None)
        sent = request("initialize", GREETING)
        _, body = await self._post(sent)
        self._headers["MCP-Protocol-Version"] = result_of(sent, body)["protocolVersion"]
        await self._post(INITIALIZED)

    async def end_session(self):
        async with self._http.delete(self.url, headers=self._headers) as reply:
            if not reply.ok:
                raise BenchError(f"DELETE got HTTP {reply.status}")

    async def call(self):
        text = f"Call number {next(_ids)}, which must come back as it went."
        params = {"name": "echo", "arguments": {"text": text}}
        if self._peer is COMPRESSOR:
            params = {
                "name": "server_invoke_tool",
                "arguments": {"tool_name": "echo", "tool_input": {"text": text}},
            }
        sent = request("tools/call", params)
        seconds, body = await self._post(sent)
        if result_of(sent, body).get("content") != [{"type": "text", "text": text}]:
            raise BenchError(f"wrong reply to tools/call: {body[:150]!r}")
        return seconds

    async def fetch_list(self):
        """The seconds, and a function that checks the reply."""
        sent = request("tools/list", {})
        seconds, body = await self._post(sent)

        def check():
            # Parsing takes longer than a fast proxy's work, so a reply that only differs by id is spared.
            without_id = body.replace(b"%d" % sent["id"], b"", 1)
            if without_id != self._checked_list or len(without_id) == len(body):
                check_list(result_of(sent, body)["tools"], self._tools, self._peer)
                self._checked_list = without_id

        return seconds, check

    async def list(self):
        seconds, check = await self.fetch_list()
        check()
        return seconds


@contextlib.asynccontextmanager
async def connected(url, tools, peer=None):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(PATIENCE)) as http:
        client = Client(http, url, tools, peer)
        await client.initialize()
        yield client


@contextlib.asynccontextmanager
async def through(peer, upstream, scratch, home=None):
    """Starts a proxy, and yields its process and a client. `process.ready` is the seconds until then."""
    peer.install()
    port = free_port()
    with Process(peer.command(upstream, port), home or new_folder(scratch)) as process:
        await process.listening(port)
        async with connected(f"http://127.0.0.1:{port}/mcp", upstream.tools, peer) as client:
            process.ready = time.perf_counter() - process.started
            process.check_loopback()
            yield process, client
