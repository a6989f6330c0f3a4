"""Decides, for each call, whether to pass it on, rewrite it, or answer it here."""

from collections.abc import Callable

from mcp_trim import wire
from mcp_trim.channel import Channel, Decision
from mcp_trim.listing import is_hidden
from mcp_trim.records import SessionRecord


class Gate:
    def __init__(self, count_call: Callable[[SessionRecord, object], None]) -> None:
        self._count_call = count_call

    async def decide(self, body: bytes, channel: Channel) -> Decision:
        for message in wire.messages(body):
            if message.get("method") == "tools/call":
                name = wire.member(message, "params", "name")
                if is_hidden(name, channel.settings.tools):
                    return Decision(None, wire.dumps(wire.error_reply(message, f"{name} is hidden.", -32602)))
                self._count_call(channel.session.record, name)
        return Decision(body)

    def notice(self, body: bytes, channel: Channel) -> None:
        """Sees each message from the upstream."""
