"""Every request gets its reply or an error, whatever the child prints and whatever is edited meanwhile.

Each seed makes one child, one client and its edits. STDIO_SEEDS sets how many seeds run.
"""

import asyncio
import json
import os
import random
import sys

import pytest

from harness import call, compact
from serve.stdio_callers import MISBEHAVING, Caller, greeting, parsed, stateless
from servers.misbehaving_server import BROKEN, HARMLESS, SILENT, SPOILING, move_for

SEEDS, AT_ONCE = int(os.environ.get("STDIO_SEEDS", "20")), 20
PATIENCE_SECONDS = 25
EDITS = ("env", "command", "removed", "renamed", "level")
# One of each on the same line reads like a log of the server's talk with some other service.
UNENDED = {"no line end", "half a line"}
WITHOUT_ITS_ID = {"null id", "parse error", "error, null id", "bare error", "wrong id", "id in a list"}


class Config:
    def __init__(self, path):
        self.path, self.upstreams = path, {}

    def save(self):
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps({"upstreams": self.upstreams}))
        draft.replace(self.path)


class Scenario:
    def __init__(self, seed, config):
        self.seed, self.config, self.name = seed, config, f"s{seed}"
        self.random = choose = random.Random(seed)
        # Where no move can spoil another's reply, each harmless one must get its result.
        self.is_tame = choose.random() < 0.6
        self.moves = choose.sample(sorted(HARMLESS | BROKEN), 6) + ["asks"] * choose.randrange(2)
        settings = {"connect_timeout": 1, "env": {"SLOW_SECONDS": "1.4"}}
        if not self.is_tame:
            self.moves += choose.sample(sorted(SPOILING | SILENT), 2)
        may_pass_for_a_log = UNENDED.intersection(self.moves) and WITHOUT_ITS_ID.intersection(self.moves)
        # Windows tells of a closed input only at the next write.
        may_close_unseen = "close stdin" in self.moves and sys.platform == "win32"
        if SILENT.keys() & self.moves or may_pass_for_a_log or may_close_unseen:
            settings["read_timeout"] = 1
        self.kind = choose.choice(["session", "session", "bare", "stateless"])
        self.accept = choose.choice(["application/json, text/event-stream"] * 3 + ["application/json"])
        self.edits = choose.sample(EDITS, choose.randrange(2))
        self.was_edited = False
        config.upstreams[self.name] = {"command": [*MISBEHAVING, str(seed), *self.moves], **settings}

    def edit(self):
        if not self.edits:
            return
        edit, self.was_edited, upstreams = self.edits.pop(), True, self.config.upstreams
        own = upstreams.pop(self.name)
        if edit == "env":
            own["env"]["TOKEN"] = "new"
        elif edit == "command":
            own["command"].insert(1, "-u")
        elif edit == "level":
            own["level"] = "compact"
        if edit != "removed":
            upstreams[self.name + ("-renamed" if edit == "renamed" else "")] = own
        self.config.save()

    async def messages(self, response):
        if response.content_type == "application/json":
            said = parsed(await response.read())
            for message in said if isinstance(said, list) else [said]:
                yield message
            return
        async for line in response.content:
            if line.startswith(b"data:"):
                yield parsed(line[5:])

    async def send(self, client, ids):
        """One POST. It answers the child's questions, with an edit in between if one is due."""
        form = stateless if self.kind == "stateless" else dict
        requests = [form(call("play", number, text=f"for {number}")) for number in ids]
        replies = []
        async with client.post(requests if ids[1:] else requests[0]) as response:
            async for message in self.messages(response):
                if "method" not in message:
                    replies.append(message)
                elif "id" in message:
                    self.edit()
                    await client.post({"jsonrpc": "2.0", "id": message["id"], "result": {}})
        assert sorted(reply["id"] for reply in replies) == ids, compact(replies)[:300]
        for reply in replies:
            move = move_for(self.seed, reply["id"], self.moves)
            if "result" in reply:
                assert reply["result"]["content"][0]["text"] == f"for {reply['id']}", move
            else:
                assert reply["error"]["message"].startswith("mcp-trim: "), move
                came_too_late = self.was_edited and response.status == 404
                assert came_too_late or not (self.is_tame and move in HARMLESS), (move, reply)

    async def run(self, http, url):
        client = Caller(http, f"{url}/{self.name}", Accept=self.accept)
        if self.kind == "session":
            await client.ask(greeting())
        ids = iter(range(1, 99))
        for _ in range(2):
            posts = [[next(ids) for _ in range(self.random.choice([1, 1, 1, 3]))] for _ in range(3)]
            editing = asyncio.get_running_loop().call_later(self.random.uniform(0.2, 2), self.edit)
            await asyncio.gather(*(self.send(client, each) for each in posts))
            editing.cancel()


@pytest.mark.parametrize("first_seed", range(0, SEEDS, AT_ONCE))
async def test_every_request_gets_its_reply_or_an_error(serve, http, config_file, first_seed):
    config = Config(config_file)
    scenarios = [Scenario(seed, config) for seed in range(first_seed, min(first_seed + AT_ONCE, SEEDS))]
    config.save()
    proxy = serve()
    runs = (asyncio.wait_for(each.run(http, proxy.mcp), PATIENCE_SECONDS) for each in scenarios)
    outcomes = zip(scenarios, await asyncio.gather(*runs, return_exceptions=True), strict=True)
    assert [(each.seed, each.kind, each.moves, fault) for each, fault in outcomes if fault] == []
    assert "Traceback" not in proxy.stderr
