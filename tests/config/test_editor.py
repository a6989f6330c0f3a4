"""The editor changes one key, and keeps every comment."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.editing import editing
from harness import ROOT
from mcp_trim.base.errors import UserError
from mcp_trim.config.editor import Editor
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config

NEW = {
    "123": {"url": "http://a.example/x?key=a#b " + "c" * 200},
    "no": {"url": "http://b.example", "transport": "sse"},
}
HIDE = ("upstreams", "db", "tools", "hide")
LAYOUTS = [
    "# only a comment\n",
    "level:   compact  # mine\n",
    "---\nupstreams:\n  # none yet\nport: 1\n",
    "upstreams:  # mine\n    # about git\n    git: {level:  compact}\n\n# about the port\nport: 1\n",
    "\ufeffupstreams:\r\n  git:\r\n    guard: True\r\n",
    "upstreams: {}\n",
    "upstreams: { git: {} }  # short\n",
    '{"upstreams": {"git": {}}}',
    "upstreams:\n  git:\n    describe:\n      t:\n        description: |\n          a # b\n\n# end\n",
    "upstreams:\n  a: &same {level: safe}\n  b: *same  # as a\n",
    "upstreams:\n  git:  # nothing yet\n\n# end\n",
]


def add(path):
    with editing(path) as file:
        for name, own in NEW.items():
            file.apply(Edit(("upstreams", name), "set", own))


def edited(path, text, *edits):
    path.write_bytes(text.encode())
    with editing(path) as file:
        for edit in edits:
            file.apply(edit)
    return path.read_bytes().decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("text", LAYOUTS)
def test_there_and_back(config_file, text, encoding):
    content = (text if encoding == "utf-8" else "\ufeff" + text.lstrip("\ufeff")).encode(encoding)
    config_file.write_bytes(content)
    before = set(Config(config_file).settings.upstreams)
    add(config_file)
    upstreams = Config(config_file).settings.upstreams
    assert set(upstreams) == before | set(NEW)
    assert (upstreams["123"].url, upstreams["no"].transport) == (NEW["123"]["url"], "sse")
    assert os.name == "nt" or config_file.stat().st_mode & 0o777 == 0o600
    with editing(config_file) as file:
        for name in NEW:
            file.apply(Edit(("upstreams", name), "unset"), keep=int("upstreams" in text))
    assert config_file.read_bytes() == content


@pytest.mark.parametrize(
    "text",
    ["", "port: 1", "upstreams:", "upstreams: null\n", "upstreams: ~", '{"port": 1}', "---\n"],
)
def test_other_ways_to_have_no_upstream(config_file, text):
    config_file.write_text(text)
    add(config_file)
    assert set(Config(config_file).settings.upstreams) == set(NEW)


@pytest.mark.parametrize(
    ("before", "action", "items", "after"),
    [
        ("hide: [a]  # why\n", "add", ["a", "*b"], 'hide: [a, "*b"]  # why\n'),
        ("hide: a  # why\n", "add", ["b"], "hide: [a, b]  # why\n"),
        ("hide:  # why\n", "add", ["b"], "hide: [b]  # why\n"),
        ("hide:\n      - a  # why\n", "add", ["b"], "hide:\n      - a  # why\n      - b\n"),
        ("hide: [a, b, c, d]\n", "remove", ["c", "d"], "hide: [a, b]\n"),
        ("hide:\n      - a\n      - b\n      - c\n", "remove", ["a", "c"], "hide:\n      - b\n"),
        ("hide: [a, b, c]\n", "remove", ["a", "c"], "hide: [b]\n"),
        ("hide:\n        - a  # why\n        - b\n", "remove", ["a"], "hide:\n        # why\n        - b\n"),
        ("hide:\n        - a  # why\n", "set", ["b"], "hide: [b]  # why\n"),
        ("hide: [a]  # why\n      pin: [b]\n", "remove", ["a"], "# why\n      pin: [b]\n"),
    ],
)
def test_a_list_keeps_its_style_and_its_comments(config_file, before, action, items, after):
    head = "upstreams:\n  db:\n    tools:\n      "
    assert edited(config_file, head + before, Edit(HIDE, action, items)) == head + after


def test_a_list_that_is_left_empty_goes_with_its_groups(config_file):
    text = "port: 1\n"
    assert edited(config_file, text, Edit(HIDE, "add", ["a"]), Edit(HIDE, "remove", ["a"])) == text


def test_the_file_is_never_left_empty(config_file):
    assert edited(config_file, "port: 1\n", Edit(("port",), "unset")).startswith("#")


@pytest.mark.parametrize(
    "text",
    [
        "---\n...\n",
        "upstreams:\n  db: &same {level: safe}\n  other: *same\n",
        "upstreams:\n  other: &same {level: safe}\n  db: *same\n",
    ],
)
def test_a_layout_that_would_change_its_meaning_is_refused(config_file, text):
    with pytest.raises(UserError, match="on a line of its own"):
        edited(config_file, text, Edit(("upstreams", "db", "level"), "set", "brief"), Edit(HIDE, "add", "a"))
    assert config_file.read_text() == text


def test_a_result_that_is_no_valid_config_is_not_written(config_file):
    with pytest.raises(UserError, match="level"):
        edited(config_file, "port: 1\n", Edit(("level",), "set", "tiny"))
    assert config_file.read_text() == "port: 1\n"


def test_what_another_program_saves_meanwhile_is_kept(config_file):
    def edit_slowly():
        with editing(config_file) as file:
            file.apply(Edit(("level",), "set", "brief"))
            config_file.write_text("port: 2\n")

    with pytest.raises(UserError, match="nothing was changed"):
        edit_slowly()
    assert config_file.read_text() == "port: 2\n"


def test_editors_take_turns(config_file):
    def hide(name):
        with editing(config_file) as file:
            file.apply(Edit(HIDE, "add", [name]))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(hide, "abcdef"))
    assert sorted(Config().upstream("db").tools.hide) == list("abcdef")


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_file_that_gains_no_secret_keeps_its_permissions(config_file):
    config_file.touch(0o644)
    edited(config_file, "port: 1\n", Edit(("level",), "set", "brief"))
    assert os.name == "nt" or config_file.stat().st_mode & 0o777 == 0o644


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="#"), min_size=1, max_size=6)
OWN = st.sampled_from(["images", "git", "my db"]).map(lambda name: ("upstreams", name))
ANY_EDIT = st.one_of(
    st.builds(
        lambda own, text: Edit((*own, "describe", "deal_image", "description"), "set", text), OWN, TEXTS
    ),
    st.builds(
        lambda own, action, items: Edit((*own, "tools", "hide"), action, items),
        OWN,
        st.sampled_from(["set", "add", "remove"]),
        st.lists(TEXTS | st.just("*_admin"), max_size=3),
    ),
    st.builds(
        lambda own, keys: Edit((*own, *keys), "unset"), OWN, st.sampled_from([(), ("tools",), ("level",)])
    ),
)


@settings(max_examples=25, deadline=None)
@given(st.lists(ANY_EDIT, max_size=4))
def test_any_edits_of_the_example_mean_what_they_say_and_keep_every_comment(edits):
    example = ROOT / "config.example.yaml"
    file = Editor(example)
    comments = [line.partition("#")[2] for line in file.text.splitlines() if "#" in line]
    for edit in edits:
        file.apply(edit)
    written, expected = Config(example, file.result()), Config(example).with_edits(edits)
    for name in ("images", "git", "my db", "hosted"):
        assert written.upstream(name).tools == expected.upstream(name).tools
        assert written.upstream(name).describe == expected.upstream(name).describe
    text = file.text
    assert [comment for comment in comments if comment not in text] == []
