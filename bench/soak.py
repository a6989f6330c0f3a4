"""Whether memory stays flat under mixed traffic, through `serve` and `wrap`."""

import asyncio
import subprocess

import aiohttp
import lists
from client import GREETING, INITIALIZED, request, result_of
from processes import MB, MCP_TRIM, PATIENCE, BenchError, Process, Upstream, free_port, new_folder
from report import Samples, number, ratio, table
from wrapping import StdioClient

ROUNDS = 10_000  # The first tenth fills the tables of lists and of sessions, as docs/limits.md gives them.
ROUNDS_BETWEEN_EDITS = 50
ROUNDS_BETWEEN_LARGE_CALLS = 10
PAUSE_SECONDS = 2
LARGE_TEXT = "x" * (2 * MB)
_TEXT = {"type": "string"}
# The upstream puts a new number in place of COUNT in each list.
TOOLS = [
    {**lists.ECHO, "description": "Returns its argument. This is list COUNT."},
    {
        "name": "name_it",
        "description": "Gives a file a name.",
        "inputSchema": {"properties": {"text": {**_TEXT, "pattern": r"^(COUNT)?[\w.-]{1,150}$"}}},
    },
    *lists.ordinary(10),
]


def _write_config(home, upstream, edit):
    choices = ["level: safe", "level: brief", "level: compact", "on_demand: true"][edit % 4]
    tools = f"tools: {{hide: [price_*, gone_{edit}], pin: [echo, name_it]}}"
    (home / "config.yaml").write_text(
        f"upstreams: {{soak: {{url: '{upstream.url}', guard: true, {choices}, {tools}}}}}"
    )


async def _round(ask, round_number):
    """`ask(method, params)` gives a result."""
    await ask("initialize", GREETING)
    if not any(tool["name"] == "echo" for tool in (await ask("tools/list", {}))["tools"]):
        raise BenchError("wrong reply to tools/list")
    large = "small" if round_number % ROUNDS_BETWEEN_LARGE_CALLS else LARGE_TEXT
    for name, text, passes in [("echo", large, True), ("name_it", "a.txt", True), ("name_it", "a/b", False)]:
        result = await ask("tools/call", {"name": name, "arguments": {"text": text}})
        if (result["content"][0]["text"] == text) != passes:
            raise BenchError(f"wrong reply to a call of {name}")


async def _soak(process, ask, home, upstream):
    """The memory in each tenth of the run: at its peak, and after a pause at its end."""
    peak, idle, tenth = [], [], ROUNDS // 10
    for start in range(0, ROUNDS, tenth):
        megabytes = []
        for round_number in range(start, start + tenth):
            if round_number % ROUNDS_BETWEEN_EDITS == 0:
                _write_config(home, upstream, round_number // ROUNDS_BETWEEN_EDITS)
            await _round(ask, round_number)
            megabytes.append(process.popen.memory_info().rss / MB)
        peak.append(max(megabytes))
        await asyncio.sleep(PAUSE_SECONDS)
        idle.append(process.popen.memory_info().rss / MB)
    return {"peak": peak, "idle": idle}


async def _through_serve(home, upstream):
    port, headers = free_port(), {"Content-Type": "application/json"}

    async def ask(method, params):
        if method == "initialize":  # A new session. Like Cline, the client never ends the old one.
            headers.pop("Mcp-Session-Id", None)
        sent = request(method, params)
        async with http.post("/mcp/soak", data=lists.encoded(sent), headers=headers) as reply:
            if session := reply.headers.get("Mcp-Session-Id"):
                headers["Mcp-Session-Id"] = session
            return result_of(sent, await reply.read())

    with Process([MCP_TRIM, "serve", "--port", port], home) as process:
        await process.listening(port)
        timeout = aiohttp.ClientTimeout(PATIENCE)
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", timeout=timeout) as http:
            return await _soak(process, ask, home, upstream)


async def _through_wrap(home, upstream):
    async def ask(method, params):
        sent = request(method, params)
        client.send(sent)
        line = client.line()
        while b"list_changed" in line[:100]:
            line = process.popen.stdout.readline()  # It may be buffered already, where `select` can't see it.
        if method == "initialize":
            client.send(INITIALIZED)
        return result_of(sent, line)

    command = [MCP_TRIM, "wrap", "--name", "soak", "--", *upstream.stdio_command]
    with Process(command, home, subprocess.PIPE) as process:
        client = StdioClient(process)
        return await _soak(process, ask, home, upstream)


async def soak(run):
    samples, rows = Samples(), []
    async with Upstream(TOOLS, run.scratch) as upstream:
        for name, through in [("serve", _through_serve), ("wrap", _through_wrap)]:
            home, states = new_folder(run.scratch), {"peak": [None] * 10, "idle": [None] * 10}
            _write_config(home, upstream, 0)
            with samples.trying(name):
                states = await through(home, upstream)
            for state, tenths in states.items():
                label, cells = f"`{name}`, {state}", [number(tenth) for tenth in tenths]
                rows.append(samples.row(name, label, lambda _, cells=cells: cells, len(cells)))
                growth = ratio(tenths[-1], tenths[0])
                run.targets.at_most(f"{label}: the soak's last tenth against its first", growth, 1.05)
    note = (
        f"Resident memory in MB over {ROUNDS:,} rounds. Each has a new session that is never ended, a new "
        "list with a new pattern for the guard, two calls that pass and one that is refused. Every "
        f"{ROUNDS_BETWEEN_LARGE_CALLS}th has a call of 2 MB each way, and every {ROUNDS_BETWEEN_EDITS}th "
        f"edits the config. Peak is the most after any round of a tenth, "
        f"and idle is {PAUSE_SECONDS} s after its last."
    )
    table("Soak", ["", *(f"{percent}%" for percent in range(10, 101, 10))], rows, note)
