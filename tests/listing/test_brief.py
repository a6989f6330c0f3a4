"""A list at level `brief`, and the details that stand behind it."""

import json
import re

import pytest

from harness import compact, run, trimmed_bytes
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.brief_schema import brief_schema
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.definition_text import definition_text
from mcp_trim.listing.details import details_text
from pipeline.scripted import documented, tool

STRING, NULL = {"type": "string"}, {"type": "null"}
OPEN = {"type": "object", "additionalProperties": True}
TEXT = {"type": "string", "description": "As JSON"}
NAMED = {"type": "object", "properties": {"a": STRING}}
MANY = {"type": "object", "properties": {f"field_{n}": STRING for n in range(40)}}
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
    place = {"type": "object", "properties": {"row": {"type": "integer"}}, "required": ["row"]}
    properties = {"shelf": STRING, "place": place, "details_key": STRING}
    schema = {"type": "object", "properties": properties, "required": ["shelf"]}
    assert first == {
        "name": "bind_book",
        "description": "Sends a book to bind_book.",
        "inputSchema": schema,
        **outside,
    }
    assert (ours["name"], ours["annotations"]["readOnlyHint"]) == ("tool_details", True)
    assert trimmed_bytes(made) == len(made.original) - len(made.served)


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ({"type": "integer", "minimum": 1, "default": 1, "description": "More"}, {"type": "integer"}),
        ({"type": "string", "enum": ["get", "put"]}, {"type": "string", "enum": ["get", "put"]}),
        ({"enum": [f"choice_{n}" for n in range(40)]}, STRING),
        ({"$ref": "#/$defs/Fields"}, NAMED),
        ({"allOf": [{"$ref": "#/$defs/Fields"}]}, NAMED),
        (
            {"type": "number", "description": "The fine (in cents)"},
            {"type": "number", "description": "in cents"},
        ),
        (MANY, {"anyOf": [OPEN, TEXT]}),
        ({"anyOf": [MANY, NULL]}, {"anyOf": [OPEN, TEXT, NULL]}),
        ({"anyOf": [MANY, STRING]}, {"anyOf": [OPEN, STRING]}),
        ({"type": "array", "items": MANY}, {"type": "array", "items": {"anyOf": [OPEN, TEXT]}}),
        ({"type": "object"}, OPEN),
        ({"$ref": "#/$defs/Loop"}, {}),
        ({"$ref": "https://example.com/schema"}, {}),
        ({"oneOf": [FIELDS, {**FIELDS, "minProperties": 1}, NULL]}, {"anyOf": [NAMED, NULL]}),
        ({"anyOf": [STRING, {"minimum": 1}]}, {"anyOf": [STRING, {}]}),
        ({"anyOf": [{"not": {}}, FIELDS]}, NAMED),
        ({"type": ["string", "null"], "pattern": "a"}, {"type": ["string", "null"]}),
        ({"type": "string", "nullable": True}, {"type": "string", "nullable": True}),
        ({"type": "array", "items": FIELDS, "minItems": 1}, {"type": "array", "items": NAMED}),
        ({**HEADER, "description": "More"}, HEADER),
        ({**MANY, "properties": {**MANY["properties"], "b": HEADER}}, {**OPEN, "properties": {"b": HEADER}}),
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


@pytest.mark.parametrize(
    ("parameter", "facts"),
    [
        ({"description": "The day, as YYYY-MM-DD. It is checked."}, "The day, as YYYY-MM-DD."),
        ({"description": "The tag to look for (without the #)"}, "without the #"),
        ({"description": "Be patient. Timeout in milliseconds."}, "Timeout in milliseconds."),
        ({"description": "The least price, in cents"}, "The least price, in cents"),
        (
            {"description": "How many rows there are. Use 0 for all. Or not."},
            "How many rows there are. Use 0 for all.",
        ),
        ({"description": "Either 'new' or 'worn'. Ask first."}, "Either 'new' or 'worn'."),
        ({"description": "Sort by: title, year or author"}, "Sort by: title, year or author"),
        ({"description": "The book (e.g. 'fiction/emma')"}, "e.g. 'fiction/emma'"),
        ({"description": "The town, e.g. 'Bath' or 'York'"}, None),
        ({"description": "How many books to return, defaults to 25."}, "defaults to 25"),
        ({"description": "How many books to return, defaults to 25.", "default": 25}, None),
        ({"description": "Either 'new' or 'worn'", "enum": ["new", "worn"]}, None),
        ({"description": "日期，格式为年月日。很重要。"}, "日期，格式为年月日。"),
    ],
)
def test_a_read_keeps_what_a_caller_cannot_guess(parameter, facts):
    nested = {"type": "object", "properties": {"p": STRING | parameter}}
    schema = brief_schema({"properties": {"p": STRING | parameter, "filter": nested}}, reads=True)
    for kept in schema["properties"]["p"], schema["properties"]["filter"]["properties"]["p"]:
        assert (kept.get("description"), kept.get("default")) == (facts, parameter.get("default"))


def test_a_read_has_its_nested_fields_and_no_key():
    tree = {"type": "object", "properties": {"name": STRING, "inner": {"$ref": "#/properties/tree"}}}
    made = listing([documented("get_book", many=MANY, tree=tree), *BOOKS])
    parameters = json.loads(made.served)[0]["inputSchema"]["properties"]
    assert list(parameters) == ["shelf", "place", "many", "tree"]
    assert parameters["many"] == MANY
    assert parameters["tree"]["properties"] == {"name": STRING, "inner": {"anyOf": [OPEN, TEXT]}}
    assert not made.definitions["get_book"].needs_key


def test_a_read_keeps_a_fact_from_its_own_description():
    said = "Finds notes. " + "It is quick. " * 60 + "Give the tag without the leading '#'."
    [first, _] = json.loads(listing([tool("find_notes", said, tag=STRING)]).served)
    assert first["description"] == "Finds notes. Give the tag without the leading '#'."


@pytest.mark.parametrize(
    ("name", "hint", "reads"),
    [
        *(
            (name, None, True)
            for name in "get_order listBooks lib.users.list web_search check_status search_by_tag".split()
        ),
        *(
            (name, None, False)
            for name in """get_or_create check_in read_and_delete execute_query search_and_replace
                mark_as_read query query_database archive_list shred_list fetch_then_burn run_search
                user_status_set search_index_rebuild list_member_invite frobnicate 查书""".split()
        ),
        ("get_book", False, False),
        ("get_book", "true", False),
        ("burn_book", True, True),
    ],
)
def test_which_tools_only_read(name, hint, reads):
    given = documented(name) | ({} if hint is None else {"annotations": {"readOnlyHint": hint}})
    first = json.loads(listing([given, *BOOKS]).served)[0]
    assert ("details_key" not in first["inputSchema"]["properties"]) is reads
    assert first.get("annotations") == given.get("annotations")


def test_a_write_with_long_options_needs_its_key_only_for_those():
    glue = {"type": "string", "description": "Warm it first, and stir it well. " * 30}
    shelf = {"type": "string", "description": "As painted on it"}
    given = tool("bind_book", "Binds a book. Wash first.", ["shelf"], shelf=shelf, glue=glue, rush=STRING)
    made = listing([given])
    first, definition = json.loads(made.served)[0], made.definitions["bind_book"]
    assert first["description"] == given["description"]
    parameters = {"shelf": shelf, "glue": STRING, "rush": STRING, "details_key": STRING}
    assert first["inputSchema"]["properties"] == parameters
    assert not definition.needs_key_for({"shelf": "a", "rush": "yes"})
    assert definition.needs_key_for({"shelf": "a", "glue": None})
    [only_options, _] = json.loads(listing([tool("bind_book", given["description"], glue=glue)]).served)
    assert only_options["description"] == "Binds a book."


def test_a_long_list_keeps_less_of_each_write():
    def needs_key(count):
        tools = [
            tool(f"bind_{n}", f"Binds book {n}. " + "Wash your hands first. " * 15) for n in range(count)
        ]
        return listing([*tools, *BOOKS]).definitions["bind_0"].needs_key

    assert (needs_key(5), needs_key(60)) == (False, True)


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
    written = {
        "description": "Sews a spine. Use linen. " + "Go slowly. " * 60,
        "parameters": {"shelf": "A to F only"},
    }
    made = listing([*BOOKS, documented("c")], describe={"bind_book": written})
    assert json.loads(made.served)[0]["description"] == "Sews a spine."
    assert "Use linen." in made.definitions["bind_book"].text
    assert "A to F only" in made.definitions["bind_book"].text
    assert len(made.served) == len(made.original) - trimmed_bytes(made) + made.described_bytes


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
        "      | Not the right.",
        "- anything (any)",
    ]


def test_a_choice_of_an_array_is_no_array_of_a_choice():
    either = {"anyOf": [{"type": "array", "items": STRING}, {"type": "integer"}]}
    assert "- p ((array of string) or integer)" in definition_text(tool("a", p=either))


def test_a_part_that_starts_deep_says_where():
    fields = {f"row_{n}": {"type": "integer", "description": f"Row {n}, from the left"} for n in range(300)}
    place = {"type": "object", "properties": {"room": {"type": "object", "properties": fields}}}
    tools = [tool("bind_book", place=place)]
    [token] = re.findall(r'the name "(.*?)"', details(tools, "bind_book"))
    assert details(tools, token).startswith("[Continued, inside place > room]\n    - row_")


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
