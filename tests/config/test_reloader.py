"""Following edits, and what `wrap` starts on when the file is wrong or half saved."""

import json
import os
import subprocess
import sys
import threading

import pytest

from harness import LIST, compact, run
from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config import fallback, last_valid, syntax
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import Reloader, config_for_wrap
from mcp_trim.serve.site import Site

VALID = "level: compact\nupstreams:\n  db:\n    tools:\n      hide: [drop_db]\n  git:\n    guard: true\n"
SERVER = """import json, sys
for line in sys.stdin:
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("query", "drop_db")]
    print(json.dumps({"id": json.loads(line)["id"], "result": {"tools": tools}}), flush=True)
"""


def listed(name):
    result = run("wrap", "--name", name, "--", sys.executable, "-c", SERVER, stdin=compact(LIST) + b"\n")
    return [tool["name"] for tool in json.loads(result.stdout)["result"]["tools"]], result.stderr.decode()


def starts(name):
    try:
        return config_for_wrap(name)[0].upstream(name)
    except UserError:
        return None


@pytest.fixture(autouse=True)
def check_in_this_process(monkeypatch):
    """The tests that start `wrap` itself cover the child."""
    monkeypatch.setattr(last_valid, "_check_in_child", fallback.check)


@pytest.fixture
def saved_long_ago(monkeypatch):
    """For a test with no save in progress to wait for."""
    monkeypatch.setattr("mcp_trim.config.reloader._SAVE_SECONDS", 0)


@pytest.fixture
def valid(config_file):
    config_file.write_text(VALID)
    config_for_wrap("db")


def test_only_the_upstream_that_changed_gets_new_settings(valid, config_file):
    applied = []
    reloader = Reloader(Config(), applied.append)
    db, git = reloader.current().upstream("db"), reloader.current().upstream("git")
    assert (db.hides_tools, applied) == (True, [])
    config_file.write_text("# a comment\n" + VALID.replace("true", "false"))
    assert reloader.current().upstream("db") is db
    assert reloader.current().upstream("git") != git
    assert len(applied) == 1


@pytest.mark.parametrize("content", [b"", b"\n", b"\xef\xbb\xbf", b"\xff\xfe", None])
def test_a_file_that_an_editor_has_just_emptied_changes_nothing(valid, config_file, content):
    reloader = Reloader(Config())
    config_file.unlink() if content is None else config_file.write_bytes(content)
    assert reloader.current().upstream("db").tools.hide == ("drop_db",)
    if content is not None:
        assert starts("db").tools.hide == ("drop_db",)


def test_a_file_that_was_emptied_long_ago_or_deleted_means_the_defaults(valid, config_file):
    config_file.write_bytes(b"")
    os.utime(config_file, (0, 0))
    assert starts("db").tools.hide == ()
    config_file.unlink()
    assert starts("db").tools.hide == ()


def test_saving_again_and_again_never_unhides_a_tool(valid, config_file):
    reloader, done = Reloader(Config()), threading.Event()

    def save():
        for _ in range(3000):
            config_file.write_text(VALID)
        done.set()

    threading.Thread(target=save).start()
    while not done.is_set():
        assert reloader.current().upstream("db").tools.hide == ("drop_db",)
        assert starts("db").tools.hide == ("drop_db",)


@pytest.mark.parametrize(
    ("old", "new", "refusing"),
    [
        ("hide:", "hid:", {"db"}),
        ("[drop_db]", "[drop_db, *_admin]", {"db"}),
        ("[drop_db]", "[drop_db", {"db"}),
        ("      hide", "\thide", {"db"}),
        ("guard: true", "guard: maybe", set()),
        ("guard: true", "guard:true", set()),
        ("    guard: true", "\tguard: true", set()),
        ("guard: true", "tools: {pins: [log]}", set()),
        ("guard: true", "tools:\n      pin: [log", set()),
        ("guard: true", "tools:\n      pin: [log\n      ban: [push]", {"git"}),
        ("guard: true", "guard:true\n    ban: push", {"git"}),
        ("guard: true", "hide:push", {"git"}),
        ("    tools:", "    level: breif\n    tools:", set()),
        ("    tools:", "    clients: {cline: {levle: safe}}\n    tools:", set()),
        ("    tools:", "    rules: {hide: [query]}\n    tools:", {"db"}),
        ("guard: true", "blocked: [push]", {"git"}),
        ("guard: true", "guard: true\t# a tab\t\n\t# is no mistake here", set()),
        ("guard: true", "guard: true\n  tools:\n    hide: [push]", {"git"}),
        ("guard: true", "guard: true\ntools:\n  hide: [push]", {"db", "git", "other"}),
        ("level:", "levle:", set()),
        ("level: compact", "level: [", set()),
        ("upstreams:", "upstream:", set()),
        ("upstreams:", "other:\n  tools: {hide: [a]}\nupstreams:", {"other"}),
    ],
)
@pytest.mark.usefixtures("saved_long_ago")
def test_one_mistake_stops_only_the_server_that_it_concerns(valid, config_file, old, new, refusing):
    before = {name: Config().upstream(name) for name in ("db", "git", "other")}
    config_file.write_text(VALID.replace(old, new))
    assert {name: starts(name) for name in before} == before | dict.fromkeys(refusing)


def test_what_a_refused_file_hides_is_hidden_too(valid, config_file):
    config_file.write_text(VALID.replace("[drop_db]", "[query]").replace("guard:", "gaurd:"))
    assert starts("db").tools.hide == ("drop_db", "query")


@pytest.mark.parametrize(
    "added",
    [
        "upstreams:\n  db:\n    tools: {hide: [query]}",
        "upstream:\n  db:\n    tools: {hide: query}",
        "clients:\n  cline: {level: safe}\n  db:\n    tools:\n      hide:\n      - query",
        "db:\n  tools: {hide: [query]}\nlevel: [",
        "    db:\n      tools: {hide: [query]}",
    ],
)
@pytest.mark.usefixtures("saved_long_ago")
def test_what_is_hidden_in_the_wrong_place_is_hidden_too(valid, config_file, added):
    config_file.write_text(VALID + added)
    assert (starts("db").tools.hide, starts("other").tools.hide) == (("drop_db", "query"), ())


@pytest.mark.parametrize("mistake", ["levle: safe", "level: [", "level: 'safe"])
@pytest.mark.parametrize(
    ("before", "edited", "only"),
    [
        ("[a, b]", "[a, b, c]", ("a", "b")),
        ("[a, b]", "[b, c]", ("b",)),
        ("[a, b]", "c", None),
        ("[get_*]", "[get_issue]", ("get_issue",)),
        ("[get_*]", "[get_i*, put]", ("get_i*",)),
        ("[get_issue]", "[get_*]", ("get_issue",)),
        ("[get_?]", "[get_*]", ("get_?",)),
    ],
)
@pytest.mark.usefixtures("saved_long_ago")
def test_a_refused_file_lists_only_what_both_allow(config_file, mistake, before, edited, only):
    text = "upstreams:\n  db:\n    tools:\n      only: {}\n"
    config_file.write_text(text.format(before))
    Reloader(Config())
    config_file.write_text(f"{mistake}\n{text.format(edited)}")
    assert (settings := starts("db")) is only or settings.tools.only == only


@pytest.mark.parametrize(
    "edited",
    [
        VALID + "clients: {cline: {tools: {hide: [query]}}}\nlevle: safe",
        VALID + "clients: {clnie: {tools: {hide: [query]}}}",
        VALID + "rules: {keep: &risky [query]}\nclients: {cline: {tools: {hide: *risky}}}\nlevle: safe",
        VALID.replace("    tools:", "    clients: {cline: {tools: {hide: query}}}\n    tools:") + "level: [",
    ],
)
@pytest.mark.usefixtures("saved_long_ago")
def test_what_a_refused_file_hides_from_one_client_is_hidden_from_it(valid, config_file, edited):
    config_file.write_text(edited)
    assert set(starts("db").for_client("cline").tools.hide) == {"drop_db", "query"}
    assert starts("db").for_client("opencode").tools.hide == ("drop_db",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
@pytest.mark.usefixtures("saved_long_ago")
def test_a_misspelt_hide_stops_its_server_even_if_the_file_cannot_be_parsed(valid, config_file, encoding):
    config_file.write_text(VALID.replace("hide: [drop_db]", "hid: [query]") + "level: [", encoding)
    assert (starts("db"), starts("git").guard) == (None, True)


@pytest.mark.parametrize("slip", ["tools: {hide: [a, *_admin]}", "hide: [a]", "tols: {hide: [a]}"])
def test_a_mistake_in_what_one_client_is_not_to_get_stops_every_server(valid, config_file, slip):
    config_file.write_text(f"{VALID}clients:\n  cline:\n    {slip}\n")
    assert (starts("db"), starts("other")) == (None, None)
    config_file.write_text(f"{VALID}clients:\n  cline:\n    levle: safe\n")
    assert starts("db").tools.hide == ("drop_db",)


HIDE = "tools: {hide: [query]}\n"


@pytest.mark.parametrize(
    ("edited", "git_starts"),
    [
        (HIDE + VALID, False),
        (VALID + HIDE, False),
        (f"{VALID}defaults:\n  {HIDE}", False),
        (f"{VALID}client:\n  cline:\n    {HIDE}", True),
        (f"{VALID}client:\n  {HIDE}", False),
        ("levle: safe\n" + VALID.replace("[drop_db]", "[\n      drop_db,\n     query\n      ]"), True),
        (f"{VALID}cline:\n  {HIDE}", True),
        (VALID + "clients:\n  cline:\n    disabledTools: [query]\n", False),
        (f"upstreams:\n  db\n    {HIDE}", True),
        (f"upstreams:\n  git:\n    guard: true\n  db\n    {HIDE}", True),
        (f"upstreams:\n  git:\n    guard: true\n\tdb:\n    {HIDE}", True),
        (f"upstreams:\n  db:\n\xa0\xa0\xa0\xa0{HIDE}", True),
        (f"upstreams:\n  - name: db\n    {HIDE}", True),
        (VALID + "upstreams.db.tools.hide: [query]\n", True),
        (VALID + "  db.tools.hide: [query]\n", True),
        (f"upstreams:\n  a: &base\n    {HIDE}  db:\n    <<: *base\n  b:\n    level: [\n", True),
        ('{"upstreams":{"git":{"guard":true,,},"db":{"tools":{"hide":["query"]}}}}', True),
        ("level: [\n" + VALID.replace("    tools:", "    disabledTools: [query]\n    tools:"), True),
        ("level: [\n" + VALID.replace("hide: [drop_db]", "hide query"), True),
    ],
)
@pytest.mark.usefixtures("saved_long_ago")
def test_no_slip_lists_a_tool_that_the_file_means_to_hide(valid, config_file, edited, git_starts):
    config_file.write_text(edited, "utf-8")
    assert (db := starts("db")) is None or "query" in db.for_client("cline").tools.hide
    assert bool(starts("git")) == git_starts


RICH = """upstreams:
  devtools: &base
    command: [git, --exclude, only, "${HOME}/tools"]  # hide: [a]
    env: {DISABLED_TOOLS: a, READ_ONLY: "1", VCS: git}
    tools:
      only: [a, "b", c]
      pin: [hide_it]
      hide:
      - get_[ab]
      - ns:tool
  db:
    <<: *base
    describe:
      hide_row:
        description: |
          Only hide rows, never tools: it's [slow].
        parameters: {only: Which rows}
    tools: {only: [d,
      e]}
    clients: {cline: {tools: {hide: e}}}
  git: {guard: true}
  cline: {guard: true}
allowed_hosts: [tools.example]
clients:
  cline:
    tools: {hide: [f]}
"""


@pytest.mark.parametrize("mistake", ["levle: safe\n", "level: [\n", "level: 'safe\n"])
@pytest.mark.parametrize("text", [RICH, *(json.dumps(syntax.parsed(RICH, ""), indent=n) for n in (None, 2))])
@pytest.mark.usefixtures("saved_long_ago")
def test_a_typo_beside_unchanged_lists_changes_no_server(config_file, mistake, text):
    config_file.write_text(text)
    before = {name: starts(name) for name in ("devtools", "db", "git", "cline", "new")}
    config_file.write_text(mistake + text)
    assert all(before.values())
    assert {name: starts(name) for name in before} == before


def test_a_tool_can_be_hidden_while_our_own_file_is_damaged(valid, config_file):
    reloader = Reloader(Config())
    files.state_path(config_file).write_text("{")
    config_file.write_text(VALID.replace("drop_db", "query"))
    assert (reloader.current().upstream("db").tools.hide, "damaged" in reloader.problem) == (("query",), True)
    files.state_path(config_file).unlink()
    reloader.current()
    assert reloader.problem == ""


def test_with_no_copy_the_valid_part_of_the_file_is_used(config_file):
    config_file.write_text("prot: 1\n" + VALID.replace("guard:", "gaurd:"))
    assert (starts("db").tools.hide, starts("git").level) == (("drop_db",), "compact")
    config_file.write_text(VALID.replace("    tools", "  tools"))
    assert starts("db") is None


def test_a_first_config_that_is_unreadable_stops_only_the_servers_that_it_names(config_file):
    config_for_wrap("db")
    config_file.write_text("level: [\n" + VALID)
    assert (starts("db"), starts("other").level) == (None, "safe")


def test_wrap_says_that_it_runs_on_the_last_valid_config(config_file):
    config_file.write_text(VALID)
    assert listed("db")[0] == ["query"]
    config_file.write_text(VALID.replace("guard:", "gaurd:"))
    tools, log = listed("db")
    assert (tools, log.count("config_refused"), "did you mean guard?" in log) == (["query"], 1, True)


@pytest.mark.parametrize(("flag", "key"), [("my server", "my server"), ("@scope/db", "scope-db")])
def test_any_name_that_wrap_takes_can_have_settings(config_file, flag, key):
    config_file.write_text(VALID.replace("  db:", f"  {key}:"))
    assert listed(flag)[0] == ["query"]


def test_the_copy_is_private_holds_no_secret_and_belongs_to_one_path(config_file, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "hush")
    config_file.write_text(VALID + "  far: {url: 'http://h/hush', headers: {K: hush}, ca_file: '${KEY}'}\n")
    Reloader(Config())
    copy = last_valid.copy_path(config_file)
    assert (b"drop_db" in copy.read_bytes(), b"hush" in copy.read_bytes()) == (True, False)
    assert os.name == "nt" or copy.stat().st_mode & 0o077 == 0
    assert last_valid.recall(tmp_path / "other.yaml") is None


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"fingerprint": 1, "given": 2}'])
@pytest.mark.usefixtures("saved_long_ago")
def test_a_damaged_copy_is_made_again(valid, config_file, damage):
    last_valid.copy_path(config_file).write_bytes(damage)
    assert starts("db").tools.hide == ("drop_db",)
    assert last_valid.recall(config_file)


@pytest.mark.parametrize("text", [None, VALID])
def test_wrap_loads_no_parser_or_validator_even_at_its_first_start(config_file, text):
    if text:
        config_file.write_text(text)
    code = (
        "import sys; from mcp_trim.config.reloader import config_for_wrap, log; log.info('started')\n"
        "print(config_for_wrap('db', mode='observe')[0].upstream('db').level, *sys.modules)"
    )
    for _start in range(2):
        level, *loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
        assert level == ("compact" if text else "safe")
        assert not {"pydantic", "pydantic_core", "ruamel"} & set(loaded)
    assert not {"structlog", "click", "logging", "difflib", "filelock"} & set(loaded)


def test_an_unchanged_file_is_not_checked_again(valid, monkeypatch):
    monkeypatch.delattr(last_valid, "_check_in_child")
    assert starts("db").tools.hide == ("drop_db",)


def test_settings_that_match_no_server(config_file):
    config_file.write_text(VALID + "  far: {url: 'http://h'}\n  bare:\n")
    assert Config().unmatched(["DB", "time"]) == [("db", "DB"), ("git", "")]


async def test_a_comment_rebuilds_no_upstream(config_file, http):
    text = "upstreams:\n  a: {url: 'http://127.0.0.1:1/a'}\n  b: {url: 'http://127.0.0.1:1/b'}\n"
    config_file.write_text(text)
    site = Site(Config(), http)
    before = dict(site.upstreams())
    assert not any(upstream.settings.hides_tools for upstream in before.values())  # As a request would ask.
    config_file.write_text("# a comment\n" + text.replace("/b'", "/b', guard: true"))
    assert [site.upstreams()[name] is before[name] for name in "ab"] == [True, False]
