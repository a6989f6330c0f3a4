"""The one place that reads MCP messages. It knows no transport."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mcp_trim.base import limits
from mcp_trim.base.errors import printable
from mcp_trim.base.logs import fault, log
from mcp_trim.ledger.records import ListRecord, Recorder, SessionRecord
from mcp_trim.listing.cache import ListCache
from mcp_trim.listing.choices import entries
from mcp_trim.listing.result import Listing
from mcp_trim.pipeline.channel import Channel, Decision, ListWatch, Session
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member

if TYPE_CHECKING:
    from mcp_trim.pipeline.gate import Gate

CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
REVISION = "io.modelcontextprotocol/protocolVersion"


def label(value: object) -> str:
    """A name that someone else chose, made fit to log and store."""
    return printable(value[: limits.NAME_CHARACTERS]) if isinstance(value, str) else ""


def _identify(session: SessionRecord, client: object, revision: object) -> None:
    session.client = label(member(client, "name")) or session.client
    session.client_version = label(member(client, "version")) or session.client_version
    session.revision = label(revision) or session.revision


class Interceptor:
    def __init__(self, recorders: Sequence[Recorder] = ()) -> None:
        self._recorders = recorders
        self._cache = ListCache()
        self._gate: Gate | None = None

    async def from_client(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """`messages` is `jsonrpc.messages(body)`, which the relay has needed already."""
        for key, request in jsonrpc.requests(messages):
            self._note_request(request, key, channel)
        if not channel.settings.gated:
            return Decision(body)
        if self._gate is None:
            from mcp_trim.pipeline import gate  # Its libraries load only for those who turn it on.

            self._gate = gate.Gate(self._count_call)
        decision = await self._gate.decide(body, messages, channel)
        if decision.answer and channel.watches.lists:
            return decision._replace(answer=await self._with_lists_trimmed(decision.answer, channel))
        return decision

    async def from_server(self, body: bytes, channel: Channel) -> bytes | None:
        """What the client gets: the same object if nothing changed, and None for a reply that was ours."""
        if self._gate and channel.settings.gated:
            self._gate.notice(body, channel)
        if channel.watches.replies and not self._show_replies(body, channel):
            return None
        return await self._with_lists_trimmed(body, channel) if channel.watches.lists else body

    def too_large(self, channel: Channel) -> None:
        """A relay is passing on a message that it would not hold."""
        self.unread(channel, f"a message is over the limit of {limits.LIST_BYTES // limits.MB} MB")

    def unread(self, channel: Channel, reason: str) -> None:
        """A message passes unread. That matters only if it may be a list that the client waits for."""
        if not all(watch.answered for watch in list(channel.watches.lists.values())):
            self._untrimmed(channel.session, reason)

    def _untrimmed(self, session: Session, reason: str) -> None:
        log.warning(
            "list_untrimmed", upstream=session.record.upstream, session=session.record.id, reason=reason
        )
        for recorder in self._recorders:
            recorder.record_failure(session.record)

    def _note_request(self, request: Message, key: jsonrpc.RequestId, channel: Channel) -> None:
        method, params, record = request["method"], request.get("params"), channel.session.record
        channel.forget(key)
        if meta := member(params, "_meta"):
            _identify(record, member(meta, CLIENT_INFO), member(meta, REVISION))
        # With the gate on, it counts the tool that really runs.
        if method == "tools/call" and not channel.settings.gated:
            self._count_call(record, member(params, "name"))
        elif method == "tools/list":
            channel.watch_list(key, first_page=member(params, "cursor") is None)
        elif method == "initialize":
            _identify(record, member(params, "clientInfo"), member(params, "protocolVersion"))

            def note_agreed_revision(reply: Message, _body: bytes) -> bool:
                _identify(record, None, member(reply, "result", "protocolVersion"))
                return True

            channel.watch_reply(key, note_agreed_revision)

    def _count_call(self, session: SessionRecord, tool: object) -> None:
        if name := label(tool):
            for recorder in self._recorders:
                recorder.record_call(session, name)

    def _show_replies(self, body: bytes, channel: Channel) -> bool:
        """Hand replies to their watches, and say whether the client should get the body."""
        for_client = True
        for message in jsonrpc.messages(body):
            key = None if "method" in message else jsonrpc.request_id(message)
            if key is not None and (watch := channel.take_reply_watch(key)):
                for_client &= watch(message, body)
        return for_client

    async def _with_lists_trimmed(self, body: bytes, channel: Channel) -> bytes:
        if b'"tools"' not in body:
            return body
        try:
            cut = jsonrpc.Cut(body, self._cache.known())
            pages = []
            for reply in cut.outline if isinstance(cut.outline, list) else [cut.outline]:
                index = cut.index(member(reply, "result"))
                key = None if index is None else jsonrpc.request_id(reply)
                if index is not None and key is not None and (watch := channel.watches.lists.get(key)):
                    listing = await self._cache.listing(cut.arrays[index], watch.settings)
                    cut.arrays[index] = listing.served
                    pages.append((listing, watch, reply))
        except ValueError:
            self.unread(channel, "it is not valid JSON, or is nested too deeply")
            return body
        except Exception as error:  # Whatever went wrong, the client still gets its list.
            self._untrimmed(channel.session, fault(error))
            return body
        for listing, watch, reply in pages:
            watch.answered = True
            around = len(body) - len(listing.original)
            if isinstance(cut.outline, list):  # In a batch, a list is not charged for its neighbours.
                around = len(jsonrpc.dumps({**reply, "result": {**reply["result"], "tools": 0}})) - 1
            self._report(channel.session, listing, watch, around)
            self._report_unmatched(channel.session, listing, watch, reply["result"].get("nextCursor") is None)
        return cut.body() if pages else body

    def _report(self, session: Session, listing: Listing, watch: ListWatch, around: int) -> None:
        before, after = around + len(listing.original), around + len(listing.served)
        record = ListRecord(session.record, time.time(), listing, watch.first_page, before, after)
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
            tool, reason = listing.failures[0]
            self._untrimmed(session, f"{len(listing.failures)} tools, such as {label(tool)}: {reason}")

    def _report_unmatched(
        self, session: Session, listing: Listing, watch: ListWatch, last_page: bool
    ) -> None:
        if watch.first_page:
            session.matched_entries.clear()
        session.matched_entries |= listing.matched
        for entry in entries(listing.settings) if last_page else ():
            if entry not in session.matched_entries:
                log.warning("matches_nothing", upstream=session.record.upstream, entry=entry)
