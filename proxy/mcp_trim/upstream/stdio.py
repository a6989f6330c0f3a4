"""Gets a tool list from a stdio server."""

import asyncio
import subprocess
import threading
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import Future
from contextlib import suppress

from mcp_trim.base import limits
from mcp_trim.base.errors import UserError
from mcp_trim.net.child import Child, default_name
from mcp_trim.net.pipes import Reader, Writer
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.upstream.client import Client, Fetched, first_understood

_GOODBYE_SECONDS = 1


class _Stdio(Client):
    def __init__(self, command: Sequence[str]) -> None:
        super().__init__(f"The command {default_name(command)}", command[1:])
        self._child = Child(command)
        self._reader = iter(Reader(self._child.output))
        self._writer = Writer(self._child.input)

    async def send(self, message: Message) -> None:
        await asyncio.to_thread(self._writer.write, jsonrpc.dumps(message) + b"\n")

    async def exchange(self, request: Message) -> AsyncGenerator[bytes, None]:
        await self.send(request)
        while line := await self._line():
            yield line
        status = await asyncio.to_thread(self._status)
        ended = "closed its output" if status is None else f"exited with status {status}"
        fix = "Run it alone to see why, and check that it serves MCP on stdio."
        raise UserError(f"{self.name} {ended} before it answered {request['method']}. {fix}")

    async def _line(self) -> bytes:
        """Read in a thread that nobody waits for, since a detached program may hold the pipe open."""
        read: Future[object] = Future()
        read.set_running_or_notify_cancel()
        threading.Thread(target=lambda: read.set_result(next(self._reader, b"")), daemon=True).start()
        line = await asyncio.wrap_future(read)
        if not isinstance(line, bytes):
            raise UserError(f"{self.name} sent a line over the limit of {limits.LIST_BYTES // limits.MB} MB.")
        return line

    def _status(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._child.process.wait(_GOODBYE_SECONDS)
        return self._child.process.returncode

    def close(self) -> None:
        """As MCP asks: close its input, wait a little, then end it."""
        threading.Thread(target=self._writer.close, daemon=True).start()  # A stuck write would block it.
        self._status()
        self._child.end_group()


async def from_command(command: Sequence[str], seconds: float) -> Fetched:
    """The server's stderr is ours, so that its own complaints are seen. Raises UserError."""
    client = _Stdio(command)
    try:
        return await first_understood([(client, "handshake"), (client, "stateless")], seconds)
    finally:
        client.close()
