"""The interceptor as the stdio relay's threads use it. This is the slow import."""

import asyncio
import sys
import threading
import time
from pathlib import Path

from mcp_trim.base import limits, logs, memory
from mcp_trim.base.errors import UserError, label
from mcp_trim.config import last_valid
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import Reloader, config_for_wrap
from mcp_trim.ledger import Ledger
from mcp_trim.ledger.recorder import record_state_now
from mcp_trim.ledger.records import UNKNOWN_CLIENT, SessionRecord
from mcp_trim.listing.disk_cache import cached_listing
from mcp_trim.pipeline.channel import Channel, Decision
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.pipeline.session import Session
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.revisions import CLIENT_INFO
from mcp_trim.wrap.eager import EagerLoop, OrderedQueue
from mcp_trim.wrap.pipes import Stream, Writer
from mcp_trim.wrap.stray_text import StrayText

_TICK_SECONDS = 1


def _line(message: bytes) -> bytes:
    return message if message.endswith(b"\n") else message + b"\n"


def report_early(name: str, greeting: bytes, problem: str) -> None:
    """For a server that fails before its inspector is there."""
    params = jsonrpc.first(greeting).get("params")
    client = jsonrpc.member(params, "clientInfo") or jsonrpc.member(params, "_meta", CLIENT_INFO)
    client_name = label(jsonrpc.member(client, "name")) or UNKNOWN_CLIENT
    record_state_now(SessionRecord(name, "stdio", client_name), problem)


class Inspector:
    def __init__(
        self, name: str, config_file: Path | None, flags: dict[str, object], client: Writer, server: Writer
    ) -> None:
        logs.configure()
        sys.setswitchinterval(0.001)
        self._name, self._client, self._server = name, client, server
        config, problem = config_for_wrap(name, config_file, **flags)
        self._reloader = Reloader(config, self._apply, last_valid.settings_in, problem)
        self._reloading = threading.Lock()
        self._ledger = Ledger(config.settings.retention_days, config.path, config.flags)
        self._interceptor = Interceptor([self._ledger], cached_listing)
        self._session = Session(SessionRecord(name, "stdio"))
        self._channel = Channel(self._session, config.upstream(name), self._send_ours)
        self._stray_text = StrayText()
        self._loop = EagerLoop()
        self._requests = OrderedQueue(self._loop)
        threading.Thread(target=self._tick, daemon=True).start()

    def note_greeting(self, request: bytes, reply: bytes) -> None:
        """The first line each way has been relayed already, while this module loaded."""
        self._loop.run(self._interceptor.from_client(request, jsonrpc.messages(request), self._channel))
        self._loop.run(self._interceptor.from_server(reply, self._channel))

    def from_client(self, line: bytes | Stream) -> None:
        """Raises UserError if the session can't go on."""
        with self._reloading:
            self._reloader.current()
        if isinstance(line, Stream):
            self._stream_from_client(line)
            return

        def carry_out(decision: Decision) -> None:
            if decision.answer:
                self._client.write(_line(decision.answer))
            if decision.forward:
                self._server.write(line if decision.forward is line else _line(decision.forward))

        messages = jsonrpc.messages(line)
        deciding = self._interceptor.from_client(line, messages, self._channel)
        if len(messages) == 1 and jsonrpc.is_reply(messages[0]):  # The server may be waiting for it.
            carry_out(self._loop.run(deciding))
        else:
            self._requests.submit(deciding, carry_out, len(line))

    def _stream_from_client(self, stream: Stream) -> None:
        if stream.framed:
            if self._session.hides_tools:
                raise UserError(
                    "The client frames its messages with Content-Length, and mcp-trim can't hide tools in "
                    "those. Use a server that takes one message per line, or remove `tools.hide` and "
                    "`tools.only` from its config."
                )
            reason = "messages are framed with Content-Length"
            self._interceptor.reporter.untrimmed(self._session.record, reason)
        if stream.framed or not self._interceptor.steps.on(self._session):
            self._server.write(stream.pieces())
            return
        line = bytearray()
        for piece in stream.pieces():
            line += piece if len(line) <= limits.REQUEST_BYTES else b""
        if len(line) <= limits.REQUEST_BYTES:
            self.from_client(bytes(line))
        else:
            cause = f"mcp-trim: the request is over the limit of {limits.REQUEST_BYTES // limits.MB} MB."
            error = jsonrpc.error_reply(jsonrpc.id_near(stream.start), cause)
            self._client.write(_line(jsonrpc.dumps(error)))

    def from_server(self, line: bytes | Stream) -> None:
        if self._session.hides_tools and self._holds_back(line):
            if isinstance(line, Stream):
                line.discard()
        elif isinstance(line, bytes):
            if result := self._loop.run(self._interceptor.from_server(line, self._channel)):
                self._client.write(line if result is line else _line(result))
        elif error := self._interceptor.too_large(None if line.framed else line.start, self._channel):
            self._client.write(_line(error))
            line.discard()
        else:
            self._client.write(line.pieces())

    def _holds_back(self, line: bytes | Stream) -> bool:
        is_due = bool(self._channel.watches.unanswered_lists)
        if isinstance(line, bytes):
            return self._stray_text.holds_back(line, list_is_due=is_due)
        return not line.framed and self._stray_text.holds_back(line.start, list_is_due=is_due)

    def _answer_lost_list(self, *, ended: bool = False) -> None:
        is_due = bool(self._channel.watches.unanswered_lists)
        if self._stray_text.has_lost_a_list(list_is_due=is_due, ended=ended):
            reason = "it is spread over several lines, or has other text on its line"
            if error := self._interceptor.unreadable(None, self._channel, reason):
                self._client.write(_line(error))

    def finish_sending(self) -> None:
        self._requests.join()

    def report(self, problem: str) -> None:
        self._interceptor.health.lost(self._session.record, problem)

    def close(self) -> None:
        self._answer_lost_list(ended=True)
        self._ledger.close()

    async def _send_ours(self, _channel: Channel, request: jsonrpc.Message) -> None:
        await asyncio.to_thread(self._server.write, _line(jsonrpc.dumps(request)))

    def _apply(self, config: Config) -> None:
        self._channel.use(config.upstream(self._name))
        self._ledger.keep_for(config.settings.retention_days)

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self._reloading:
                self._reloader.current()
            self._interceptor.health.report_silence()
            self._answer_lost_list()
            memory.release_free_memory()
            if notification := self._interceptor.list_changed(self._channel):
                self._client.write(_line(notification))
