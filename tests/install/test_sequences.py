"""Random sequences of commands and edits for two clients, with a kill before each write of each command.

It runs in this process, so only the network is stood in for. Routes are resolved by the real `Site`.
"""

import copy
import functools
import json
import os
import random
import tempfile

import pytest
from click.testing import CliRunner

from harness import compact
from install.samples import GIT, log_in, name_of, output_of, run_here
from mcp_trim import cli
from mcp_trim.base import files, logs
from mcp_trim.config import syntax
from mcp_trim.config.file import Config
from mcp_trim.install import route_check, servers, store
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.oauth import store as logins
from mcp_trim.protocol.paging import Fetched
from mcp_trim.protocol.proxy_status import ProxyStatus
from mcp_trim.serve.site import Site
from plan.catalogues import tools

CLIENTS = ("cline", "roo-code")
NAMES = ("db", "docs", "My Shop")
PROXY = "http://127.0.0.1:8787/mcp/"
STEPS = 14


class Killed(BaseException):
    pass


@pytest.fixture
def disk(monkeypatch):
    """After `disk.left` more writes nothing reaches the disk, not even the clean-up: the process is dead."""

    def guarded(real, *, counts):
        def call(*arguments, **options):
            disk.left -= counts(*arguments)
            if disk.left < 0 and not str(arguments).count(".lock"):
                raise Killed
            return real(*arguments, **options)

        return call

    def is_file_of_ours(path):
        return os.path.exists(path) and "-draft-" not in str(path) and ".lock" not in str(path)  # noqa: PTH110

    disk = type("Disk", (), {"left": float("inf")})
    monkeypatch.setattr(os, "replace", guarded(os.replace, counts=lambda *_: True))
    monkeypatch.setattr(os, "unlink", guarded(os.unlink, counts=is_file_of_ours))
    monkeypatch.setattr(tempfile, "mkstemp", guarded(tempfile.mkstemp, counts=lambda: False))
    monkeypatch.setattr(os, "fsync", lambda _descriptor: None)
    return disk


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    listed = compact(tools(30))

    async def transport(*_, **__):
        return "streamable-http"

    async def offers_oauth(*_):
        return False

    async def tools_of(*_):
        return Fetched(listed, [], pages=(listed,))

    async def status(proxy):
        proxy.answered = 200
        return ProxyStatus("", "", "", {}, dict.fromkeys(Config().routes, ""))

    monkeypatch.setattr(route_check.probe, "transport", transport)
    monkeypatch.setattr(route_check, "offers_oauth", offers_oauth)
    monkeypatch.setattr(servers, "tools_of", tools_of)
    monkeypatch.setattr(RunningProxy, "status", status)
    monkeypatch.setattr(logs, "configure", lambda: None)


@pytest.fixture(autouse=True)
def yaml_is_parsed_once(monkeypatch):
    """Each of the many commands reads the same few texts."""
    parsed = functools.cache(syntax.parsed)
    monkeypatch.setattr(syntax, "parsed", lambda *given: copy.deepcopy(parsed(*given)))
    monkeypatch.setattr(syntax, "nodes", functools.cache(syntax.nodes))


class World:
    def __init__(self, seed, folder, disk):
        self.random, self.folder, self.disk = random.Random(seed), folder, disk
        self.own = {client: {} for client in CLIENTS}  # The entries as they would be without mcp-trim.
        self.count = 0
        self.hidden = set()  # The entries, by `id`, that the user has hidden a tool from.
        self.had_login = set()  # Each client and entry's name that the user has signed in for.
        files.config_path().write_text("# mine\nupstreams:\n  other: {guard: true}\n")
        for client in CLIENTS:
            self.save(client, {})
            for _ in range(3):
                self.add(client)

    def path(self, client):
        return self.folder / f"{client}.json"

    def entries(self, client):
        return json.loads(self.path(client).read_text())["mcpServers"]

    def save(self, client, entries):
        self.path(client).write_text(json.dumps({"mcpServers": entries}))

    def edit(self, client, change):
        change(entries := self.entries(client))
        change(self.own[client])
        self.save(client, entries)

    # What the user does.

    def add(self, client):
        """It may replace one. Each is a new account, though several have one URL and the same headers."""
        self.count += 1
        url, name = f"https://shop.example/mcp?key=hush{self.random.randrange(2)}", self.random.choice(NAMES)
        entry = self.random.choice(
            [
                {"command": f"server{self.random.randrange(2)}", "autoApprove": ["get_invoice"]},
                {"url": url, "autoApprove": []},
                {"url": url, "headers": {"X-Key": str(self.count)}},
                {"url": url, "oauth": {"tokens": {"access_token": "the client's"}}},
            ]
        )
        if "oauth" in entry and (client, name) in self.had_login:
            return  # The same entry at the same place is the same account.
        self.edit(client, lambda entries: entries.update({name: {**entry, "id": self.count}}))

    def rename(self, client):
        """Only while it is installed can an entry be followed."""
        if installed := [name for name, entry in self.entries(client).items() if self.is_installed(entry)]:
            old, self.count = self.random.choice(installed), self.count + 1
            self.edit(client, lambda entries: entries.update({f"{old} {self.count}": entries.pop(old)}))

    def add_field(self, client):
        name = self.random.choice(list(self.own[client]))
        self.edit(client, lambda entries: entries[name].update(timeout=self.count))

    def edit_config(self, _client):
        files.config_path().write_text(files.config_path().read_text() + f"# note {self.count}\n")

    def log_in(self, client):
        entries = self.entries(client)
        for record in store.read(None).state.records:
            entry = entries.get(record.keys[-1], {})
            if (
                record.client == client
                and record.signs_in
                and entry.get("url") == record.url
                and "oauth" in entry
            ):
                log_in(record.name, "https://shop.example", token=f"of-{entry['id']}")
                self.had_login.add((client, record.keys[-1]))

    def hide(self, client):
        if installed := [entry for entry in self.entries(client).values() if self.is_installed(entry)]:
            entry = self.random.choice(installed)
            self.run_killed_at_each_write("set", name_of(entry), "tools.hide+=drop", finish=True)
            self.hidden.add(entry["id"])

    def command(self, client):
        words = self.random.choice(
            [
                *(2 * [["install"], ["plan", "--apply"], ["uninstall"]]),
                ["plan", "--apply", "--budget", "500"],
                ["plan", "--undo"],
                ["set", "level=safe"],
            ]
        )
        if words[0] != "set":
            words = [words[0], client, "--settings", str(self.path(client)), *words[1:]]
        self.run_killed_at_each_write(*words, finish=self.random.random() < 0.6)

    # Running commands.

    def run(self, *words, writes=float("inf")):
        """Returns whether it ran to its end."""
        config, self.disk.left = files.config_path().read_bytes(), writes
        try:
            result = CliRunner().invoke(cli.main, words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
        except Killed:
            result = None
        self.disk.left = float("inf")
        assert words[0] == "set" or files.config_path().read_bytes() == config
        self.check()
        return result is not None

    def snapshot(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def restore(self, snapshot):
        for path in self.snapshot().keys() - snapshot.keys():
            path.unlink()
        for path, content in snapshot.items():
            path.write_bytes(content)

    def outcome(self):
        """All that a command decides, less the IDs, which are random."""
        config = Config()
        return [
            (entry["id"], entry.get("autoApprove"), config.upstream(name_of(entry), client).list_choices)
            for client in CLIENTS
            for entry in self.entries(client).values()
            if self.is_installed(entry)
        ], sorted(record.place for record in config.state.records)

    def run_killed_at_each_write(self, *words, finish):
        start, stops, finished = self.snapshot(), [], []
        while not self.run(*words, writes=len(stops)):
            stops.append(self.snapshot())
            self.run(*words)
            finished.append(self.outcome())
            self.restore(start)
        assert finished == [self.outcome()] * len(stops), words
        if stops and not finish:
            self.restore(self.random.choice(stops))

    # What must hold.

    @staticmethod
    def is_installed(entry):
        return entry.get("url", "").startswith(PROXY) or "wrap" in entry.get("args", ())

    def check(self):
        config = Config()
        site, routes = Site(config, None), []
        for client in CLIENTS:
            for key, entry in self.entries(client).items():
                own = self.own[client][key]
                if not self.is_installed(entry):
                    assert entry == own
                    continue
                assert entry["id"] not in self.hidden or "drop" in config.upstream(name_of(entry)).tools.hide
                if "command" in own:
                    assert entry["args"][entry["args"].index("--") + 1 :] == [own["command"]]
                    continue
                routes.append(entry["url"])
                link = site.link(entry["url"].removeprefix(PROXY))
                assert (link.settings.url, entry.get("headers")) == (own["url"], own.get("headers"))
                login = logins.read(link.login_file)
                token = login and login.tokens.access
                assert token == (f"of-{own['id']}" if "oauth" in own else None)
        assert len(routes) == len(set(routes))


@pytest.mark.parametrize("seed", range(int(os.environ.get("MCP_TRIM_TEST_SEEDS", "6"))))
def test_any_sequence_with_a_kill_at_any_write(seed, tmp_path, disk):
    world = World(seed, tmp_path, disk)
    steps = [World.add, World.rename, World.add_field, World.edit_config, World.log_in, World.hide]
    for step in world.random.choices([*steps, World.command], [2, 1, 1, 1, 2, 1, 8], k=STEPS):
        step(world, world.random.choice(CLIENTS))
        world.check()

    world.run_killed_at_each_write("uninstall", "--all", finish=True)
    assert {client: world.entries(client) for client in CLIENTS} == world.own
    state = Config().state
    assert (state.records, state.plans, b"hush" in state.as_json()) == ([], {}, False)
    assert list(tmp_path.rglob(".*")) == []


@pytest.mark.parametrize("writes", range(4))
def test_uninstall_all_finds_the_drafts_of_a_first_install_that_was_killed(settings, tmp_path, disk, writes):
    file, disk.left = settings({"git": GIT}), writes
    with pytest.raises(Killed):
        run_here("install", "cline", "--settings", file.path, "--config", tmp_path / "home/other.yaml")
    disk.left = float("inf")
    assert list(tmp_path.rglob(".*"))
    output_of("uninstall", "--all")
    assert (list(tmp_path.rglob(".*")), file.servers) == ([], {"git": GIT})
