"""An error gives the line and the cause, and never a secret."""

import sys

import pytest

from config.editing import editing
from harness import LIST, json_reply, list_reply, wait_for
from mcp_trim.base.errors import UserError
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.net.child import Child
from mcp_trim.net.remote import tls_context

OWN = "upstreams:\n  a:\n    url: http://h\n    "


def problem(config_file, text):
    config_file.write_text(text, encoding="utf-8")
    with pytest.raises(UserError) as raised:
        Config().remote("a")
    return raised.value.message.replace(str(config_file), "")


@pytest.mark.parametrize("secret", ["hush", "Hush", "Hush_9f8e7d.6c", "Hush'9\"f"])
@pytest.mark.parametrize(
    "line",
    [
        "headers: {Authorization Bearer %s}",
        "headers: {Authorization Bearer %s: x}",
        "headers: {Authorization:Bearer %s}",
        "headers: {Authorization: Bearer, %s}",
        "headers: {%s, %s}",
        "headers: [Authorization: %s]",
        "headers: {K: *%s }",
        "headers: {K: !%s x}",
        "headers: {K: !%s!x y}",
        "headers: {K: !!int %s: y}",
        "headers: {[%s]: x}",
        "headers: {K: {%s: x}}",
        "oauth: {client_secret=%s}",
        "oauth: {%s}",
        "oauth: {%s: x}",
        "oauth: {client_secret: a: %s}",
        "env: {KEY=%s}",
        "env: {%s}",
        "Authorization Bearer %s",
        "Authorization Bearer %s:",
        "client_secret=%s:",
        "? %s",
        "rules: {skip: [Bearer %s]}",
        "clients: {Bearer %s}",
        "guard: %s",
        "%s: x",
        "oauth: {client_secret%s: x}",
        "%s: {a: b}",
        "rules: {skip: [%s]}",
        "clients: {%s: {level: safe}}",
        "describe: {%s: x}",
        "describe: {a: {parameters: {%s: [x]}}}",
    ],
)
def test_a_secret_in_the_wrong_place_is_never_quoted(config_file, line, secret):
    message = problem(config_file, OWN + line.replace("%s", secret) + "\n")
    assert "hush" not in message.lower()
    assert message.startswith((": line 4, column ", ": line 5, column "))


@pytest.mark.parametrize("secret", ["ghp_Hush9f8e7d6c5b4a3Zyx", "AKIAHUSH7EXAMPLE1234"])
def test_a_key_in_place_of_a_variables_name_is_never_quoted(config_file, secret):
    message = problem(config_file, OWN + "headers:\n      Authorization: Bearer ${" + secret + "}")
    assert ("hush" in message.lower(), "upstreams.a.headers.Authorization" in message) == (False, True)


def test_a_line_that_runs_on_from_a_url_never_becomes_its_host(config_file):
    message = problem(config_file, OWN + "  Authorization Bearer Hush")
    assert ("line 3, column 5: upstreams.a.url" in message, "hush" in message.lower()) == (True, False)


@pytest.mark.parametrize(
    "line", ["hush: x", "hush: [x]", "hush/1: {env: {K: v}}", "https://h/?key=hush: {levle: safe}"]
)
def test_a_secret_in_place_of_a_name_is_never_quoted(config_file, line):
    message = problem(config_file, f"upstreams:\n  {line}")
    assert ("hush" in message, message.startswith(": line 2, column ")) == (False, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%YAML 1.0\n---\nport: 1", "line 1: not valid YAML: remove any % directive"),
        ('port: 1\nca_file: "C:\\Uabcdef12\\ca.pem"', "line 2, column 1: not valid YAML"),
        ('ca_file: "C:\\Users\\ca.pem"', "Put a Windows path in single quotes"),
        ('ca_file: "\\ud83d"', "half of an emoji"),
        ("port: 1\n---\nport: 2", "a second document"),
        ("rules: {skip: [filer]}", "Did you mean filler?"),
        (OWN + "hide: [a]", "belongs at another level: under a server's `tools`"),
        (OWN + "args: [-y]", "`args` is a client's key; here, the arguments go in `command`"),
        ('{"mcpServers": {}}', "servers go under `upstreams`"),
        (OWN + "tools:\n      hide:\n      - a\n      - # b", "tools.hide.1: is blank"),
        ("connect_timeout: inf", "finite number"),
        ("port: 1\nlevel: safe\x1b[0m", "line 2: not valid YAML: found a control character"),
        ('ca_file: "a\nport: 1\n\nlevel: safe', "line 1, column 10: not valid YAML: this quotation mark"),
        ("port: 1\nlevel:safe\n\n# Why\nmode: strip", "line 2, column 1: not valid YAML: write it as `key"),
        ("allowed_hosts: [a,\n  b\n\n# Why\nport: 1", "close the bracket at line 1, column 16"),
        (OWN + "headers: {Authorization: Bearer ${KEY}}", "or ${"),
        ("rules:\n\xa0\xa0skip: []", "this key holds an invisible character"),
        ("port: " + "[" * 600, "not valid YAML"),
        (
            OWN + "oauth: {client_secrt: x}",
            "line 4, column 13: upstreams.a.oauth.client_secrt: unknown key; did you mean client_secret?",
        ),
        (OWN + "oauth: {client_secret=x}", "upstreams.a.oauth.client_secret: write it as `key: value`"),
    ],
    ids=lambda value: value[:30],
)
def test_the_cause_is_named(config_file, text, expected):
    assert expected in problem(config_file, text)


def test_an_emoji_written_as_json_writes_it_is_that_emoji(config_file):
    config_file.write_text('upstreams: {a: {describe: {"\\ud83d\\udcd6": {description: "\\ud83d\\udcd6"}}}}')
    settings = Config().upstream("a")
    assert settings.describe["📖"].description == "📖"
    assert "📖".encode() in settings.list_choices.encode()


def test_the_editor_reads_what_the_proxy_reads(config_file):
    config_file.write_bytes((OWN + "headers: {Version: 2024-13-45}\n").encode("utf-16"))
    with editing(config_file) as file:
        file.apply(Edit(("level",), "set", "brief"))
    settings = Config().remote("a")
    assert (settings.level, settings.headers) == ("brief", {"Version": "2024-13-45"})


def test_a_file_that_ends_in_a_block_of_text_with_no_line_end_can_be_edited(config_file):
    text = OWN + "describe:\n      b:\n        description: |\n          Gets it."
    config_file.write_text(text)
    with editing(config_file) as file:
        file.apply(Edit(("level",), "set", "brief"))
    assert config_file.read_text() == text + "\nlevel: brief\n"


async def test_no_edit_ends_a_running_proxy_or_shows_a_secret(mock, serve, http, read, config_file):
    async def handler(_request):
        return json_reply(list_reply())

    proxy = serve(await mock(handler), config="level: safe")
    edits = [
        "%YAML 1.0\n---\n",
        'ca_file: "C:\\Uabcdef12\\ca.pem"',
        OWN + "headers: {Authorization Bearer Hush}",
    ]
    for number, edit in enumerate(edits, 1):
        config_file.write_text(edit)
        assert await (await http.post(proxy.mcp, json=LIST)).read() == list_reply(filler=False)
        wait_for(lambda number=number: len(proxy.records("config_refused")) == number)
    assert "Hush" not in await read(proxy.url, "line 4") + proxy.stderr


@pytest.mark.parametrize("use", [tls_context, lambda folder: Child([sys.executable], cwd=folder)])
def test_a_line_that_runs_on_from_a_path_is_not_quoted(tmp_path, use):
    (tmp_path / "my files").mkdir()
    path = str(tmp_path / "my files" / "gone")
    with pytest.raises(UserError) as raised:
        use(f"{path} KEY=hush/1")
    assert (f"{path} …" in raised.value.message, "hush" in raised.value.message) == (True, False)
