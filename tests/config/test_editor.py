"""Upstreams go into our config, and out again, without a trace."""

import pytest

from mcp_trim.base.errors import UserError
from mcp_trim.config.editor import ConfigText
from mcp_trim.config.file import Config

NEW = {
    "123": {"url": "http://a.example/x?key=a#b " + "c" * 200},
    "no": {"url": "http://b.example", "transport": "sse"},
}


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment\n",
        "level:   compact  # mine\n",
        "---\nupstreams:\n  # none yet\nport: 1\n",
        "upstreams:  # mine\n    # about git\n    git: {level:  compact}\n\n# about the port\nport: 1\n",
        "\ufeffupstreams:\r\n  git:\r\n    guard: True\r\n",
        "upstreams: {}\n",
        "upstreams: { git: {} }  # short\n",
        '{"upstreams": {"git": {}}}',
    ],
)
def test_there_and_back(config_file, text):
    config_file.write_bytes(text.encode())
    before = set(Config(config_file).settings.upstreams)
    ConfigText(config_file).add(NEW)
    upstreams = Config(config_file).settings.upstreams
    assert set(upstreams) == before | set(NEW)
    assert (upstreams["123"].url, upstreams["no"].transport) == (NEW["123"]["url"], "sse")
    assert config_file.stat().st_mode & 0o777 == 0o600
    assert ConfigText(config_file).remove(NEW) == []
    assert config_file.read_bytes() == text.encode()


@pytest.mark.parametrize(
    "text", ["port: 1", "upstreams:", "upstreams: null\n", "upstreams: ~", '{"port": 1}']
)
def test_other_ways_to_have_no_upstream(config_file, text):
    config_file.write_text(text)
    ConfigText(config_file).add(NEW)
    assert set(Config(config_file).settings.upstreams) == set(NEW)


@pytest.mark.parametrize("edit", ["transport: sse\n    level: compact", "transport: sse  # the old one"])
def test_an_edited_upstream_stays(config_file, edit):
    ConfigText(config_file).add(NEW)
    config_file.write_text(config_file.read_text().replace("transport: sse", edit))
    assert ConfigText(config_file).remove(NEW) == ["no"]
    assert set(Config(config_file).settings.upstreams) == {"no"}
    assert edit in config_file.read_text()


def test_a_layout_that_would_change_its_meaning_is_refused(config_file):
    config_file.write_text("port: 1\n...\n")
    with pytest.raises(UserError, match="on a line of its own"):
        ConfigText(config_file).add(NEW)
    assert config_file.read_text() == "port: 1\n...\n"
