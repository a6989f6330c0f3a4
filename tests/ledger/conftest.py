import time

import pytest

from harness import compact, tool
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger import Ledger
from mcp_trim.ledger.records import ListRecord
from mcp_trim.listing.build import make_listing


@pytest.fixture
def open_ledger():
    opened = []

    def start(days=90, *origin):
        opened.append(Ledger(days, *origin))
        return opened[-1]

    yield start
    for ledger in opened:
        ledger.close(0)


@pytest.fixture
def fetched():
    """`fetched(session, *tool_names, **settings)` is the record of one list, in 40 bytes of envelope."""

    def record(session, *names, at=None, first_page=True, **settings):
        listing = make_listing(compact([tool(name) for name in names]), UpstreamSettings.of(settings))
        sizes = len(listing.original) + 40, len(listing.served) + 40
        return ListRecord(session, at or time.time(), listing, first_page, *sizes)

    return record
