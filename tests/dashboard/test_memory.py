"""What the dashboard keeps is bounded by bytes, however many lists it has shown."""

import contextlib
import json
import tracemalloc

import pytest

from harness import compact, tool
from mcp_trim.base.limits import MB
from mcp_trim.clients import DEFAULT_VIEW
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.dashboard.background import Background
from mcp_trim.ledger.lists import StoredPage
from mcp_trim.ledger.stored_list import cached_list
from mcp_trim.ledger.writes import texts_of
from mcp_trim.listing.build import make_listing


@contextlib.contextmanager
def keeping_under(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[0] < megabytes * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("result_mb", "kept_mb"), [(2, 17), (20, 21)])
def test_results_count_by_their_own_size_and_the_latest_stays(result_mb, kept_mb):
    background = Background()
    with keeping_under(kept_mb):
        for n in range(15):
            background.outcome(n, 1, lambda: bytes(result_mb * MB))
            background.outcome(("beside it", n), 1, lambda: "small")
    assert len(background.outcome(n, 1, lambda: b"").value) == result_mb * MB
    assert background.outcome(("beside it", n), 1, lambda: "").value == "small"


def test_a_stored_list_counts_with_its_changes():
    *arrays, report = texts_of(make_listing(compact([tool()]), UpstreamSettings()))
    report = json.loads(report)
    report["changes"][0]["before"] = "x" * MB
    with keeping_under(30):
        for n in range(40):
            cached_list(n, DEFAULT_VIEW, lambda: [StoredPage(*arrays, compact(report))])
