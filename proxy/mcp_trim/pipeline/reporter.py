"""Tells the log and the recorders what became of lists and calls."""

import time
from collections.abc import Sequence

from mcp_trim.base.errors import label
from mcp_trim.base.logs import log
from mcp_trim.ledger.records import ListRecord, Recorder, ReplyKind, SessionRecord
from mcp_trim.listing.result import Listing
from mcp_trim.pipeline.health import Health
from mcp_trim.pipeline.session import Session

_ONLY_A_PAGE = "its first page but not the rest, so a search misses some tools"


class Reporter:
    def __init__(self, recorders: Sequence[Recorder]) -> None:
        self.health = Health(recorders)
        self._recorders = recorders

    def call(self, session: SessionRecord, tool: object) -> None:
        if name := label(tool):
            for recorder in self._recorders:
                recorder.record_call(session, name)

    def own_reply(self, session: SessionRecord, kind: ReplyKind, size: int) -> None:
        for recorder in self._recorders:
            recorder.record_reply(session, kind, size)

    def trimmed(
        self, session: Session, listing: Listing, envelope_bytes: int, first_page: bool, last_page: bool
    ) -> None:
        before, after = envelope_bytes + len(listing.original), envelope_bytes + len(listing.served)
        record = ListRecord(session.record, time.time(), listing, first_page, before, after, last_page)
        if not listing.settings.serves_on_demand or (first_page and last_page):
            self.health.passed(session.record, "list")
        elif first_page:  # We would have sent all pages as one, had the server given them.
            self.health.answered_badly(session.record, "tools/list", _ONLY_A_PAGE)
        else:
            self.health.withdraw(session.record, "list")
        session.bytes_saved += record.bytes_saved
        apart = {"bytes_would_save": record.bytes_would_save}
        if listing.settings.mode == "strip":
            apart = {"bytes_hidden": listing.hidden_bytes, "bytes_described": listing.described_bytes}
        log.info(
            "tools_list",
            upstream=session.record.upstream,
            session=session.record.id,
            client=session.record.client,
            mode=listing.settings.mode,
            tools=listing.tools_after,
            bytes_before=before,
            bytes_after=after,
            bytes_saved=record.bytes_saved,
            session_bytes_saved=session.bytes_saved,
            **{name: figure for name, figure in apart.items() if figure},
        )
        for recorder in self._recorders:
            recorder.record_list(record)
        if listing.failures:
            tool, why = listing.failures[0]
            self.untrimmed(session.record, f"{len(listing.failures)} tools, such as {label(tool)}: {why}")

    def untrimmed(self, session: SessionRecord, reason: str) -> None:
        self.health.withdraw(session, "list")
        log.warning("list_untrimmed", upstream=session.upstream, session=session.id, reason=reason)
        for recorder in self._recorders:
            recorder.record_failure(session)
