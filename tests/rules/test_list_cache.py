import gc
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_trim_rules import Options, annotate, find_templates, terms, trim
from mcp_trim_rules.audit import audit
from rules.support import string, tool

SEEDS = itertools.count()


def new_list():
    """Its names and words are in no other list."""
    seed, tools = next(SEEDS), []
    for number in range(20):
        word = "w" + f"{seed}x{number}".translate(str.maketrans("0123456789", "abcdefghij"))
        text = f"Gets a {word} by its ID. The {seed} shelves of this library are sorted by author."
        tools.append(tool(f"get_{word}", text, **{f"{word}_id": string(f"ID of the {word} to get")}))
    return tools


def live_blocks():
    sys._clear_type_cache()  # It holds on to the names of some attributes.
    gc.collect()
    return sys.getallocatedblocks()


@pytest.fixture
def small_heap():
    """Hides what other tests left behind from the collector, which would take long to go through it."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.mark.usefixtures("small_heap")
@pytest.mark.parametrize(
    "work",
    [
        trim,
        lambda tools: trim(tools, Options("compact")),
        annotate,
        find_templates,
        audit,
        lambda tools: terms(str(tools)),
    ],
)
def test_nothing_of_a_list_outlives_the_work_on_it(work):
    work(new_list())
    before = live_blocks()
    for _ in range(20):
        work(new_list())
    assert live_blocks() - before < 200  # One object kept for each tool would make 400.


def test_lists_trimmed_side_by_side_come_out_as_they_do_alone():
    lists = [new_list() for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trim, lists)) == list(map(trim, lists))
