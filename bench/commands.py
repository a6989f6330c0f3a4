"""The time of each command, as a user waits for it, on a usual input and on one ten times the size."""

import json
import sys
import time

import lists
from client import through
from peers import OURS
from processes import MCP_TRIM, Process, Upstream, free_port, new_folder, run_once
from report import Samples, table

SCALES = (1, 10)
TOOLS, SESSIONS, SERVERS = 30, 300, 10  # The usual sizes.
FINDINGS = (0, 1)  # `audit` exits 1 when it finds something.


class Timings:
    def __init__(self, rounds):
        self.rounds = min(rounds, 3)
        self._samples = Samples()
        self._rows = {}

    def time(self, home, scale, given, commands, statuses=(0,)):
        """`commands` maps labels to arguments. They run in turn, so that one can undo another."""
        for _ in range(self.rounds):
            for label, arguments in commands.items():
                with self.trying(label, given):
                    seconds, _ = run_once([MCP_TRIM, *arguments], home, statuses)
                    self.add(label, given, scale, seconds)

    def trying(self, label, given):
        self._rows[label, given] = None
        return self._samples.trying((label, given))

    def add(self, label, given, scale, seconds):
        self._samples.add((label, given), **{f"x{scale}": seconds * 1000})

    def show(self):
        def cells(row):
            return [self._samples.cell(row, f"x{scale}") for scale in SCALES]

        rows = [[f"`{row[0]}`", *self._samples.row(row, row[1], cells, 2)] for row in self._rows]
        note = (
            f"The median of {self.rounds} runs, each in a new process. `autostart` changes the system and "
            "`login` waits for a person, so only their help is timed."
        )
        table("Commands", ["command", "usual input", "usual, ms", "ten times that, ms"], rows, note)


async def _list_commands(timings, scale, scratch):
    home, given = new_folder(scratch), f"{TOOLS} ordinary tools"
    gateway = Upstream(lists.gateway(lists.GATEWAY_TOOLS * scale), scratch)
    async with Upstream(lists.ordinary(TOOLS * scale), scratch) as ordinary:
        for name, file in {
            given: ordinary.file,
            f"{lists.GATEWAY_TOOLS:,} gateway tools": gateway.file,
        }.items():
            trims = {"trim": ["trim", file], "trim --level compact": ["trim", "--level", "compact", file]}
            timings.time(home, scale, name, trims)
            timings.time(home, scale, name, {"audit FILE": ["audit", file]}, FINDINGS)
        live = {
            "audit URL": ["audit", ordinary.url],
            "audit -- COMMAND": ["audit", "--", *ordinary.stdio_command],
        }
        timings.time(home, scale, given, live, FINDINGS)


async def _commands_beside_a_proxy(timings, scale, scratch):
    home = new_folder(scratch)
    settings = home / "settings.json"
    servers = {
        f"server{n}": {"command": sys.executable, "args": [f"s{n}.py"]} for n in range(SERVERS * scale)
    }
    settings.write_text(json.dumps({"mcpServers": servers}, indent=2))
    async with (
        Upstream(lists.small(), scratch) as upstream,
        through(OURS, upstream, scratch, home) as (_, client),
    ):
        for _ in range(SESSIONS * scale):
            await client.initialize()
            await client.list()
            await client.call()
        options = ["cline", "--settings", settings, "--proxy", client.url.removesuffix("/mcp")]
        both_ways = {name: [name, *options] for name in ("install", "uninstall")}
        timings.time(home, scale, f"{SERVERS} stdio servers", both_ways)
        reports = {"stats": ["stats"], "stats --format json": ["stats", "--format", "json"]}
        timings.time(home, scale, f"{SESSIONS} sessions", reports)


async def _demo(timings, scratch):
    port = free_port()
    with (
        timings.trying("demo", "none"),
        Process([MCP_TRIM, "demo", "--port", port], new_folder(scratch)) as demo,
    ):
        await demo.prints(b"Dashboard")
        timings.add("demo", "none", 1, time.perf_counter() - demo.started)


async def time_commands(run):
    timings, home = Timings(run.rounds), new_folder(run.scratch)
    (home / "config.yaml").write_text(f"upstreams:\n  remote:\n    url: http://127.0.0.1:{free_port()}/mcp\n")
    plain = ["--version", "--help", "rules", "logout remote", "login --help", "autostart --help"]
    timings.time(home, 1, "none", {line: line.split() for line in plain})
    for _ in range(timings.rounds):
        await _demo(timings, run.scratch)
    for scale in SCALES:
        await _list_commands(timings, scale, run.scratch)
        await _commands_beside_a_proxy(timings, scale, run.scratch)
    timings.show()
