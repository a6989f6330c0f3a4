"""The one place that reads MCP messages. Relays call it, and it knows no transport."""

import re
from collections.abc import AsyncIterator, Sequence

from mcp_trim.base.errors import label
from mcp_trim.ledger.records import Recorder
from mcp_trim.listing.cache import ListCache, MakeListing
from mcp_trim.listing.result import ServerInfo
from mcp_trim.pipeline.channel import Channel, Decision
from mcp_trim.pipeline.list_replies import ListReplies
from mcp_trim.pipeline.reporter import Reporter
from mcp_trim.pipeline.runner import StepRunner
from mcp_trim.pipeline.session import Session
from mcp_trim.pipeline.watches import ListRequest
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import CLIENT_INFO, REVISION, SERVER_INFO, SUBSCRIPTION_ID

_LIST_CHANGED = "notifications/tools/list_changed"
_SAYS_LIST_CHANGED = re.compile(rb'tools\\?/list_changed"')  # Within a result's text, the quote is escaped.


class Interceptor:
    def __init__(self, recorders: Sequence[Recorder], make_listing: MakeListing) -> None:
        self.reporter = Reporter(recorders)
        self.health = self.reporter.health
        cache = ListCache(make_listing)
        self._lists = ListReplies(cache, self.reporter)
        self.unreadable, self.too_large = self._lists.untrimmed.unreadable, self._lists.untrimmed.too_large
        self.steps = StepRunner(cache, self.reporter)

    async def from_client(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """`messages` is `jsonrpc.messages(body)`, which the relay has needed already."""
        for message in messages:
            if not jsonrpc.is_reply(message):
                self._note(message, channel)
        if not self.steps.on(channel.session):
            return Decision(body)
        decision = await self.steps.decide(body, messages, channel)
        if decision.answer:  # Under `on_demand` it may be the server's whole list.
            return decision._replace(answer=await self._lists.trimmed(decision.answer, channel))
        return decision

    async def from_server(self, body: bytes, channel: Channel) -> bytes | None:
        """What the client gets: the same object if nothing changed, and None for a reply that was ours."""
        self.notice_changes(body, channel)
        shown = channel.watches.show_replies(body) if channel.watches.replies else body
        return None if shown is None else await self._lists.trimmed(shown, channel)

    def notice_changes(self, data: bytes, channel: Channel) -> None:
        """Look for `list_changed` without parsing. A false alarm costs only a fetch of the list."""
        if self.steps.lists_are_read and b"list_changed" in data and _SAYS_LIST_CHANGED.search(data):
            self.steps.lists.changed(channel.session.record.upstream)

    async def noticing_changes(self, chunks: AsyncIterator[bytes], channel: Channel) -> AsyncIterator[bytes]:
        """Passes on a stream that isn't inspected."""
        seen = b""
        async for chunk in chunks:
            seen = seen[-len(_LIST_CHANGED) :] + chunk
            self.notice_changes(seen, channel)
            yield chunk

    @staticmethod
    def list_changed(channel: Channel) -> bytes | None:
        """The notification for a standing stream, if we would now give its client another list."""
        session, choices = channel.session, channel.session.settings.list_choices
        name_is_taken = session.listed and session.listed.given.details_tool in session.taken
        wanted = (choices, *session.taken)
        if wanted == channel.announced or (choices == session.listed_with.list_choices and not name_is_taken):
            return None
        channel.announced = wanted
        if channel.subscription is None and session.record.revision >= "2026":
            return None  # From then on, a client gets only what it subscribed to.
        params = None if channel.subscription is None else {"_meta": {SUBSCRIPTION_ID: channel.subscription}}
        return jsonrpc.dumps(jsonrpc.notification(_LIST_CHANGED, params))

    def _note(self, request: Message, channel: Channel) -> None:
        method, params, session = request["method"], request.get("params"), channel.session
        key = jsonrpc.request_id(request)
        if key is None:
            if method == "notifications/cancelled":
                channel.watches.unanswered_lists.take(jsonrpc.cancelled_id(request))
            return
        session.watches.forget(key)
        if (meta := member(params, "_meta")) and (member(meta, REVISION) or member(meta, CLIENT_INFO)):
            _identify(channel, meta.get(CLIENT_INFO), meta.get(REVISION))
        if method == "tools/call":
            self.steps.note_call(params, session)
            if not self.steps.on(session):  # The steps count the tool that really runs.
                self.reporter.call(session.record, member(params, "name"))
        elif method == "tools/list":
            self.steps.note_list(session)
            self.health.asked(session.record, "list", "`tools/list`")
            first_page = member(params, "cursor") is None
            channel.watches.watch_list(key, ListRequest(request["id"], first_page, channel.caller(request)))
        elif method in ("initialize", "server/discover"):
            _identify(channel, member(params, "clientInfo"), member(params, "protocolVersion"))
            self.health.asked(session.record, "greeting", f"`{method}`")

            def note_reply(reply: Message, body: bytes) -> bytes:
                self.health.replied(session.record, method, reply)
                _note_greeting(session, reply)
                return body

            channel.watches.watch_reply(key, note_reply)
        elif method == "subscriptions/listen" and member(params, "notifications", "toolsListChanged"):
            channel.subscription = request["id"]


def _identify(channel: Channel, client: object, revision: object) -> None:
    record = channel.session.record
    record.is_guessed &= not label(member(client, "name"))
    record.client = label(member(client, "name")) or record.client
    record.client_version = label(member(client, "version")) or record.client_version
    record.revision = label(revision) or record.revision
    channel.use(channel.upstream_settings)


def _note_greeting(session: Session, reply: Message) -> None:
    result = reply.get("result")
    session.record.revision = label(member(result, "protocolVersion")) or session.record.revision
    server = member(result, "serverInfo") or member(result, "_meta", SERVER_INFO)
    session.server = ServerInfo.of(server, member(result, "instructions"))
