"""Finds the tool lists among the upstream's replies, swaps in the trimmed ones, and reports the saving."""

import re
import time
import weakref
from collections.abc import Sequence

from mcp_trim.base.errors import label
from mcp_trim.base.logs import fault, log
from mcp_trim.ledger.records import ListRecord, Recorder
from mcp_trim.listing.cache import ListCache, MakeListing
from mcp_trim.listing.choices import entries
from mcp_trim.listing.result import Listing, list_context
from mcp_trim.pipeline.channel import Channel, on_event_loop
from mcp_trim.pipeline.health import Health
from mcp_trim.pipeline.session import GivenList, ListRequest, Session
from mcp_trim.protocol import jsonrpc, paging
from mcp_trim.protocol.jsonrpc import Message, member

# What stands before a "tools" array that belongs to a call's result, or to a request from the server.
_NOT_A_LIST = re.compile(rb'"(?:content|structuredContent|method)"\s*:')


class ListReplies:
    def __init__(self, recorders: Sequence[Recorder], make_listing: MakeListing, health: Health) -> None:
        self._health = health
        self._recorders = recorders
        self._cache = ListCache(make_listing)

    async def trimmed(self, body: bytes, channel: Channel) -> bytes:
        """The same object if it holds no list."""
        watches = channel.watches
        expected = watches.lists or channel.resumed or channel.session.hides_tools
        if not watches.unanswered_lists and not (expected and b'"tools"' in body):
            return body
        await on_event_loop()
        try:
            cut = jsonrpc.Cut(body, self._cache.known())
            pages = []
            for reply, index in cut.messages():
                if request := self._request_for(reply, index is not None, channel):
                    if index is None:
                        return self._failed(body, channel, "its `tools` key is not plain UTF-8")
                    listing = await self._listing(cut.arrays[index], request, channel.session)
                    cut.arrays[index] = listing.served
                    pages.append((listing, request, reply))
        except ValueError:
            return (
                self.unreadable(body, channel, "it is not valid JSON in UTF-8, or is nested too deeply")
                or body
            )
        except Exception as error:
            return self._failed(body, channel, fault(error))
        for listing, request, reply in pages:
            if (key := jsonrpc.request_id({"id": request.id})) is not None:
                channel.list_answered(key)
            around = len(body) - len(listing.original)
            if isinstance(cut.outline, list):  # In a batch, a list is not charged for its neighbours.
                around = len(jsonrpc.dumps({**reply, "result": {**reply["result"], "tools": 0}})) - 1
            self._report(channel.session, listing, request.first_page, around)
            _note_given(channel.session, listing, request, reply["result"])
        return cut.body() if pages else body

    async def _listing(self, array: bytes, request: ListRequest, session: Session) -> Listing:
        details_tool = session.given.details_tool if session.given else ""
        context = list_context(session.settings, request.first_page, details_tool, session.server)
        return await self._cache.listing(array, session.settings, context)

    def _request_for(self, reply: object, was_cut: bool, channel: Channel) -> ListRequest | None:
        """The tools/list that a message answers with tools, if it does."""
        if not isinstance(reply, dict) or "method" in reply:
            return None
        watches, key = channel.watches, jsonrpc.request_id(reply)
        if not (was_cut or isinstance(member(reply, "result", "tools"), list)):
            if key is not None:
                if key in watches.unanswered_lists:
                    self._health.replied(channel.session.record, "tools/list", reply)
                channel.list_answered(key)  # With an error.
            return None
        if key is not None and (request := watches.lists.get(key)):
            return request
        if "content" in reply["result"]:
            return None
        if key is not None and (request := watches.unanswered_lists.get(jsonrpc.as_number(key))):
            return request
        if channel.session.hides_tools:  # The client may well accept it.
            return ListRequest(reply.get("id"), first_page=True, caller=b"unknown")
        if channel.resumed or (channel.exchange and watches.unanswered_lists):
            self.report_untrimmed(channel.session, "its id is not that of a tools/list that mcp-trim saw")
        return None

    def unreadable(self, start: bytes | None, channel: Channel, reason: str) -> bytes | None:
        """A message can't be read. Returns the error to send in its place, or None to let it pass.

        `start` is as much of it as is held, or None if it is in an encoding that we don't know.
        """
        if not (channel.watches.unanswered_lists or channel.resumed or channel.session.hides_tools):
            return None
        if start is not None and not _may_be_a_list(start, channel):
            return None
        replacement = self._failed(start or b"", channel, reason)
        return replacement if channel.session.hides_tools else None

    def _failed(self, body: bytes, channel: Channel, reason: str) -> bytes:
        """What the client gets for a list that can't be trimmed: the original, unless it hides tools."""
        self.report_untrimmed(channel.session, reason)
        asked = jsonrpc.id_near(body)
        if oldest := next(iter(channel.watches.unanswered_lists.items()), None):
            channel.list_answered(oldest[0])
            asked = {"id": oldest[1].id}
            if oldest[1].first_page and channel.session.listed_with.serves_brief:
                channel.session.given = None  # Its tools no longer take keys.
        if not channel.session.hides_tools:
            return body
        cause = (
            f"mcp-trim: the tool list was held back, since the tools that you hide can't be taken out of it: "
            f"{reason}. Mend the server's list, or remove `tools.hide` and `tools.only` from the config."
        )
        error = jsonrpc.dumps(jsonrpc.error_reply(asked, cause))
        return _with_neighbours(error, body) if jsonrpc.is_batch(body) else error

    def report_untrimmed(self, session: Session, reason: str) -> None:
        record, session.got_untrimmed = session.record, True
        self._health.withdraw(record)
        log.warning("list_untrimmed", upstream=record.upstream, session=record.id, reason=reason)
        for recorder in self._recorders:
            recorder.record_failure(record)

    def _report(self, session: Session, listing: Listing, first_page: bool, around: int) -> None:
        before, after = around + len(listing.original), around + len(listing.served)
        record = ListRecord(session.record, time.time(), listing, first_page, before, after)
        self._health.report(session.record)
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
            reason = f"{len(listing.failures)} tools, such as {label(tool)}: {why}"
            self.report_untrimmed(session, reason)


def _note_given(session: Session, listing: Listing, request: ListRequest, result: Message) -> None:
    if request.first_page or not session.given:
        session.given = GivenList(
            session.settings, request.caller, from_start=request.first_page, details_tool=listing.details_tool
        )
        session.got_untrimmed = False
        session.may_hold_keys |= session.settings.serves_brief
        session.matched_entries.clear()
    given = session.given
    if given.caller != request.caller:  # Pages of two callers must not be taken for one list.
        given.caller = b"mixed"
    if len(given.pages) < paging.PAGES:
        given.pages.append((weakref.ref(listing), paging.cache_hints(result)))
    given.complete = given.from_start and result.get("nextCursor") is None
    session.matched_entries |= listing.matched
    for entry in entries(listing.settings) if given.complete else ():
        if entry not in session.matched_entries:
            log.warning("matches_nothing", upstream=session.record.upstream, entry=entry)


def _may_be_a_list(start: bytes, channel: Channel) -> bool:
    if channel.exchange and channel.watches.unanswered_lists:
        return b'"tools"' in start or len(start) > 1_000_000  # A short one is an error page.
    tools = jsonrpc.TOOLS_ARRAY.search(start)
    is_json = start[:1_000].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[")  # And not a line of a log.
    return bool(tools and is_json and not _NOT_A_LIST.search(start, 0, tools.start()))


def _with_neighbours(error: bytes, batch: bytes) -> bytes:
    """The other replies of a batch still reach the client, if they can be told apart."""
    try:
        others = [item for item in jsonrpc.items(batch) if not jsonrpc.TOOLS_ARRAY.search(item)]
    except ValueError:
        others = []
    return b"[%s]" % b",".join([error, *others])
