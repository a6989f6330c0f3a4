"""What 1614067 and 6cce934 installed and planned. Each folder here holds what that commit really wrote."""

import asyncio
import hashlib
import json
import os
from pathlib import Path

import pytest
from aiohttp import web

from install.samples import HELLO, output_of
from mcp_trim.base import files
from mcp_trim.config.file import Config

MINE = "# mine\nport: 8787\nupstreams:\n  big:  # the shop\n    tools:\n      pin: [get_order]\n"
CLIENTS = ("cline", "windsurf", "claude-code")


@pytest.fixture
def released(tmp_path, nowhere):
    """`released(commit)` puts that commit's files in place, with the addresses of this test."""

    def restore(commit, proxy=nowhere, server="https://shop.example"):
        def moved(match):
            return json.dumps(str(tmp_path.resolve() / match))

        name = hashlib.sha256(os.fsencode(tmp_path / "config.yaml")).hexdigest()[:16]
        places = {"installs.json": "data/installs.json", "plan.json": f"data/configs/{name}.plan.json"}
        (tmp_path / "data/configs").mkdir(parents=True, exist_ok=True)
        for path in (Path(__file__).parent / commit).iterdir():
            text = path.read_text().replace("http://127.0.0.1:8787", proxy)
            text = text.replace("https://shop.example", server)
            for old in (*(f"{client}.json" for client in CLIENTS), "config.yaml", "data"):
                text = text.replace(f'"/home/me/{old}"', moved(old))
            (tmp_path / places.get(path.name, path.name)).write_bytes(text.encode())

    return restore


def in_force():
    config = Config()
    served = [config.upstream(name, client) for name in ("big", "docs", "wiki") for client in CLIENTS]
    return [(each.url, each.headers, each.oauth, each.list_choices) for each in served]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_1614067_is_known_and_undone(released, tmp_path, nowhere):
    released("1614067")
    file = tmp_path / "cline.json"
    assert "already routed" in output_of(
        "install", "cline", "--settings", file, "--proxy", nowhere, "--dry-run"
    )
    assert "routes removed: wiki, docs" in output_of("uninstall", "--all")
    assert file.read_text() == (tmp_path / "before.json").read_text()
    assert (Config().settings.upstreams, (tmp_path / "data/installs.json").exists()) == ({}, False)


def test_6cce934_moves_at_the_first_command_that_writes(released, tmp_path, config_file):
    released("6cce934")
    before, settings = contents(tmp_path), in_force()
    output_of("set", "guard=true", "--dry-run")
    output_of("set", "levle=safe", status=2)
    output_of("uninstall", "--all", "--dry-run")
    assert contents(tmp_path) == before

    assert "has moved" in output_of("set", "retention_days=7")
    assert (config_file.read_text(), in_force()) == (MINE + "retention_days: 7\n", settings)
    assert Config().state.plans["cline"].budget == 8000
    assert not [*tmp_path.rglob("installs.json"), *tmp_path.rglob("*.plan.json")]

    output_of("uninstall", "--all")
    for client in CLIENTS:
        assert (tmp_path / f"{client}.json").read_text() == (tmp_path / f"{client}.before.json").read_text()
    assert Config().given == Config().own


def test_the_users_edits_stay_theirs(released, config_file):
    released("6cce934")
    edits = {
        'wiki"\n    level: brief': 'wiki2"\n    level: compact',
        "  docs:\n": "  docs:  # ours\n    headers: {X-Key: '1'}\n",
        "claude-code:\n    level: safe": "claude-code:\n    level: compact",
        "get_invoice]": "get_invoice, get_refund]",
    }
    text = config_file.read_text()
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    config_file.write_text(text)
    settings = [each[:3] for each in in_force()]
    output_of("plan", "--undo")
    assert [each[:3] for each in in_force()] == settings
    assert Config().own == {
        "port": 8787,
        "upstreams": {
            "big": {"tools": {"pin": ["get_order", "get_refund"]}},
            "docs": {"headers": {"X-Key": "1"}},
            "wiki": {"url": "https://shop.example/wiki2", "level": "compact"},
        },
        "clients": {"claude-code": {"level": "compact"}},
    }
    assert "# ours" in config_file.read_text()


@pytest.mark.parametrize("writes", range(6))
def test_a_kill_at_any_write_loses_nothing(released, config_file, monkeypatch, writes):
    released("6cce934")
    settings, left = in_force(), iter(range(writes))

    def dying(real):
        def call(path, *rest, **options):
            if ".lock" not in str(path) and next(left, None) is None:
                raise SystemExit(9)
            return real(path, *rest, **options)

        return call

    with monkeypatch.context() as patched:
        for name in ("replace", "unlink"):
            patched.setattr(os, name, dying(getattr(os, name)))
        output_of("set", "port=8787", status=9)
    assert in_force() == settings
    output_of("set", "port=8787")
    state = Config().state
    assert (config_file.read_text(), in_force()) == (MINE, settings)
    assert (len(state.records), len(state.plans["cline"].edits)) == (5, 4)


def test_a_broken_config_does_not_keep_a_client_from_its_servers(released, tmp_path, config_file):
    released("6cce934")
    config_file.write_text((text := config_file.read_text()) + "level: [\n")
    assert "not valid YAML" in output_of("uninstall", "--all", status=2)
    assert (tmp_path / "cline.json").read_text() == (tmp_path / "cline.before.json").read_text()
    config_file.write_text(text)
    output_of("uninstall", "--all")
    assert (config_file.read_text(), Config().state.plans) == (MINE, {})


async def test_an_older_proxy_keeps_its_upstreams_until_it_is_restarted(released, mock, config_file):
    status = {"version": "0.1.0", "config_path": "", "config_problem": "", "upstreams": {}}

    async def answer(_request):
        return web.json_response(status)

    released("6cce934", await mock(answer))
    assert "so restart it" in await asyncio.to_thread(output_of, "set", "port=8787")
    assert Config().own["upstreams"]["wiki"] == {"url": "https://shop.example/wiki"}
    status["routes"] = {}
    await asyncio.to_thread(output_of, "set", "port=8787")
    assert config_file.read_text() == MINE


async def test_entries_that_shared_a_route_get_their_own(released, serve, origin, http, tmp_path):
    proxy = serve()
    released("6cce934", proxy.url, origin)

    async def urls():
        cline, windsurf = (
            json.loads((tmp_path / f"{c}.json").read_text())["mcpServers"] for c in CLIENTS[:2]
        )
        found = [cline["docs"]["url"], cline["wiki"]["url"], windsurf["docs"]["serverUrl"]]
        replies = [await (await http.post(url, json=HELLO)).json() for url in found]
        assert [reply["result"]["serverInfo"]["name"] for reply in replies] == ["/docs", "/wiki", "/docs"]
        return found

    before = await urls()
    await asyncio.to_thread(
        output_of, "install", "cline", "--settings", tmp_path / "cline.json", "--proxy", proxy.url
    )
    assert [old == new for old, new in zip(before, await urls(), strict=True)] == [False, True, True]
    assert files.config_path().read_text() == MINE
