"""The interceptor as the stdio relay's threads use it. This is the slow import."""

import asyncio
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from mcp_trim.base import limits, logs
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import WrapReloader
from mcp_trim.ledger import Ledger
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.net.pipes import Writer
from mcp_trim.pipeline.channel import Channel, Decision, Session
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.protocol import jsonrpc

_Result = TypeVar("_Result")


def _line(message: bytes) -> bytes:
    return message if message.endswith(b"\n") else message + b"\n"


class Inspector:
    def __init__(
        self, name: str, config_file: Path | None, flags: dict[str, object], client: Writer, server: Writer
    ) -> None:
        logs.configure()
        sys.setswitchinterval(0.001)
        self._name, self._client, self._server = name, client, server
        self._reloader = WrapReloader(name, config_file, flags, self._apply)
        config = self._reloader.config
        self._ledger = Ledger(config.settings.retention_days)
        self._interceptor = Interceptor([self._ledger])
        self._channel = Channel(Session(SessionRecord(name, "stdio")), config.upstream(name), self._send_ours)
        self._in_order = ThreadPoolExecutor(1)
        self._room = threading.Semaphore(limits.WATCHED_REQUESTS)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def note_greeting(self, request: bytes, reply: bytes) -> None:
        """The first line each way has been relayed already, while this module loaded."""
        self._run(self._interceptor.from_client(request, jsonrpc.messages(request), self._channel))
        self._run(self._interceptor.from_server(reply, self._channel))

    def from_client(self, line: bytes) -> None:
        self._reloader.current()
        messages = jsonrpc.messages(line)
        if self._channel.settings.gated and any("method" in message for message in messages):
            # The gate may have to ask the server, and the server may first need a reply from the client.
            # So requests queue here, and this thread goes on reading.
            self._room.acquire()
            self._in_order.submit(self._decide, line, messages).add_done_callback(
                lambda _: self._room.release()
            )
        else:
            self._decide(line, messages)

    def _decide(self, line: bytes, messages: list[jsonrpc.Message]) -> None:
        decision: Decision = self._run(self._interceptor.from_client(line, messages, self._channel))
        if decision.answer:
            self._client.write(_line(decision.answer))
        if decision.forward:
            self._server.write(line if decision.forward is line else _line(decision.forward))

    def from_server(self, line: bytes) -> None:
        if result := self._run(self._interceptor.from_server(line, self._channel)):
            self._client.write(result)

    def too_large(self) -> None:
        self._loop.call_soon_threadsafe(self._interceptor.too_large, self._channel)

    def finish_sending(self) -> None:
        self._in_order.shutdown()

    def close(self) -> None:
        self._ledger.close()

    async def _send_ours(self, request: jsonrpc.Message) -> None:
        await asyncio.to_thread(self._server.write, _line(jsonrpc.dumps(request)))

    def _apply(self, config: Config) -> None:
        self._channel.settings = config.upstream(self._name)
