"""Finds the tool lists among the upstream's replies, and swaps in the trimmed ones."""

import json

from mcp_trim.base.logs import fault, log
from mcp_trim.listing.cache import ListCache
from mcp_trim.listing.choices import unmatched
from mcp_trim.listing.result import Listing, list_context
from mcp_trim.pipeline.channel import Channel, on_event_loop
from mcp_trim.pipeline.reporter import Reporter
from mcp_trim.pipeline.session import Session
from mcp_trim.pipeline.untrimmed import Untrimmed
from mcp_trim.pipeline.watches import ListRequest
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member

_NOT_JSON = "it is not valid JSON in UTF-8, or is nested too deeply"


class ListReplies:
    def __init__(self, cache: ListCache, reporter: Reporter) -> None:
        self.untrimmed = Untrimmed(reporter)
        self._reporter = reporter
        self._cache = cache

    async def trimmed(self, body: bytes, channel: Channel) -> bytes:
        """The same object if it holds no list."""
        watches, session = channel.watches, channel.session
        expected = watches.lists or channel.resumed or session.hides_tools
        if not watches.unanswered_lists and not (expected and b'"tools"' in body):
            return body
        await on_event_loop()
        pages = []
        try:
            cut = jsonrpc.Cut(body, self._cache.known())
            for reply, index in cut.messages():
                if not (isinstance(reply, dict) and ("result" in reply or "error" in reply)):
                    continue
                if index is None and not isinstance(member(reply, "result", "tools"), list):
                    self._note_other_reply(reply, channel)
                elif request := self._request_for(reply, channel):
                    if index is None:
                        return self.untrimmed.failed(body, channel, "its `tools` key is escaped") or body
                    listing = await self._listing(cut.arrays[index], request, session)
                    cut.arrays[index] = listing.served
                    pages.append((listing, request, reply))
        except ValueError as error:
            return self._unreadable(body, channel, error) or body
        except Exception as error:
            return self.untrimmed.failed(body, channel, fault(error)) or body

        for listing, request, reply in pages:
            watches.unanswered_lists.take(jsonrpc.request_id({"id": request.id}))
            envelope_bytes = len(body) - len(listing.original)
            if isinstance(cut.outline, list):  # In a batch, a list is not charged for its neighbours.
                envelope_bytes = len(jsonrpc.dumps({**reply, "result": {**reply["result"], "tools": 0}})) - 1
            is_last = not reply["result"].get("nextCursor")
            self._reporter.trimmed(session, listing, envelope_bytes, request.first_page, is_last)
            given = session.add_page(listing, request, reply["result"])
            for entry in unmatched(session.settings, given.matched_entries) if given.complete else ():
                log.warning("matches_nothing", upstream=session.record.upstream, entry=entry)
        return cut.body() if pages else body

    def _unreadable(self, body: bytes, channel: Channel, error: ValueError) -> bytes | None:
        due = len(unanswered := channel.watches.unanswered_lists)
        refusal = self.untrimmed.unreadable(body, channel, _NOT_JSON)
        # A client may well read what is only too deep for us, or not in UTF-8.
        if isinstance(error, json.JSONDecodeError) and len(unanswered) < due:
            self._reporter.health.answered_badly(channel.session.record, "tools/list", "invalid JSON")
        return refusal

    async def _listing(self, array: bytes, request: ListRequest, session: Session) -> Listing:
        settings, details_tool = session.settings, session.listed.given.details_tool if session.listed else ""
        context = list_context(settings, request.first_page, details_tool, session.server, *session.taken)
        return await self._cache.listing(array, settings, context)

    def _note_other_reply(self, reply: Message, channel: Channel) -> None:
        """It holds no tools. If it answers a tools/list all the same, it is an error."""
        health, record = self._reporter.health, channel.session.record
        if not (asked := channel.watches.unanswered_lists.take(jsonrpc.request_id(reply))):
            return
        if asked.first_page and member(reply, "error", "code") == jsonrpc.METHOD_NOT_FOUND:
            health.passed(record, "list")  # A server need have no tools.
        else:
            health.replied(record, "tools/list", reply)

    def _request_for(self, reply: Message, channel: Channel) -> ListRequest | None:
        """The tools/list that a reply with tools answers, if any."""
        watches, key = channel.watches, jsonrpc.request_id(reply)
        if request := watches.lists.get(key):
            return request
        respelled = key is not None and watches.unanswered_lists.get(jsonrpc.as_number(key))
        if "content" in reply["result"] and not (respelled and channel.session.hides_tools):
            return None  # A call's result.
        if respelled:
            return respelled
        if channel.session.hides_tools:  # The client may well accept it.
            return ListRequest(reply.get("id"), first_page=True, caller=b"unknown")
        if channel.resumed or watches.unanswered_lists:
            reason = "its id is not that of a tools/list that mcp-trim saw"
            self._reporter.untrimmed(channel.session.record, reason)
            channel.session.got_untrimmed = True
        return None
