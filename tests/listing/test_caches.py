import asyncio
import json
import threading
from dataclasses import asdict

import pytest

from harness import compact, tool
from mcp_trim.base import files, limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing import build
from mcp_trim.listing.cache import ListCache
from mcp_trim.listing.disk_cache import cached_listing
from mcp_trim.listing.result import Definition, ListContext

WHOLE = ListContext()
DOCUMENTED = "Plays a move. " + "It weighs every reply — even a lone \ud83d. " * 30
ARRAY = b"[%s]" % b",".join(
    compact({**tool(name), "description": "TEXT"}).replace(
        b"TEXT", DOCUMENTED.encode(errors="backslashreplace")
    )
    for name in ("play", "undo", "hint")
)
BRIEF = UpstreamSettings.of({"level": "brief", "tools": {"hide": ["undo"]}})


@pytest.fixture
def made(monkeypatch):
    """The arrays that the rules were run on."""
    arrays, make = [], build.make_listing
    monkeypatch.setattr(
        build, "make_listing", lambda array, *rest: arrays.append(array) or make(array, *rest)
    )
    return arrays


def test_a_list_from_the_disk_is_the_one_that_was_made(made):
    first, second = (cached_listing(ARRAY, BRIEF, WHOLE) for _ in range(2))
    assert len(made) == 1
    assert first.definitions
    made_and_read = [json.dumps(asdict(each), default=sorted) for each in (first, second)]  # Tuples as lists.
    assert made_and_read[0] == made_and_read[1]
    assert {type(each) for each in second.definitions.values()} == {Definition}


def test_other_bytes_settings_pages_or_code_make_it_again(made, monkeypatch):
    cached_listing(ARRAY, BRIEF, WHOLE)
    cached_listing(ARRAY.replace(b"hint", b"help"), BRIEF, WHOLE)
    assert b"undo" in cached_listing(ARRAY, UpstreamSettings.of({"level": "brief"}), WHOLE).served
    cached_listing(ARRAY, BRIEF, ListContext(first_page=False))
    monkeypatch.setattr(files, "code_stamp", lambda: "another version")
    cached_listing(ARRAY, BRIEF, WHOLE)
    assert len(made) == 5


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b"{}", b'{"served": 1}'])
def test_a_damaged_file_costs_only_time(damage):
    served = cached_listing(ARRAY, BRIEF, WHOLE).served
    [path] = (files.data_dir() / "lists").iterdir()
    path.write_bytes(damage)
    assert cached_listing(ARRAY, BRIEF, WHOLE).served == served


def test_a_folder_that_cannot_be_written_costs_only_time():
    files.data_dir().write_text("a file in its place")
    assert cached_listing(ARRAY, BRIEF, WHOLE).tools_before == 3


def test_the_folder_is_bounded():
    for number in range(limits.CACHE_LISTS + 5):
        cached_listing(compact([tool(f"play_{number}")]), BRIEF, WHOLE)
    assert len(list((files.data_dir() / "lists").iterdir())) == limits.CACHE_LISTS


async def test_a_short_list_does_not_wait_for_a_long_one():
    may_finish = threading.Event()
    cache = ListCache(lambda array, *_: len(array) < 100 or may_finish.wait(20))
    long = asyncio.create_task(cache.listing(b" " * 2**20, BRIEF, WHOLE))
    await asyncio.sleep(0)
    await cache.listing(b"[]", BRIEF, WHOLE)
    assert not long.done()
    may_finish.set()
    await long
