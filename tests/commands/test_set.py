"""`mcp-trim set`."""

import json
import re

import pytest
from click.testing import CliRunner

from harness import LIST, compact, run
from mcp_trim.cli import main
from mcp_trim.config.assignments import assignments_for, edit_for
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.listing.tokens import tool_tokens
from mcp_trim.protocol.jsonrpc import member
from plan.catalogues import entry, tools

TEXT = "# mine\nupstreams:\n  github:  # work\n    tools:\n      hide: [a, b]  # risky\n"


def set_(*arguments, status=0):
    result = CliRunner().invoke(main, ["set", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_it_creates_the_file_and_its_folder(tmp_path):
    path = tmp_path / "new" / "config.yaml"
    assert "reconnects" in set_("--config", str(path), "db", "tools.hide+=drop_db", "level=Brief")
    assert Config(path).given == {"upstreams": {"db": {"tools": {"hide": ["drop_db"]}, "level": "brief"}}}
    assert [file.name for file in path.parent.iterdir()] == ["config.yaml"]


def test_a_tilde_that_no_shell_filled_in_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    set_("--config", "~/mine.yaml", "db", "level=brief")
    assert Config(tmp_path / "mine.yaml").upstream("db").level == "brief"
    audit = CliRunner().invoke(main, ["audit", "-", "--config", "~/mine.yaml", "--name", "db"], input="[]")
    assert audit.exit_code == 0


def test_comments_stay_and_the_reverse_restores_the_bytes(config_file):
    config_file.write_text(TEXT)
    set_("github", "tools.hide+=c", "guard=yes")
    assert config_file.read_text() == TEXT.replace("[a, b]", "[a, b, c]") + "    guard: true\n"
    assert "nothing changed" in set_("github", "tools.hide+=c", "guard=true")
    set_("github", "tools.hide-=c", "--unset", "guard")
    assert config_file.read_text() == TEXT


@pytest.mark.parametrize(
    ("assignment", "keys", "value"),
    [
        ("tools.only=a, b", "tools only", ["a", "b"]),
        ("tools.only=[a, 'b,c']", "tools only", ["a", "b,c"]),
        ("tools.only=[ab]*", "tools only", ["[ab]*"]),
        ("tools.only=[[a]]", "tools only", ["[[a]]"]),
        ("tools.hide=[*_admin]", "tools hide", ["*_admin"]),
        ("tools.hide=['a', *_admin]", "tools hide", ["a", "*_admin"]),
        ("tools.pin+=*_admin", "tools pin", ["*_admin"]),
        ("rules.filler+={name}, as given", "rules filler", ["{name}, as given"]),
        ("describe.a.b.description=x: #1 = 2", "describe a.b description", "x: #1 = 2"),
        ("describe.t.parameters.a.description=null", "describe t parameters a.description", "null"),
        ("headers.X-Key=0123", "headers X-Key", "0123"),
        ("On-Demand=TRUE", "on_demand", True),
        ("read_timeout=2.5", "read_timeout", 2.5),
        ("clients.cline={level: safe}", "clients cline level", "safe"),
        ("command=uvx 'a b' -x", "command", ["uvx", "a b", "-x"]),
    ],
)
def test_a_value_is_read_as_its_setting_needs(config_file, assignment, keys, value):
    set_("db", assignment)
    assert member(Config().given, "upstreams", "db", *keys.split()) == value


def test_a_full_path_may_hold_a_name_with_dots_and_a_command_its_environment():
    set_("upstreams.my.db.level=compact", "upstreams.my.db.command=run", "upstreams.my.db.env.A.B=1")
    assert Config().given["upstreams"] == {
        "my.db": {"level": "compact", "command": ["run"], "env": {"A.B": "1"}}
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("gthub level=brief", "Did you mean github?"),
        ("GitHub level=brief", "Did you mean github?"),
        ("github levle=brief", "Did you mean level?"),
        ("github tools.hid+=a", "Did you mean tools.hide?"),
        ("github tool.hide+=a", "Did you mean tools.hide?"),
        ("github hide+=a", "Did you mean tools.hide?"),
        ("github --unset levle", "Did you mean level?"),
        ("upstreams.github.levle=brief", "Did you mean level?"),
        ("clients.cline.levle=safe", "Did you mean clients.cline.level?"),
        ("clients.clin.level=safe", "use one of cline"),
        ("tools.hide+=a", "Name it first"),
        ("github.level=brief", "`mcp-trim set github level=...`"),
        ("github tools=hush", "one of its settings: only, hide, pin"),
        ("github describe.get=hush", "one of its settings: description, parameters"),
        ("github port=1", "Leave out the server's name"),
        ("github level=hush", "'safe', 'compact' or 'brief'"),
        ("github level+=brief", "is no list"),
        ("github level=", "--unset level"),
        ("github tools.only=", "--unset tools.only"),
        ("github env={[a]:hush}", "env"),
        ("github url=hush", "must be an http:// or https:// URL"),
        ("github guard=true env.K=hush", "go with `command`"),
        ("github headers.K hush", "KEY=VALUE"),
        ("github", "KEY=VALUE"),
    ],
)
def test_a_slip_is_explained_and_nothing_is_written(config_file, arguments, expected):
    config_file.write_text(TEXT)
    output = set_(*arguments.split(), status=2)
    assert expected in output
    assert "hush" not in output.replace(str(config_file), "")
    assert config_file.read_text() == TEXT


def test_what_is_not_there_is_named(config_file):
    config_file.write_text(TEXT.replace("[a,", "[drop_db,"))
    output = set_("github", "tools.hide-=dropdb", "--unset", "level")
    assert ("Did you mean drop_db?" in output, "level is not set" in output) == (True, True)
    assert "No server is called gthub yet" in set_("upstreams.gthub.guard=true")
    assert "No server is called time yet" in set_("time", "guard=true")


@pytest.mark.parametrize("change", ["tools.only-=a", "tools.only=[]", "--unset=tools.only"])
def test_it_says_when_every_tool_comes_back(change):
    set_("db", "tools.only=a")
    assert "every tool that isn't hidden is listed" in set_("db", change)


def test_it_says_that_observe_mode_hides_nothing():
    assert "hides nothing" in set_("db", "mode=observe", "tools.hide+=a")


def test_the_words_of_a_command_may_repeat():
    set_("db", "command=run -e A", "command+=-e B")
    assert Config().upstream("db").command == ("run", "-e", "A", "-e", "B")


def test_it_mends_a_wrong_file(config_file):
    config_file.write_text(TEXT + "levle: safe\n")
    assert "did you mean level?" in set_("port=1", status=2)
    assert "valid again" in set_("--unset", "levle")
    assert config_file.read_text() == TEXT


@pytest.mark.parametrize(
    "edit", [("s", "env.TOKEN=new"), ("s", "command=other"), ("s", "cwd=/"), ("--unset", "upstreams.s")]
)
def test_it_says_that_another_server_needs_a_new_session(config_file, edit):
    config_file.write_text("upstreams:\n  s: {command: [server], env: {TOKEN: old}}\n")
    assert "No client needs to reconnect" in set_("s", "idle_seconds=5")
    assert "Then reconnect its clients" in set_(*edit)


def test_it_says_who_must_restart(config_file):
    assert "No client needs to reconnect" in set_("connect_timeout=5")
    assert "Restart `mcp-trim serve`" in set_("port=9000")
    before = config_file.read_text()
    assert "dry run" in set_("--dry-run", "level=brief")
    assert config_file.read_text() == before


def figures(output):
    return [int(n.replace(",", "")) for n in re.search(r"([\d,]+) -> ([\d,]+)", output).groups()]


def test_the_saving_that_it_states_is_the_one_that_follows(tmp_path):
    server = entry(tmp_path, "shop", tools(20))
    hello = {**LIST, "id": 0, "method": "initialize", "params": {"clientInfo": {"name": "Some agent"}}}

    def tokens():
        lines = compact(hello) + b"\n" + compact(LIST) + b"\n"
        replies = run("wrap", "--name", "shop", "--", server["command"], *server["args"], stdin=lines).stdout
        return sum(tool_tokens(json.loads(replies.splitlines()[-1])["result"]["tools"]))

    before = tokens()
    output = set_("shop", "level=brief", "tools.hide+=get_*,get_invoic")
    assert figures(output) == [before, tokens()]
    assert "get_invoic matches no tool of shop. Did you mean get_invoice?" in output


def test_an_upstream_that_no_client_has_used_is_asked(tmp_path, config_file):
    server = entry(tmp_path, "shop", tools(20))
    config_file.write_text(
        json.dumps({"upstreams": {"shop": {"command": [server["command"], *server["args"]]}}})
    )
    before, after = figures(set_("level=brief"))
    assert after < before / 2


@pytest.mark.parametrize("items", [["a", "b"], ["a,b"], ["[[]x]"], ["[x]"], [" a"], ["é=#"]])
def test_a_printed_command_means_its_edit(items):
    edit = Edit(("upstreams", "my db", "tools", "hide"), "add", items)
    assert edit_for(*assignments_for([edit])) == edit
