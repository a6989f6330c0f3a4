"""The promises, on generated tools. Each test is seeded, so a failure can be run again."""

import json
import os
import random
import subprocess
import sys
from functools import cache

import pytest
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from mcp_trim_rules import RULES, Options, annotate, trim
from mcp_trim_rules.schema.walk import walk
from rules.generators import arguments, some_tools
from rules.support import checked

SEEDS = range(8)
LISTS = 40


@cache
def lists(seed):
    chance = random.Random(seed)
    return [some_tools(chance) for _ in range(LISTS)]


@cache
def before_and_after(seed, level):
    """Each tool of the seed's lists, with what it becomes."""
    return [pair for tools in lists(seed) for pair in zip(tools, checked(tools, Options(level)), strict=True)]


def validator(tool):
    schema = tool["inputSchema"]
    return validator_for(schema, Draft202012Validator)(schema)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("level", ["safe", "compact"])
def test_the_same_arguments_are_accepted(seed, level):
    chance = random.Random(seed)
    verdicts = set()
    for old, new in before_and_after(seed, level):
        before, after = validator(old), validator(new)
        for _ in range(12):
            given = arguments(chance, with_null=level == "safe")
            verdicts.add(is_valid := before.is_valid(given))
            assert after.is_valid(given) == is_valid, (old, new, given)
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_reference_resolves_and_every_tool_keeps_its_name_and_description(seed):
    for old, new in before_and_after(seed, "compact"):
        assert (new["name"], bool(new["description"])) == (old["name"], bool(old["description"]))
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(new["inputSchema"]))
        for node in walk(new["inputSchema"]):
            if "$ref" in node.schema:
                resolver.lookup(node.schema["$ref"])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_whatever_is_skipped_or_kept(seed):
    chance = random.Random(seed)
    for tools in lists(seed):
        skip = tuple(rule.name for rule in RULES if chance.random() < 0.2)
        options = Options(chance.choice(["safe", "compact"]), skip, (chance.choice(["get*", "*/shelf"]),))
        checked(tools, options)
        marked = annotate(tools, options).tools
        assert annotate(marked, options).tools == marked


def test_the_generated_tools_reach_the_rules():
    used = {
        change.rule for tools in lists(0) + lists(1) for change in trim(tools, Options("compact")).changes
    }
    # Two widen what is accepted on purpose, and two need a longer list.
    assert {rule.name for rule in RULES} - used == {
        "huge-bounds",
        "format-patterns",
        "templates",
        "repeated-passages",
    }


def test_every_process_gives_the_same_bytes():
    code = (
        "import json, sys, mcp_trim_rules as r\n"
        "print([r.trim(tools, r.Options('compact')) for tools in json.load(sys.stdin)])"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", code],
            input=json.dumps(lists(0)).encode(),
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
