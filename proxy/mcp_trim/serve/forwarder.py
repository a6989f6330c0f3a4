"""Sends requests upstream as one client: with its headers, to its URL."""

from multidict import CIMultiDict
from yarl import URL

from mcp_trim.net import bodies
from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.pipeline.channel import Channel, HttpRefusal, NoAnswerError
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import headers


def _refusal_in(reply: Reply) -> HttpRefusal | None:
    """The client acts on these, by signing in or starting a new session."""
    challenge = {name: reply.headers[name] for name in ("WWW-Authenticate",) if name in reply.headers}
    return HttpRefusal(reply.status, challenge) if reply.status in (400, 401, 403, 404) else None


class Forwarder:
    """It refers to no channel or request, since that cycle would keep bodies in memory."""

    def __init__(
        self, link: Link, url: URL, sent_headers: CIMultiDict[str], interceptor: Interceptor, *, legacy: bool
    ) -> None:
        """`legacy` is for 2024-11-05, where replies come on the client's stream."""
        self.url, self.headers = url, sent_headers
        self._link, self._interceptor, self._legacy = link, interceptor, legacy

    def credentials(self) -> bytes:
        return headers.credentials(self.headers, self.url) + self._link.login_mark()

    async def send_ours(self, channel: Channel, request: Message) -> None:
        """Carries `Channel.ask`."""
        sent = headers.rerouted(self.headers, {"Mcp-Method": request["method"]})
        headers.offer_what_we_decode(sent)
        body, caller = jsonrpc.dumps(request), channel.session.record.id
        try:
            async with await self._link.request("POST", self.url, sent, body, caller) as reply:
                if not reply.ok:
                    raise NoAnswerError(f"the upstream answered HTTP {reply.status}", _refusal_in(reply))
                if self._legacy or reply.status == 202:  # The result will come on the client's GET stream.
                    return
                async for said in bodies.replies(reply, self.url, sent):
                    if await self._interceptor.from_server(said, channel) is None:
                        return
                    if any("method" in message and "id" in message for message in jsonrpc.messages(said)):
                        raise NoAnswerError("the upstream has a question that only the client can answer")
        except UpstreamError as error:
            raise NoAnswerError(error.message) from None
        if request["id"] in channel.watches.replies:
            raise NoAnswerError("the upstream's reply held no result")
