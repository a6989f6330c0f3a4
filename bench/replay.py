"""Replays a real agent's tasks, and adds up the tokens that its model would read with each way of listing.

The folder of `--tasks` holds servers.json, {SERVER: [tools]}, and tasks.jsonl, with one task a line:
{"calls": [{"server", "tool", "arguments", "accepted"}]}.
"""

import json
import random
import subprocess
import sys
from functools import partial
from typing import NamedTuple

import lists
import toktok
from client import GREETING, INITIALIZED, request, result_of
from peers import COMPRESSOR
from processes import PROGRAMS, environment, new_folder
from report import table

from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.details import parts, whole_text
from mcp_trim.listing.tokens import TOKENIZER, tool_tokens
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.failures import Details
from mcp_trim.plan.conversation import Conversation, Extras
from mcp_trim.plan.planner import make_plan
from mcp_trim.plan.server import ANY_CLIENT, Server
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import split

SERVERS = 10
OTHER_TOKENS = 10_000  # In each request besides the lists and the calls. The tasks don't hold their context.


class Step(NamedTuple):
    """One call, and so one request to the model. The tasks don't hold the servers' own results."""

    tool: str
    arguments: dict
    reply: str = ""
    is_extra: bool = False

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

    def learn(self, name, arguments):
        """The extra steps that a model needs before this call, if it hasn't taken them for this tool yet."""
        return []

    def call(self, name, arguments, *, learnt, failed):
        return Step(name, arguments)


def trimmed(**choices):
    settings = UpstreamSettings(**choices)

    class Trimmed(Direct):
        def __init__(self, tools, used):
            self.listing = make_listing(lists.encoded(tools), settings)
            self.listed = jsonrpc.loads(self.listing.served)

        def learn(self, name, arguments):
            tool, ours = self.listing.definitions.get(name), self.listing.details_tool
            replies = parts(name, tool, ours).values() if tool and tool.needs_key_for(arguments) else ()
            return [Step(ours, {"names": [name]}, reply) for reply in replies]

        def call(self, name, arguments, *, learnt, failed):
            tool = self.listing.definitions.get(name)
            if learnt:
                return Step(name, arguments | {tool.key_parameter: tool.key})
            if failed and tool and tool.shortened:
                return Step(
                    name, arguments, Details(partial(whole_text, tool), self.listing.details_tool).after(0)
                )
            return Step(name, arguments)

    return Trimmed


class OnDemand(trimmed(on_demand=True)):
    def __init__(self, tools, used):
        super().__init__(tools, used)
        self.catalogue = Catalogue(self.listing.original, self.listing.settings)

    def learn(self, name, arguments):
        """One search, for the words of the tool's name. A model seldom guesses that well."""
        query = " ".join(split(name))
        return [Step("find_tools", {"query": query}, self.catalogue.find(query))]

    def call(self, name, arguments, *, learnt, failed):
        details = Details(partial(self.catalogue.details, name), self.catalogue.find_name)
        added = details.after(0) if failed and name in self.catalogue.tools else ""
        return Step("call_tool", {"name": name, "arguments": arguments}, added)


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

        def learn(self, name, arguments):
            return [self.schemas[name]]

        def call(self, name, arguments, *, learnt, failed):
            return Step("server_invoke_tool", {"tool_name": name, "tool_input": arguments})

    return Compressed


def _steps(calls, servers):
    used, learnt = set(), set()
    for call in calls:
        server, name, arguments = servers[call["server"]], call["tool"], call["arguments"]
        if server not in used:
            used.add(server)
            yield from (step._replace(is_extra=True) for step in server.first_use())
        if (server, name) not in learnt and (steps := server.learn(name, arguments)):
            learnt.add((server, name))
            yield from (step._replace(is_extra=True) for step in steps)
        yield server.call(name, arguments, learnt=(server, name) in learnt, failed=not call["accepted"])


def _tokens_read(steps, list_tokens):
    """Each request holds the lists, the other context and the steps so far. The last ends the task."""
    context = total = OTHER_TOKENS + list_tokens
    for step in steps:
        context += step.tokens
        total += context
    return total


def _estimate(steps, direct_tokens, list_tokens):
    """The net saving that the dashboard would show for this task, from what the ledger keeps of it."""
    replies = sum(toktok.batch_count([step.reply for step in steps], TOKENIZER))
    extras = Extras(sum(step.is_extra for step in steps), replies)
    conversation = Conversation(OTHER_TOKENS, len(steps) - extras.requests + 1)
    return conversation.net_saving(direct_tokens - list_tokens, extras, list_tokens)


def _planner(tool_lists):
    """Each server's step, as `plan` would choose it for these servers before any use."""
    config = Config(None, (b"", {}))
    known = {name: Server(str(name), (lists.encoded(tools),)) for name, tools in tool_lists.items()}

    def steps(names):
        chosen = {
            row.server: row.step for row in make_plan([known[n] for n in names], config, ANY_CLIENT).rows
        }
        return {name: f"`level: {chosen[known[name]]}`" for name in names}

    return steps


async def replay(run):
    if not (run.corpus and run.tasks):
        return
    tool_lists = json.loads((run.tasks / "servers.json").read_bytes()) | dict(enumerate(run.corpus))
    tasks = [json.loads(line)["calls"] for line in (run.tasks / "tasks.jsonl").read_bytes().splitlines()]
    own = [list(dict.fromkeys(call["server"] for call in calls)) for calls in tasks]
    connected = [
        names + random.Random(number).sample(range(len(run.corpus)), SERVERS - len(names))
        for number, names in enumerate(own)
    ]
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
    made = {
        way: {n: kind(tool_lists[n], tools) for n, tools in used.items()} for way, (kind, _) in ways.items()
    }
    sizes = {
        way: {n: sum(tool_tokens(s.listed)) for n, s in servers.items()} for way, servers in made.items()
    }

    def play(calls, chosen):
        """The task's requests, the tokens that they hold, and the estimate of its saving."""
        steps = list(_steps(calls, {name: made[way][name] for name, way in chosen.items()}))
        size = sum(sizes[way][name] for name, way in chosen.items())
        estimate = _estimate(steps, sum(sizes["direct"][name] for name in chosen), size)
        return len(steps) + 1, _tokens_read(steps, size), estimate

    choosers = [
        (way, rules, partial(lambda way, names: dict.fromkeys(names, way), way))
        for way, (_, rules) in ways.items()
    ]
    choosers.insert(3, ("`plan`'s choices", "yes", _planner(tool_lists)))
    rows, direct, direct_alone = [], None, None
    for way, keeps_rules, choose in choosers:
        (requests, read, _), (_, read_alone, estimates) = (
            zip(*(play(calls, choose(names)) for calls, names in zip(tasks, each, strict=True)), strict=True)
            for each in (connected, own)
        )
        direct, direct_alone = direct or read, direct_alone or read_alone
        shares = [
            1 - sum(read) / sum(direct),
            1 - sum(read_alone) / sum(direct_alone),
            sum(estimates) / sum(direct_alone),
        ]
        costlier = sum(new > old for new, old in zip(read_alone, direct_alone, strict=True))
        rows.append(
            [
                way,
                keeps_rules,
                f"{sum(requests):,}",
                f"{sum(read):,}",
                *(f"{s:.1%}" for s in shares),
                str(costlier),
            ]
        )
    header = ["listing", "per-tool rules", "requests", f"tokens read, {SERVERS} servers", "saved"]
    header += ["saved, with only its own servers", "the same, by the cost model", "tasks that then cost more"]
    note = f"{len(tasks)} tasks, each with {OTHER_TOKENS:,} tokens of other context."
    table("Replayed tasks", header, rows, note)
