"""How settings combine, and that they are plain values."""

import subprocess
import sys
from dataclasses import replace

import pytest

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden


def test_the_settings_import_nothing_heavy():
    code = "import sys, mcp_trim.config.file; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pydantic", "pydantic_core", "ruamel", "mcp_trim_rules"} & set(loaded.split())


def test_what_is_cached_is_no_part_of_the_value():
    used = UpstreamSettings()
    assert (used.serves_on_demand, used.options.level, used.list_choices.count("safe")) == (False, "safe", 1)
    assert used == UpstreamSettings()
    copy = replace(used, on_demand=True, level="compact")
    assert (copy.serves_on_demand, copy.options.level, copy.list_choices.count("safe")) == (
        True,
        "compact",
        0,
    )


def test_brief_gives_the_rules_level_safe():
    settings = Config(level="brief").upstream()
    assert (settings.level, settings.options.level) == ("brief", "safe")


def test_a_flag_beats_the_client_which_beats_the_upstream(config_file):
    config_file.write_text(
        "guard: true\nclients: {claude-code: {level: safe, on_demand: false}, cline: {level: safe}}\n"
        "upstreams: {a: {level: brief, on_demand: true, clients: {cline: {level: compact}}}}"
    )
    config = Config()
    usual, own = config.upstream("a"), config.upstream("a", "claude-code")
    assert (usual.level, usual.on_demand, usual.guard) == ("brief", True, True)
    assert (own.level, own.on_demand, own.guard) == ("safe", False, True)
    assert usual.for_client("Claude-Code") is own
    assert usual.for_client("@cline/core").level == "compact"
    assert usual.for_client("a stranger") is usual
    flagged = Config(level="compact").upstream("a", "claude-code")
    assert (flagged.level, flagged.on_demand) == ("compact", False)


def test_a_command_is_filled_in_from_the_environment(config_file, monkeypatch):
    monkeypatch.setenv("KEY", "two\nlines")
    config_file.write_text("upstreams: {a: {command: [run, ' ${KEY}', 8], env: {K: '${KEY}'}, cwd: sub}}")
    settings = Config().remote("a")
    assert (settings.command, settings.env) == (("run", " two\nlines", "8"), {"K": "two\nlines"})
    assert settings.cwd == str(config_file.parent / "sub")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("upstreams: {a: {command: x, url: 'http://h'}}", "both `url` and `command`"),
        ("upstreams: {a: {command: x, headers: {K: v}}}", "go with `url`"),
        ("upstreams: {a: {env: {K: v}}}", "go with `command`"),
        ("clients: {claude: {level: safe}}", "unknown client; use one of cline"),
    ],
)
def test_keys_that_contradict_or_name_nothing(config_file, text, expected):
    config_file.write_text(text)
    with pytest.raises(UserError, match=expected):
        Config()


def test_settings_stored_by_another_version_are_read_leniently():
    stored = {
        "level": "tiny",
        "new": 1,
        "rules": {"skip": ["gone", "titles"], "new": []},
        "tools": {"hide": ["a", {"new": 1}], "pin": {"new": 1}},
        "describe": {"a": "new", "b": {"description": "B", "parameters": {"c": 1}}},
        "on_demand": {"new": 1},
    }
    settings = UpstreamSettings.of(stored)
    assert (settings.level, settings.options.level, settings.options.skip) == ("tiny", "safe", ("titles",))
    assert (settings.tools.hide, settings.tools.pin, settings.on_demand) == (("a",), (), False)
    assert {name: written.description for name, written in settings.describe.items()} == {"b": "B"}


@pytest.mark.parametrize(
    "written", ["a, b", "a,b", "\n        -a\n        -b", "[“a”, ‘b’]", '["a, b", z]', "[a, '[b,z]']"]
)
def test_a_slip_in_a_list_of_tools_hides_what_was_meant(config_file, written):
    config_file.write_text(f"upstreams:\n  db:\n    tools:\n      hide: {written}", "utf-8")
    tools = Config().upstream("db").tools
    assert [name for name in "abc" if is_hidden(name, tools)] == ["a", "b"]


@pytest.mark.parametrize(
    ("written", "hidden"),
    [
        ("drop_db query", ["drop_db", "query"]),
        ("\n        drop_*\n        query", ["drop_db", "query"]),
        ("[\"'drop_*'\"]", ["drop_db"]),  # Windows's cmd leaves single quotes in an argument of `set`.
        ("[query all]", ["query all"]),
        ("[drop_db *]", ["drop_db"]),
    ],
)
def test_names_with_no_comma_or_with_quotes_hide_what_was_meant(config_file, written, hidden):
    config_file.write_text(f"upstreams:\n  db:\n    tools:\n      hide: {written}")
    tools = Config().upstream("db").tools
    assert [name for name in ("drop_db", "query", "query all") if is_hidden(name, tools)] == hidden


def test_what_is_to_be_kept_may_lack_its_brackets(config_file):
    config_file.write_text("rules:\n  keep: a/x, b")
    assert {"a/x", "b"} <= set(Config().upstream().options.keep)
