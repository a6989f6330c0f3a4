"""What `wrap` adds to a stdio server."""

import asyncio
import select
import statistics
import subprocess
import time

import lists
from client import GREETING, INITIALIZED, check_list, request, result_of
from peers import OURS
from processes import MCP_TRIM, PATIENCE, BenchError, Process, Upstream, new_folder
from proxies import SETTLE_SECONDS
from report import Samples, table

STEPS = ("initialize", "list", "call")


def _send(process, message):
    process.popen.stdin.write(lists.encoded(message) + b"\n")
    process.popen.stdin.flush()


def _ask(process, method, params):
    """The milliseconds until the reply, and its result."""
    sent, start = request(method, params), time.perf_counter()
    _send(process, sent)
    answered, _, _ = select.select([process.popen.stdout], [], [], PATIENCE)
    line = process.popen.stdout.readline() if answered else b""
    return (time.perf_counter() - start) * 1000, result_of(sent, line)


async def _one_session(upstream, wrapped, home):
    command = [MCP_TRIM, "wrap", "--", *upstream.stdio_command] if wrapped else upstream.stdio_command
    with Process(command, home, stdout=subprocess.PIPE) as process:
        _ask(process, "initialize", GREETING)
        greeted = (time.perf_counter() - process.started) * 1000
        _send(process, INITIALIZED)
        listed, result = _ask(process, "tools/list", {})
        check_list(result["tools"], upstream.tools, OURS if wrapped else None)
        call = {"name": "echo", "arguments": {"text": "hello"}}
        times, results = zip(*(_ask(process, "tools/call", call) for _ in range(300)), strict=True)
        if any(result != {"content": [{"type": "text", "text": "hello"}]} for result in results):
            raise BenchError("wrong reply to tools/call")
        await asyncio.sleep(SETTLE_SECONDS * wrapped)
        return {
            "initialize": greeted,
            "list": listed,
            "call": statistics.median(times),
            "mb": process.megabytes(),
        }


async def _compare(run, tools):
    samples, upstream, name = Samples(), Upstream(tools, run.scratch), f"{len(tools):,} tools"
    for _ in range(run.rounds):
        with samples.trying(name):
            alone = await _one_session(upstream, False, new_folder(run.scratch))
            wrapped = await _one_session(upstream, True, new_folder(run.scratch))
            samples.add(name, mb=wrapped["mb"], **{step: wrapped[step] - alone[step] for step in STEPS})
    run.targets.at_most(
        f"`wrap` adds to `initialize`, with {name}", samples.median(name, "initialize"), 100, " ms"
    )
    run.targets.at_most(f"`wrap` memory, with {name}", samples.median(name, "mb"), 40, " MB")
    return samples.row(name, name, lambda who: [samples.cell(who, what) for what in (*STEPS, "mb")], 4)


async def wrap(run):
    rows = [await _compare(run, tools) for tools in (lists.small(), lists.gateway())]
    header = ["server", "added to `initialize`, ms", "to the first list, ms", "to a call, ms", "memory, MB"]
    note = (
        "Against the same server with no wrapper. Memory is the wrapper's own, after the list and the calls."
    )
    table("wrap", header, rows, note)
