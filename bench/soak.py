"""Whether memory stays flat under mixed traffic, through `serve` and `wrap`."""

import statistics
import subprocess

import aiohttp
import lists
from client import GREETING, INITIALIZED, request, result_of
from processes import MB, MCP_TRIM, PATIENCE, BenchError, Process, Upstream, free_port, new_folder
from report import Samples, number, ratio, table
from wrapping import StdioClient

ROUNDS = 3_000  # The first tenth fills the caches, which hold 256 lists.
ROUNDS_BETWEEN_EDITS = 50
ROUNDS_IN_A_SESSION = 5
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
    """`ask(method, params)` gives a result. Every fifth round makes a call of 2 MB each way."""
    if round_number % ROUNDS_IN_A_SESSION == 0:
        await ask("initialize", GREETING)
    if not any(tool["name"] == "echo" for tool in (await ask("tools/list", {}))["tools"]):
        raise BenchError("wrong reply to tools/list")
    large = "small" if round_number % 5 else LARGE_TEXT
    for name, text, passes in [("echo", large, True), ("name_it", "a.txt", True), ("name_it", "a/b", False)]:
        result = await ask("tools/call", {"name": name, "arguments": {"text": text}})
        if (result["content"][0]["text"] == text) != passes:
            raise BenchError(f"wrong reply to a call of {name}")


async def _soak(process, ask, home, upstream):
    """The median memory in each tenth of the run."""
    megabytes = []
    for round_number in range(ROUNDS):
        if round_number % ROUNDS_BETWEEN_EDITS == 0:
            _write_config(home, upstream, round_number // ROUNDS_BETWEEN_EDITS)
        await _round(ask, round_number)
        megabytes.append(process.popen.memory_info().rss / MB)
    tenth = ROUNDS // 10
    return [statistics.median(megabytes[end - tenth // 5 : end]) for end in range(tenth, ROUNDS + 1, tenth)]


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
            home, tenths = new_folder(run.scratch), [None] * 10
            _write_config(home, upstream, 0)
            with samples.trying(name):
                tenths = await through(home, upstream)
            rows.append(
                samples.row(name, f"`{name}`", lambda _, t=tenths: [number(t[n]) for n in (0, 1, 4, 9)], 4)
            )
            run.targets.at_most(
                f"`{name}`: memory at the soak's end, against its first tenth",
                ratio(tenths[9], tenths[0]),
                1.1,
            )
    note = (
        f"Resident memory in MB over {ROUNDS:,} rounds. Each has a new list with a new "
        "pattern for the guard, two calls that pass and one that is refused. Every fifth has a new session "
        f"and a call of 2 MB each way, and the config is edited every {ROUNDS_BETWEEN_EDITS} rounds."
    )
    table("Soak", ["", "after 10%", "20%", "50%", "100%"], rows, note)
