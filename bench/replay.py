"""Replays a real agent's tasks, and adds up the tokens that its model would read with each way of listing.

The folder of `--tasks` holds servers.json, {SERVER: [tools]}, and tasks.jsonl, with one task a line:
{"calls": [{"server", "tool", "arguments"}]}.
"""

import json
import random
import statistics
import subprocess
import sys
from typing import NamedTuple

import lists
import toktok
from client import GREETING, INITIALIZED, request, result_of
from peers import COMPRESSOR
from processes import PROGRAMS, environment, new_folder
from report import table

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.details import parts
from mcp_trim.listing.tokens import TOKENIZER, tool_tokens
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import split

SERVERS = 10
OTHER_CONTEXT = 10_000


class Step(NamedTuple):
    """One call, and so one request to the model. The tasks don't hold the servers' own results."""

    tool: str
    arguments: dict
    reply: str = ""

    @property
    def tokens(self):
        text = jsonrpc.dumps([self.tool, self.arguments]).decode() + self.reply
        return toktok.batch_count([text], TOKENIZER)[0]


class Direct:
    """One server, as the model sees it."""

    def __init__(self, tools, used):
        self.listed = tools

    def first_use(self):
        return []

    def learn(self, name):
        """The extra steps before the first call of a tool."""
        return []

    def call(self, name, arguments):
        return Step(name, arguments)


def trimmed(**choices):
    settings = UpstreamSettings(**choices)

    class Trimmed(Direct):
        def __init__(self, tools, used):
            self.listing = make_listing(lists.encoded(tools), settings)
            self.listed = jsonrpc.loads(self.listing.served)
            self.keys = {name: each for name, each in self.listing.definitions.items() if each.needs_key}

        def learn(self, name):
            ours = self.listing.details_tool
            replies = parts(name, self.keys[name], ours).values() if name in self.keys else ()
            return [Step(ours, {"names": [name]}, reply) for reply in replies]

        def call(self, name, arguments):
            key = self.keys.get(name)
            return Step(name, arguments | ({key.key_parameter: key.key} if key else {}))

    return Trimmed


class OnDemand(trimmed(on_demand=True)):
    def __init__(self, tools, used):
        super().__init__(tools, used)
        self.catalogue = Catalogue(self.listing.original, self.listing.settings)

    def learn(self, name):
        """One search, for the words of the tool's name. A model seldom guesses that well."""
        query = " ".join(split(name))
        return [Step("find_tools", {"query": query}, self.catalogue.find(query))]

    def call(self, name, arguments):
        return Step("call_tool", {"name": name, "arguments": arguments})


def compressed(level, scratch):
    class Compressed(Direct):
        """Asks the real mcp-compressor for its list, and for the schema of each tool that a task uses."""

        def __init__(self, tools, used):
            home = new_folder(scratch)
            (home / "list.json").write_bytes(lists.encoded(tools))
            upstream = [sys.executable, PROGRAMS / "upstream.py", home / "list.json", "stdio"]
            command = [COMPRESSOR.folder / "bin/mcp-compressor", "--compression", level, "--", *upstream]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, env=environment(home), bufsize=-1, **pipes) as self.process:
                self.ask("initialize", GREETING)
                self.process.stdin.write(lists.encoded(INITIALIZED) + b"\n")
                self.listed = self.ask("tools/list", {})["tools"]
                self.schemas = {name: self.step("server_get_tool_schema", tool_name=name) for name in used}
                self.names = [self.step("server_list_tools")] if level == "max" else []

        def ask(self, method, params):
            sent = request(method, params)
            self.process.stdin.write(lists.encoded(sent) + b"\n")
            self.process.stdin.flush()
            return result_of(sent, self.process.stdout.readline())

        def step(self, tool, **arguments):
            [content] = self.ask("tools/call", {"name": tool, "arguments": arguments})["content"]
            return Step(tool, arguments, content["text"])

        def first_use(self):
            return self.names

        def learn(self, name):
            return [self.schemas[name]]

        def call(self, name, arguments):
            return Step("server_invoke_tool", {"tool_name": name, "tool_input": arguments})

    return Compressed


def _steps(calls, servers):
    seen = set()
    for call in calls:
        server, name = servers[call["server"]], call["tool"]
        if call["server"] not in seen:
            yield from server.first_use()
        if (call["server"], name) not in seen:
            yield from server.learn(name)
        seen |= {call["server"], (call["server"], name)}
        yield server.call(name, call["arguments"])


def _tokens_read(steps, list_tokens):
    """Each request holds the lists, the other context and the steps so far. The last ends the task."""
    context = total = OTHER_CONTEXT + list_tokens
    for step in steps:
        context += step.tokens
        total += context
    return total


async def replay(run):
    if not (run.corpus and run.tasks):
        return
    tool_lists = json.loads((run.tasks / "servers.json").read_bytes()) | dict(enumerate(run.corpus))
    tasks = [json.loads(line)["calls"] for line in (run.tasks / "tasks.jsonl").read_bytes().splitlines()]
    connected = []
    for number, calls in enumerate(tasks):
        own = list(dict.fromkeys(call["server"] for call in calls))
        connected.append(own + random.Random(number).sample(range(len(run.corpus)), SERVERS - len(own)))
    used = {server: set() for servers in connected for server in servers}
    for call in (call for calls in tasks for call in calls):
        used[call["server"]].add(call["tool"])

    ways = {
        "direct": (Direct, "yes"),
        "`level: safe`": (trimmed(), "yes"),
        "`level: brief`": (trimmed(level="brief"), "yes"),
        "`on_demand`": (OnDemand, "no"),
    }
    if COMPRESSOR in run.peers:
        COMPRESSOR.install()
        for level in "low", "medium", "high", "max":
            ways[f"{COMPRESSOR.version}, {level}"] = compressed(level, run.scratch), "no"
    rows, direct = [], None
    for way, (kind, keeps_rules) in ways.items():
        servers = {server: kind(tool_lists[server], names) for server, names in used.items()}
        sizes = {name: sum(tool_tokens(server.listed)) for name, server in servers.items()}
        listed = [sum(sizes[name] for name in names) for names in connected]
        steps = [list(_steps(calls, servers)) for calls in tasks]
        read = list(map(_tokens_read, steps, listed))
        direct = direct or read
        each = [1 - new / old for old, new in zip(direct, read, strict=True)]
        shares = 1 - sum(read) / sum(direct), statistics.median(each), min(each)
        counts = (
            f"{statistics.median(listed):,.0f}",
            f"{sum(map(len, steps)) + len(tasks):,}",
            f"{sum(read):,}",
        )
        rows.append([way, keeps_rules, *counts, *(f"{share:.1%}" for share in shares)])
    header = ["listing", "per-tool rules", "median lists", "requests", "tokens read"]
    note = f"{len(tasks)} tasks, each with {SERVERS} servers and {OTHER_CONTEXT:,} tokens of other context."
    table("Whole tasks", [*header, "saved", "median task", "worst task"], rows, note)
