"""What the manuals of 1614067 and 6cce934 showed still works.

In each commit's folder, configs.yaml has its example configs, and interface.json was recorded by running it.
"""

import json
import shlex
import sys
from pathlib import Path

import click
import pytest

import mcp_trim_rules
from harness import LIST, SDK_SERVER, compact, json_reply, list_reply, run_for_text, wait_for
from install.samples import output_of, report_of, run_here
from mcp_trim import cli
from mcp_trim.config.file import Config
from mcp_trim_rules.audit import CHECKS
from plan.catalogues import entry, tools

FOLDERS = [Path(__file__).with_name(commit) for commit in ("1614067", "6cce934")]
RELEASES = FIRST, SECOND = [json.loads((folder / "interface.json").read_bytes()) for folder in FOLDERS]
CONFIGS = [text for folder in FOLDERS for text in (folder / "configs.yaml").read_text("utf-8").split("---\n")]
# In an order that works. Those that wait for a person or change the system are in their commands' tests.
COMMANDS = """
audit --max-tokens 8000 --ignore repeats-name --save tools.json -- SERVER
audit tools.json
audit URL --header 'Authorization: Bearer ${KEY}'
audit images
audit images --describe
trim tools.json
trim --level brief tools.json
wrap --name git -- SERVER
stats
stats --upstream git --client cline --days 7
stats --client cline --since 2026-03-31 --until 2026-03-31
stats --upstream git --days 7 --format csv
install cline --dry-run
install cline
uninstall cline
plan cline
plan cline --apply
doctor cline
doctor
plan cline --undo
set level=brief
set db tools.hide+=drop_db
set db level=brief
set db --unset level
uninstall cline
"""


def released(key):
    return {name for release in RELEASES for name in release[key]}


def paths(value, path=""):
    """Of each leaf. The items of an array share their paths."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in paths(item, f"{path}/{key}")}
    if isinstance(value, list):
        return {found for item in value for found in paths(item, path)}
    return {path}


@pytest.mark.parametrize("number", range(len(CONFIGS)))
def test_a_config_means_what_it_meant(config_file, number):
    config_file.write_text(CONFIGS[number], encoding="utf-8")
    meant = [*FIRST["settings"], *SECOND["settings"]][number]
    assert json.loads(json.dumps(Config(config_file).given)) == meant


def test_every_name_is_still_there():
    for name, options in (*FIRST["options"].items(), *SECOND["options"].items()):
        command = cli.main.get_command(click.Context(cli.main), name)
        assert set(options) <= {option for parameter in command.params for option in parameter.opts}
    assert released("rules") <= {rule.name for rule in mcp_trim_rules.RULES}
    assert released("checks") <= set(CHECKS)
    assert released("python") <= set(mcp_trim_rules.__all__)


def test_the_python_example():
    listed = [{"name": "play", "inputSchema": {"properties": {"board": {"description": "board to process"}}}}]
    result = mcp_trim_rules.trim(listed, mcp_trim_rules.Options(level="safe"))
    assert result.tools == [{"name": "play", "inputSchema": {"properties": {"board": {}}}}]
    assert [(c.rule, c.path, c.saved) for c in result.changes] == [
        ("filler", "/inputSchema/properties/board/description", 32)
    ]
    assert result.changes[0].evidence == (("board", "the name"), ("to process", "a generator's phrase"))


def test_the_commands(server, config_file, tmp_path, nowhere):
    url = server([*SDK_SERVER, "streamable-http", "{port}"]).url + "/mcp"
    config_file.write_text(f"public_url: {nowhere}\nupstreams: {{images: {{url: '{url}'}}}}")
    db, settings = entry(tmp_path, "db", tools(3)), tmp_path / "cline.json"
    settings.write_bytes(before := compact({"mcpServers": {"db": db}}))
    places = {
        "URL": url,
        "SERVER": shlex.join([db["command"], *db["args"]]),
        "tools.json": shlex.quote(str(tmp_path / "tools.json")),
    }
    is_installed = False
    for line in COMMANDS.strip().splitlines():
        words = shlex.split(" ".join(places.get(word, word) for word in line.split()))
        runner = run_for_text if words[0] in ("wrap", "trim") else run_here
        status, shown = runner(*words, env={"KEY": "k", "CLINE_MCP_SETTINGS_PATH": str(settings)})
        assert status in ((0, 1) if line.startswith("audit") else (0,)), (line, shown)
        assert "Traceback" not in shown
        is_installed = line in ("install cline", "plan cline --apply") or (
            is_installed and words[0] != "uninstall"
        )
        assert (settings.read_bytes() != before) == is_installed


async def test_the_entries_that_were_written_by_hand(settings, serve, origin, tmp_path):
    git = entry(tmp_path, "git", tools(3))
    config = {"upstreams": {"docs": {"url": origin}, "time": {"command": [git["command"], *git["args"]]}}}
    proxy = serve(config=json.dumps(config))
    wrap = ["-m", "mcp_trim", "wrap", "--name", "git", "--", git["command"], *git["args"]]
    routed = {name: {"type": "streamableHttp", "url": f"{proxy.mcp}/{name}"} for name in ("docs", "time")}
    file = settings({"git": {"command": sys.executable, "args": wrap}, **routed}, proxy=proxy)
    shown = await file.run("doctor")
    assert (shown.count("through wrap"), shown.count("through the proxy")) == (1, 2)


async def test_what_programs_read_keeps_its_fields(mock, serve, http, tmp_path):
    async def handler(_request):
        return json_reply(list_reply())

    proxy = serve(await mock(handler))
    await (await http.post(proxy.mcp, json=LIST)).read()
    assert released("log") <= set(proxy.records("tools_list")[0])
    metrics = await (await http.get(f"{proxy.url}/metrics")).text()
    assert [name for name in released("metrics") if name not in metrics] == []
    [heading] = wait_for(lambda: output_of("stats", "--format", "csv").lstrip("\ufeff").splitlines()[:-1])
    assert all(heading.split(",")[: len(each["stats_csv"])] == each["stats_csv"] for each in RELEASES)
    assert released("stats_json") <= paths(report_of("stats"))
    (saved := tmp_path / "tools.json").write_bytes(list_reply())
    assert released("audit_json") <= paths(report_of("audit", saved, "--fail-on", "error"))


def test_the_reports_of_plan_and_doctor_keep_their_fields(settings, tmp_path):
    file = settings({"shop": entry(tmp_path, "shop", tools(30)), "off": {"command": "x", "disabled": True}})
    target = "cline", "--settings", file.path, "--proxy", file.proxy
    assert set(SECOND["plan_json"]) <= paths(report_of("plan", *target, "--apply"))
    assert set(SECOND["doctor_json"]) <= paths(report_of("doctor", *target))
    assert set(SECOND["undo_json"]) <= paths(report_of("plan", *target, "--undo"))
