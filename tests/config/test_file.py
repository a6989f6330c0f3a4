import re
import sys
from dataclasses import replace

import pytest

from harness import LIST, ROOT, json_reply, list_reply, run, wait_for
from mcp_trim.base.errors import UserError
from mcp_trim.config import settings
from mcp_trim.config.file import Config
from mcp_trim.config.section import is_section

EXAMPLE = ROOT / "config.example.yaml"


def test_the_example_loads_and_shows_every_setting_and_default(monkeypatch):
    monkeypatch.setenv("IMAGES_KEY", "k")
    config = Config(EXAMPLE)
    assert config.remote("images").headers == {"Authorization": "Bearer k"}
    assert config.upstream("git").level == "compact"
    assert replace(config.settings, upstreams={}) == settings.Settings()
    keys = {key for kind in vars(settings).values() if is_section(kind) for key in kind.types()}
    assert keys - {"client_only"} <= set(re.findall(r"^ *(\w+):", EXAMPLE.read_text(), re.MULTILINE))


def test_flags_beat_the_upstream_which_beats_the_top_level(config_file):
    config_file.write_text(
        "mode: annotate\nlevel: compact\nrules: {keep: a}\n"
        "upstreams:\n  own: {level: safe, rules: {keep: [b]}}\n  bare:"
    )
    own, bare = Config().upstream("own"), Config().upstream("bare")
    assert (own.mode, own.level, own.options.keep) == ("annotate", "safe", ("a", "b"))
    assert (bare.level, bare.options.keep) == ("compact", ("a",))
    assert Config(level="compact", mode=None).upstream("own").options.level == "compact"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(config_file, encoding):
    config_file.write_bytes("\r\n# é\r\nmode: Observe  \r\n\r\nport: '9000'\r\nrules:\r\n".encode(encoding))
    assert (Config().upstream().mode, Config().settings.port) == ("observe", 9000)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("levle: safe", "line 1, column 1: levle: unknown key; did you mean level?"),
        ("url: http://hush", "url: this setting belongs at another level"),
        ("mode: hush", "mode: Input should be 'strip', 'annotate' or 'observe'"),
        ("rules: {skip: [nope]}", "rules.skip.0: there is no such rule"),
        ("upstreams: [hush]", "upstreams: must be a group of `key: value` lines"),
        ("upstreams: {a/b: {}}", "line 1, column 13: upstreams.*: a name may hold"),
        ("upstreams: {a: {url: 'hush:8000/mcp'}}", "upstreams.a.url: must be an http:// or https:// URL"),
        ("upstreams: {a: {url: 'http://h:hush/'}}", "upstreams.a.url: must be an http:// or https:// URL"),
        ("upstreams: {a: {url: 'http://h/${NOT_SET}'}}", "upstreams.a.url: the environment variable NOT_SET"),
        (
            'upstreams: {a: {url: "http://h", headers: {K: "hush\\nX: 1"}}}',
            "upstreams.a.headers.K: holds a line break",
        ),
        ("port: 1\n\tmode: hush", "line 2, column 1: not valid YAML"),
        ("host: hush\nhost: hush", 'line 2, column 1: not valid YAML: found duplicate key "host"'),
        ("upstreams: {a: {tools: {hide: [*_admin]}}}", "quote text that begins with *"),
        ("host: !hush", "line 1, column 7: not valid YAML"),
        ("host: *hush", "line 1, column 7: not valid YAML"),
        ("upstreams: {a: {oauth: {client_secret:hush}}}", "oauth.client_secret: put a space after the colon"),
        ("just hush", "top level: must be a group"),
    ],
)
def test_an_error_gives_the_file_the_key_and_the_reason_but_no_value(config_file, text, expected):
    config_file.write_text(text)
    with pytest.raises(UserError) as raised:
        Config().remote("a")
    assert raised.value.message.startswith(f"{config_file}: ")
    assert expected in raised.value.message
    assert "hush" not in raised.value.message.removeprefix(str(config_file))


@pytest.mark.parametrize("value", ["0123", "1.10", "12e3", "2022-11-28", "True"])
def test_a_header_is_sent_as_written(config_file, value):
    config_file.write_text(f"upstreams: {{12306: {{url: 'http://h', guard: true, headers: {{K: {value}}}}}}}")
    upstream = Config().remote("12306")
    assert (upstream.headers, upstream.guard) == ({"K": value}, True)


@pytest.mark.parametrize("url", [r"http://CORP\me:hush@localhost", "http://é..\u2488/hush"])
def test_a_url_that_only_the_http_library_refuses(url):
    result = run("serve", url)
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert b"hush" not in result.stderr


def test_serve_stops_on_a_wrong_config_with_no_traceback(config_file):
    config_file.write_text("upstreams: {a: {url: 'https://localhost', ca_file: absent.pem}}")
    result = run("serve")
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)
    assert b"absent.pem" in result.stderr


async def test_edits_apply_and_a_bad_one_leaves_the_old_config_running(mock, serve, http, config_file):
    async def handler(_request):
        return json_reply(list_reply())

    async def listed():
        return await (await http.post(f"{proxy.mcp}/a", json=LIST)).read()

    proxy, upstreams = serve(), f"upstreams: {{a: {{url: '{await mock(handler)}'}}}}"
    assert b"No upstream" in await listed()
    config_file.write_text(upstreams)
    assert await listed() == list_reply(filler=False)
    config_file.write_text(f"{upstreams}\nmode: obsrve")
    assert "mode" in wait_for(lambda: proxy.records("config_refused"))[0]["reason"]
    assert await listed() == list_reply(filler=False)
    config_file.write_text(f"{upstreams}\nmode: observe")
    assert await listed() == list_reply()
    assert len(proxy.records("config_refused")) == 1


def test_a_merge_at_the_top_of_a_wrong_config_stops_no_server(config_file):
    for text in ("level: brief", "<<: {level: brief}\nmode: ["):
        config_file.write_text(text)
        done = run("wrap", "--", sys.executable, "-c", "input()", stdin=b"{}\n")
    assert (done.returncode, b"not valid YAML" in done.stderr) == (0, True)
