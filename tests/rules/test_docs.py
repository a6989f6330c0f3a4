"""docs/rules.md has a working example of every rule, and of nothing else."""

import json
import re
from pathlib import Path

import pytest

from mcp_trim_rules import RULES, Options, rules, trim

PAGE = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
SECTION = re.compile(r"(?m)^### ([a-z-]+)\n(?:(?!#).*\n)*?```json\n(.+)\n(.+)\n```$")
ROW = re.compile(r"(?m)^\| `([a-z-]+)` \| .+ \| `(.+)` \| `(.+)` \|$")


def in_a_tool(cell):
    """A table gives only a description or an input schema."""
    value = json.loads(cell)
    return json.dumps({"description" if isinstance(value, str) else "inputSchema": value})


ENTRIES = {}
"""Each rule's level, and its example before and after."""
for level, part in re.findall(r"(?ms)^## Level `(\w+)`$(.*?)(?=^## |\Z)", PAGE):
    ENTRIES |= {name: (level, example) for name, *example in SECTION.findall(part)}
    ENTRIES |= {name: (level, list(map(in_a_tool, example))) for name, *example in ROW.findall(part)}


def blocks(language, text):
    return re.findall(rf"(?ms)^```{language}$(.*?)^```$", text)


def tools(block):
    given = json.loads(block)
    return [
        {"name": "get_book", "inputSchema": {}} | tool
        for tool in (given if isinstance(given, list) else [given])
    ]


def test_the_page_and_the_registry_agree():
    assert {name: level for name, (level, _) in ENTRIES.items()} == {rule.name: rule.level for rule in RULES}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_has_its_module_and_its_tests(rule):
    module = rule.name.replace("-", "_")
    assert getattr(rules, module).RULE is rule
    assert Path(__file__).with_name(f"test_{module}.py").exists()


@pytest.mark.parametrize("name", ENTRIES)
def test_the_example(name):
    level, example = ENTRIES[name]
    before, after = map(tools, example)
    result = trim(before, Options(level))
    assert result.tools == after
    assert {change.rule for change in result.changes} == {name}


def test_the_python_example():
    (code,) = blocks("python", PAGE)
    exec(code, {})
