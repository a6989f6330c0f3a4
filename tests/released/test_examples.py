"""What the manual of 1614067 showed still works. The files here were recorded from that commit.

Its ledger, logins and installs.json are opened in tests/ledger, tests/oauth and tests/install.
"""

import json
import shlex
from pathlib import Path

import click
import pytest

import mcp_trim_rules
from harness import LIST, SDK_SERVER, compact, json_reply, list_reply, run, wait_for
from mcp_trim import cli
from mcp_trim.config.file import Config
from mcp_trim_rules.audit import CHECKS

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "interface.json").read_bytes())
CONFIGS = (HERE / "configs.yaml").read_text(encoding="utf-8").split("---\n")
# In an order that works. Those that wait for a person or change the system are in their commands' tests.
COMMANDS = """
audit --max-tokens 8000 --ignore repeats-name --save tools.json -- SERVER
audit tools.json
audit URL --header 'Authorization: Bearer ${KEY}'
audit images
audit images --describe
trim tools.json
wrap --name git -- SERVER
stats
stats --upstream git --client cline --days 7
stats --format csv
install cline --dry-run
install cline
uninstall cline
"""


def paths(value, path=""):
    """Of each leaf. The items of an array share their paths."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in paths(item, f"{path}/{key}")}
    if isinstance(value, list):
        return {found for item in value for found in paths(item, path)}
    return {path}


@pytest.mark.parametrize(("text", "meaning"), list(zip(CONFIGS, RELEASED["settings"], strict=True)))
def test_a_config_means_what_it_meant(config_file, text, meaning):
    config_file.write_text(text, encoding="utf-8")
    assert json.loads(json.dumps(Config(config_file).given)) == meaning


def test_every_name_is_still_there():
    for name, options in RELEASED["options"].items():
        command = cli.main.get_command(click.Context(cli.main), name)
        assert set(options) <= {option for parameter in command.params for option in parameter.opts}
    assert set(RELEASED["rules"]) <= {rule.name for rule in mcp_trim_rules.RULES}
    assert set(RELEASED["checks"]) <= set(CHECKS)
    assert set(RELEASED["python"]) <= set(mcp_trim_rules.__all__)


def test_the_python_example():
    tools = [{"name": "play", "inputSchema": {"properties": {"board": {"description": "board to process"}}}}]
    result = mcp_trim_rules.trim(tools, mcp_trim_rules.Options(level="safe"))
    assert result.tools == [{"name": "play", "inputSchema": {"properties": {"board": {}}}}]
    assert [(c.rule, c.path, c.saved) for c in result.changes] == [
        ("filler", "/inputSchema/properties/board/description", 32)
    ]


def test_the_commands(server, config_file, tmp_path, monkeypatch):
    url = server([*SDK_SERVER, "streamable-http", "{port}"]).url + "/mcp"
    config_file.write_text(f"upstreams: {{images: {{url: '{url}'}}}}")
    settings = tmp_path / "cline.json"
    settings.write_bytes(before := compact({"mcpServers": {"git": {"command": SDK_SERVER[0]}}}))
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "APPDATA": str(tmp_path)}
    env = {**home, "XDG_CONFIG_HOME": str(tmp_path), "KEY": "k", "CLINE_MCP_SETTINGS_PATH": str(settings)}
    monkeypatch.chdir(tmp_path)
    for line in COMMANDS.strip().splitlines():
        words = line.replace("URL", url).replace("SERVER", shlex.join([*SDK_SERVER, "stdio"]))
        done = run(*shlex.split(words), env=env)
        assert done.returncode in ((0, 1) if line.startswith("audit") else (0,)), (line, done.stderr)
        assert b"Traceback" not in done.stderr
        assert (settings.read_bytes() == before) == (line != "install cline")


async def test_what_programs_read_keeps_its_fields(mock, serve, http):
    async def handler(_request):
        return json_reply(list_reply())

    proxy = serve(await mock(handler))
    await (await http.post(proxy.mcp, json=LIST)).read()
    assert set(RELEASED["log"]) <= set(proxy.records("tools_list")[0])
    metrics = await (await http.get(f"{proxy.url}/metrics")).text()
    assert [name for name in RELEASED["metrics"] if name not in metrics] == []
    wait_for(lambda: len(run("stats", "--format", "csv").stdout.splitlines()) > 1)
    columns = run("stats", "--format", "csv").stdout.decode("utf-8-sig").splitlines()[0].split(",")
    assert columns[: len(RELEASED["stats_csv"])] == RELEASED["stats_csv"]
    assert set(RELEASED["stats_json"]) <= paths(json.loads(run("stats", "--format", "json").stdout))
    report = json.loads(run("audit", "-", "--format", "json", stdin=list_reply()).stdout)
    assert set(RELEASED["audit_json"]) <= paths(report)
