"""One message from a client, on its way through the steps."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mcp_trim.pipeline.channel import Channel
from mcp_trim.pipeline.failures import Details
from mcp_trim.pipeline.tool_list import ToolList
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
    details: Details | None = None  # Of a tool that the client's list doesn't have whole.
    has_read_details: bool = False
    cancelled: bool = False
    arrived: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        self.is_call = self.message.get("method") == "tools/call"
        self.name: str = jsonrpc.member(self.message, "params", "name")  # Of the tool that a call names.

    @property
    def id(self) -> object:
        """As the client wrote it."""
        key = self.message.get("id")
        return self.exact().get("id") if isinstance(key, float) else key

    @cached_property
    def tools(self) -> ToolList:
        """The list that this caller has."""
        channel = self.channel
        return channel.session.tool_list(channel.caller(self.message), shared=channel.is_shared(self.message))

    def exact(self) -> Message:
        """Slower than `message`, and fit to be written back."""
        message: Message = jsonrpc.loads(self.body)
        return message
