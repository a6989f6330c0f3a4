"""Takes one request of a client's through the interceptor, and on to the upstream."""

from functools import partial

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.net import bodies
from mcp_trim.net.link import OWN_REQUEST, Link, Reply, UpstreamError
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.pipeline.channel import Channel, HttpRefusal, NoAnswerError
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.pipeline.session import Session
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import headers, legacy, reply_health
from mcp_trim.serve.compression import RequestBody
from mcp_trim.serve.delivery import Delivery
from mcp_trim.serve.responses import json_response, refusal


def _refusal_in(reply: Reply) -> HttpRefusal | None:
    """The client acts on these, by signing in or starting a new session."""
    challenge = {name: reply.headers[name] for name in ("WWW-Authenticate",) if name in reply.headers}
    return HttpRefusal(reply.status, challenge) if reply.status in (400, 401, 403, 404) else None


class Exchange:
    """Its channel refers to it. So it keeps neither that nor the request, or a cycle would hold the body."""

    def __init__(
        self,
        link: Link,
        interceptor: Interceptor,
        sent_headers: CIMultiDict[str],
        query: str,
        endpoint: legacy.Endpoint | None,
    ) -> None:
        self._link = link
        self._interceptor = interceptor
        self._headers = sent_headers
        self._endpoint = endpoint
        self._url = url = link.url
        if endpoint:
            self._url = link.own_url(endpoint.reply.url, endpoint.announced)
        elif query:
            self._url = URL(f"{url}{'&' if url.raw_query_string else '?'}{query}", encoded=True)

    async def send(
        self, request: web.BaseRequest, session: Session, received: RequestBody, messages: list[Message]
    ) -> Delivery | web.Response:
        """The upstream's reply, or our own answer. Raises UpstreamError."""
        link, endpoint, sent = self._link, self._endpoint, self._headers
        channel = Channel(
            session,
            link.settings,
            self._send_ours,
            credentials=self._credentials,
            exchange=request.method == "POST" and not endpoint,
            resumed="Last-Event-ID" in sent,
        )
        as_sent, body, problem = received
        if (problem or body is not as_sent) and (
            self._interceptor.steps.on(session) or link.settings.command
        ):
            if problem:
                status, cause = problem
                return refusal(status, f"The request can't be read, since {cause}. Send it uncompressed.")
            headers.forget_old_body(sent)
            as_sent = body  # What runs must be what the steps saw.
        decision = await self._interceptor.from_client(body, messages, channel)
        if endpoint and decision.answer:
            await endpoint.stream.deliver(decision.answer)
            decision = decision._replace(answer=None, refusal=None)
        if decision.forward is None:
            if decision.refusal:
                return web.Response(status=decision.refusal.status, headers=decision.refusal.headers)
            return json_response(decision.answer) if decision.answer else web.Response(status=202)
        forwarded = messages
        if decision.forward is not body:
            as_sent, forwarded = decision.forward, jsonrpc.messages(decision.forward)

        # An endpoint's replies come on its stream, but some servers repeat them in the POST's body.
        skips_body = endpoint and not session.hides_tools
        inspected = request.method == "GET" or (channel.inspected and not skips_body)
        inspected = inspected or bool(decision.answer)  # The rest of a batch, whose replies join ours.
        if inspected or self._interceptor.steps.follow_changes(session):
            headers.offer_what_we_decode(sent)
        if decision.headers is not None:
            sent = headers.rerouted(sent, decision.headers)
        if endpoint:
            endpoint.stream.expect(forwarded)
        reply = await self._forward(request, session, sent, as_sent, messages)
        if endpoint and not reply.ok:
            endpoint.stream.settle(dict(jsonrpc.requests(forwarded)))
        return Delivery(request, reply, self._interceptor, channel, inspected, forwarded, decision.answer)

    async def _forward(
        self,
        request: web.BaseRequest,
        session: Session,
        sent: CIMultiDict[str],
        body: bytes,
        messages: list[Message],
    ) -> Reply:
        health, record = self._interceptor.health, session.record
        if legacy.opens_stream(request) and not session.listed:
            health.asked(record, "connection", "a request for its event stream")
        try:
            reply = await self._link.request(request.method, self._url, sent, body, record.id)
        except LoginNeededError as error:
            if not legacy.opens_stream(request):
                raise
            health.unreachable(record, error.message)
            return legacy.RefusingStream(self._link, error)
        reply_health.note_reply(health, record, reply, request, messages)
        if not session.listed:
            self._link.on_exit(record.id, partial(health.lost, record))
        return reply

    def _credentials(self) -> bytes:
        return headers.credentials(self._headers, self._url) + self._link.login_mark()

    async def _send_ours(self, channel: Channel, request: Message) -> None:
        """Carries `Channel.ask`, with the client's headers."""
        sent = headers.rerouted(self._headers, {"Mcp-Method": request["method"]})
        headers.offer_what_we_decode(sent)
        if self._link.settings.command:  # It asks a question only once, so that must wait for the client.
            sent["Accept"] = OWN_REQUEST
        body, caller = jsonrpc.dumps(request), channel.session.record.id
        try:
            async with await self._link.request("POST", self._url, sent, body, caller) as reply:
                if not reply.ok:
                    raise NoAnswerError(f"the upstream answered HTTP {reply.status}", _refusal_in(reply))
                if self._endpoint or reply.status == 202:  # The result will come on the client's GET stream.
                    return
                async for said in bodies.replies(reply, self._url, sent):
                    if await self._interceptor.from_server(said, channel) is None:
                        return
                    if any("method" in message and "id" in message for message in jsonrpc.messages(said)):
                        raise NoAnswerError("the upstream has a question that only the client can answer")
        except UpstreamError as error:
            raise NoAnswerError(error.message) from None
        if request["id"] in channel.watches.replies:
            raise NoAnswerError("the upstream's reply held no result")
