"""What `find_tools` says and finds."""

import json
import re
import subprocess
import sys

import pytest

from harness import compact, trimmed_bytes
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.pipeline.catalogue import Catalogue
from pipeline.scripted import tool

TOOLS = [
    tool("listHives", "Lists the apiary's hives."),
    tool("delete_hive", "Takes a hive out of the register."),
    tool("inspect_frames", "A long guide. " + "Open the hive and weigh the honey. " * 50),
    tool("weigh-honey", "Puts the harvest on the scale."),
    tool("update_configuration"),
    tool("catch_waxmoths"),
    tool("treat", "Applies a remedy.", against={"enum": ["varroa", "nosema"]}),
    tool("qx7", "查询蜂箱附近的天气预报"),
    tool("qx8", "벌통의 온도를 기록합니다"),
    tool("the"),
    tool("Treat"),
]


def find(query, tools=TOOLS, **settings):
    return json.loads(Catalogue(compact(tools), UpstreamSettings.of(settings)).find(query))


def best(query, **options):
    return [tool["name"] for tool in find(query, **options)["tools"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("listing hives", "listHives"),
        ("remove a hive", "delete_hive"),
        ("weigh the honey", "weigh-honey"),
        ("config", "update_configuration"),
        ("wax moth", "catch_waxmoths"),
        ("harvset", "weigh-honey"),
        ("varroa", "treat"),
        ("明天天气怎么样", "qx7"),
        ("온도 기록", "qx8"),
        ("蜂", "qx7"),
        ("删除", "delete_hive"),
        ('hives" OR NEAR(* -list ^name:', "listHives"),
    ],
)
def test_best_match(query, expected):
    assert best(query)[0] == expected


def test_an_exact_name_always_finds_its_tool():
    for each in TOOLS:
        assert best(each["name"]) == best(f"`{each['name']}`") == [each["name"]]
    assert best("LISTHIVES, delete_hive") == ["listHives", "delete_hive"]


@pytest.mark.parametrize("query", ["", "zebra", "\ud800\x00", "?" * 100_000])
def test_no_match_shows_what_there_is(query):
    reply = find(query, TOOLS)
    assert reply["tools"] == []
    assert list(reply["others"]) == [each["name"] for each in TOOLS]


def test_definitions_are_whole_and_safe():
    shared = {"type": "string", "description": "The hive's number, as painted on its roof in white"}
    filler = {"type": "string", "description": "queen to process"}
    tools = [tool(f"feed_{n}", hive=shared, queen=filler) for n in range(40)]
    reply = find("feed", tools, level="compact", describe={"feed_1": {"description": "Gives syrup."}})
    assert (len(reply["tools"]), len(reply["others"])) == (5, 25)
    for found in reply["tools"]:
        assert found["inputSchema"]["properties"] == {"hive": shared, "queen": {"type": "string"}}
    assert best("syrup", tools=tools, describe={"feed_1": {"description": "Gives syrup."}}) == ["feed_1"]


def test_large_definitions_become_runners_up():
    tools = [tool(f"feed_{n}", f"Feeds hive {n}. " + "Long." * 1_000) for n in range(3)]
    reply = find("feed", tools)
    assert [found["description"] for found in reply["tools"]] == [tools[0]["description"]]
    assert reply["others"] == {"feed_1": "Feeds hive 1.", "feed_2": "Feeds hive 2."}


def test_tools_like_the_few_matches_are_named_too():
    reply = find("apiary")
    assert [found["name"] for found in reply["tools"]] == ["listHives"]
    assert "delete_hive" in reply["others"]


def test_malformed_tools():
    odd = [None, {"name": 1}, {"name": "bare"}, {"name": "odd", "description": 5, "inputSchema": []}]
    assert best("bare thing", tools=odd) == ["bare"]
    assert make_listing(compact(odd), UpstreamSettings(on_demand=True)).tools_after == 2


def test_the_listing():
    settings = UpstreamSettings.of({"on_demand": True, "tools": {"pin": "qx*", "hide": ["qx8", "delete_*"]}})
    listing = make_listing(compact(TOOLS), settings)
    pinned, finder, *_ = json.loads(listing.served)
    assert pinned["name"] == "qx7"
    assert "8 unlisted tools" in finder["description"]
    assert "listHives, inspect_frames" in finder["description"]
    assert listing.hidden_bytes + trimmed_bytes(listing) == len(listing.original) - len(listing.served)


def test_the_overview_of_many_tools():
    tools = [
        tool(f"{verb}{noun}{n}") for n in range(99) for verb in ("get", "delete") for noun in ("Hive", "Wax")
    ]
    finder = json.loads(make_listing(compact(tools), UpstreamSettings(on_demand=True)).served)[0]
    assert finder["description"].endswith("\nSubjects: hive, wax.\nActions: get, delete.")


def test_libraries_load_only_when_needed():
    code = "import sys, mcp_trim.pipeline.runner\n"
    code += "print({'jsonschema', 'mcp_trim.search.index'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_reply_fits_the_cap_and_a_long_definition_comes_in_parts():
    quoted = {f"p{n}": {"enum": ["a", "b"], "description": 'Say "a" or "b", 書'} for n in range(25)}
    tools = [tool(f"feed_{n}_{'x' * 90}", "Feeds a hive well. " * n, **quoted) for n in range(60)]
    tools.append(tool("long", "\n".join(f"Step {n}." for n in range(2_000))))
    catalogue = Catalogue(compact(tools), UpstreamSettings())
    texts = [
        catalogue.find(query) for query in ("feed", "zebra", ", ".join(t["name"] for t in tools[:9]), "long")
    ]
    while following := re.findall(r'give find_tools the name "(.*?)"', texts[-1]):
        texts.append(catalogue.find(*following))
    assert all(len(compact(text)) <= 7_800 for text in texts)
    assert json.loads(texts[0])["tools"]
    assert tools[-1]["description"] in "".join(text.rpartition("\n")[0] for text in texts[3:])
