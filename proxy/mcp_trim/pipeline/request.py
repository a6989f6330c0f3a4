"""One message from a client, on its way through the steps."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mcp_trim.listing.result import Definition
from mcp_trim.pipeline.channel import Channel
from mcp_trim.pipeline.session import GivenList
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message


@dataclass(eq=False)
class Request:
    body: bytes  # What the upstream gets, if no step stops it.
    message: Message  # A quick look at the body, which may have rounded a number.
    channel: Channel
    headers: Mapping[str, str] | None = None  # For a rewritten call, in place of the client's routing.
    own_tool: str | None = None  # Which of our tools it calls, whatever that is listed as.
    unwrapped: bool = False  # It came inside a call to one of our tools.
    definition: Definition | None = None  # Of a tool that the client has only in brief.
    cancelled: bool = False
    arrived: float = field(default_factory=time.monotonic)

    @property
    def name(self) -> str:
        """Of the tool that a call names."""
        name: str = self.message["params"]["name"]
        return name

    @cached_property
    def caller(self) -> bytes:
        return self.channel.caller(self.message)

    @property
    def id(self) -> object:
        """As the client wrote it."""
        key = self.message.get("id")
        return self.exact().get("id") if isinstance(key, float) else key

    @property
    def given(self) -> GivenList | None:
        """The list that this caller has, if we know it."""
        given = self.channel.session.given
        is_anothers = given and self.channel.is_shared(self.message) and given.caller != self.caller
        return None if is_anothers else given

    def exact(self) -> Message:
        """Slower than `message`, and fit to be written back."""
        message: Message = jsonrpc.loads(self.body)
        return message
