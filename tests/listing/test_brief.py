"""A list at level `brief`, and the details that stand behind it."""

import json
import re

import pytest

from harness import compact, run
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.brief_schema import brief_schema
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.definition_text import definition_text
from mcp_trim.listing.details import details_text
from pipeline.scripted import documented, tool

STRING, NULL = {"type": "string"}, {"type": "null"}
OPEN = {"type": "object", "additionalProperties": True}
FIELDS = {"type": "object", "properties": {"a": STRING}, "additionalProperties": False}
HEADER = {"type": "string", "x-mcp-header": "Room"}
BOOKS = [documented("bind_book"), documented("mend_book")]


def listing(tools, /, **settings):
    return make_listing(compact(tools), UpstreamSettings.of({"level": "brief", **settings}))


def details(tools, *names):
    return details_text(names, listing(tools).definitions, "tool_details")[0]


def test_a_tool_in_brief():
    outside = {"title": "Bind", "annotations": {"destructiveHint": True}, "_meta": {"a": 1}, "icons": []}
    made = listing([BOOKS[0] | outside, BOOKS[1]])
    first, _, ours = json.loads(made.served)
    properties = {"shelf": STRING, "place": OPEN, "details_key": STRING}
    schema = {"type": "object", "properties": properties, "required": ["shelf"]}
    assert first == {
        "name": "bind_book",
        "description": "Sends a book to bind_book.",
        "inputSchema": schema,
        **outside,
    }
    assert (ours["name"], ours["annotations"]["readOnlyHint"]) == ("tool_details", True)
    assert made.trimmed_bytes == len(made.original) - len(made.served)


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ({"type": "integer", "minimum": 1, "default": 1, "description": "More"}, {"type": "integer"}),
        ({"type": "string", "enum": ["get", "put"]}, {"type": "string", "enum": ["get", "put"]}),
        ({"enum": [f"choice_{n}" for n in range(40)]}, STRING),
        ({"$ref": "#/$defs/Fields"}, OPEN),
        ({"allOf": [{"$ref": "#/$defs/Fields"}]}, OPEN),
        ({"$ref": "#/$defs/Loop"}, {}),
        ({"$ref": "https://example.com/schema"}, {}),
        ({"oneOf": [FIELDS, {**FIELDS, "required": ["a"]}, NULL]}, {"anyOf": [OPEN, NULL]}),
        ({"anyOf": [STRING, {"minimum": 1}]}, {"anyOf": [STRING, {}]}),
        ({"anyOf": [{"not": {}}, FIELDS]}, OPEN),
        ({"type": ["string", "null"], "pattern": "a"}, {"type": ["string", "null"]}),
        ({"type": "string", "nullable": True}, {"type": "string", "nullable": True}),
        ({"type": "array", "items": FIELDS, "minItems": 1}, {"type": "array", "items": OPEN}),
        ({**HEADER, "description": "More"}, HEADER),
        ({**FIELDS, "properties": {"a": STRING, "b": HEADER}}, {**OPEN, "properties": {"b": HEADER}}),
    ],
)
def test_a_parameter_in_brief(parameter, expected):
    definitions = {"Fields": FIELDS, "Loop": {"$ref": "#/$defs/Loop"}}
    schema = {"type": "object", "properties": {"p": parameter}, "required": [], "$defs": definitions}
    assert brief_schema(schema) == {"type": "object", "properties": {"p": expected}, "required": []}


def test_parameters_that_are_not_at_the_root_are_kept():
    other = {"properties": {"b": STRING}, "required": ["b"]}
    merged = brief_schema({"allOf": [{"$ref": "#/$defs/A"}, other], "$defs": {"A": FIELDS}})
    assert (list(merged["properties"]), merged["required"]) == (["a", "b"], ["b"])
    branches = brief_schema({"oneOf": [FIELDS, other]})["anyOf"]
    assert [list(branch["properties"]) for branch in branches] == [["a"], ["b"]]
    assert brief_schema({"additionalProperties": STRING})["additionalProperties"] is True


def test_what_stays_whole():
    bomb = {"anyOf": [{"$ref": "#/properties/p"}] * 50}
    whole = [
        documented("pinned"),
        tool("short", shelf={"type": "string", "description": "Painted on it"}),
        documented("viewer") | {"_meta": {"ui": {"resourceUri": "ui://a"}}},
        documented("widget") | {"_meta": {"openai/widgetAccessible": True}},
        *[documented("twice")] * 2,
        documented("no_schema") | {"inputSchema": None},
        documented("unfolds", p=bomb),
        None,
    ]
    served = json.loads(listing([*whole, *BOOKS], tools={"pin": "pinned"}).served)
    assert served[: len(whole)] == json.loads(listing(whole, level="safe").served)
    assert served[-1]["name"] == "tool_details"


def test_a_list_that_would_not_shrink_stays_safe():
    tools = [tool("a", "Reads a book. " + "Slowly, and with care. " * 8)]
    assert listing(tools).served == listing(tools, level="safe").served


def test_the_key_follows_the_definition_and_nothing_else():
    def key(tools, **settings):
        return listing(tools, **settings).definitions["bind_book"].key

    assert key(BOOKS).isalnum()
    assert key(BOOKS) == key(BOOKS[:1]) == key(BOOKS, rules={"skip": "filler"})
    assert key(BOOKS) != key([documented("bind_book", glue=STRING)])
    assert key(BOOKS) != key(BOOKS, describe={"bind_book": {"description": "Binds."}})


def test_written_descriptions_are_in_the_summary_and_the_details():
    written = {"description": "Sews a spine. Use linen.", "parameters": {"shelf": "A to F only"}}
    made = listing([*BOOKS, documented("c")], describe={"bind_book": written})
    assert json.loads(made.served)[0]["description"] == "Sews a spine."
    assert "Use linen." in made.definitions["bind_book"].text
    assert "A to F only" in made.definitions["bind_book"].text
    assert len(made.served) == len(made.original) - made.trimmed_bytes + made.described_bytes


def test_the_text_of_a_definition():
    row = {"type": "integer", "minimum": 1, "description": "From the left.\nNot the right."}
    properties = {
        "tags": {"type": "array", "items": {"anyOf": [STRING, NULL]}},
        "the place": {"type": "array", "items": {"properties": {"row": row}, "required": ["row"]}},
        "anything": {},
    }
    schema = {"type": "object", "properties": properties, "required": ["tags"]}
    assert definition_text({"name": "a", "description": "Does it.", "inputSchema": schema}).split("\n") == [
        "# a",
        "Does it.",
        "Arguments (object)",
        "- tags (array of (string or null), required)",
        '- "the place" (array)',
        "  - <items>",
        "    - row (integer, required, minimum: 1): From the left.",
        "      Not the right.",
        "- anything (any)",
    ]


@pytest.mark.parametrize("spelling", ["get-book", "lib__get-book", "mcp__lib__get_book", "mcp_lib_get-book"])
def test_names_as_clients_show_them(spelling):
    tools = [documented("book"), documented("get-book")]
    assert re.findall("(?m)^# .*", details(tools, spelling)) == ["# get-book"]


def test_names_in_another_script():
    tools = [documented("查书"), documented("借新书")]
    assert re.findall("(?m)^# .*", details(tools, "lib__查书")) == ["# 查书"]


def test_a_reply_names_what_it_left_over():
    tools = [documented(f"book_{n}") for n in range(300)]
    text = details(tools, *(each["name"] for each in tools), *["é" * 500] * 9)
    given = re.findall("(?m)^# (.*)", text)
    assert len(compact(text)) < 7_900
    assert 1 < len(given) == text.count("details_key: ")
    assert f"ask again for: book_{len(given)}, " in text


@pytest.mark.parametrize("unit", ['"\\', "書", "a b\n", "😀"])
def test_a_long_definition_comes_whole_in_parts(unit):
    tools = [tool("long", "Reads. " + unit * 9_000 + ".")]
    texts, asked = [], ["long"]
    while asked:
        texts.append(details(tools, *asked))
        asked = re.findall(r'give tool_details the name "(.*?)"', texts[-1])
    assert all(len(compact(text)) < 7_900 for text in texts)
    assert ["details_key: " in text for text in texts] == [False] * (len(texts) - 1) + [True]
    assert tools[0]["description"] in "".join(text.rpartition("\n")[0] for text in texts)
    assert details(tools, f"long#p{len(texts)}x000000") == texts[0]  # No part can be skipped.


def test_trim_and_audit(tmp_path):
    (tmp_path / "list.json").write_bytes(compact(BOOKS))
    trimmed = run("trim", "--level", "brief", tmp_path / "list.json").stdout
    assert trimmed == listing(BOOKS).served
    levels = json.loads(run("audit", "--format", "json", tmp_path / "list.json").stdout)["summary"]["levels"]
    assert levels["brief"]["bytes"] == len(trimmed)
    assert levels["brief"]["tokens"] < levels["safe"]["tokens"]
