"""What differs between MCP's revisions, as far as we need to know."""

from mcp_trim.protocol.jsonrpc import Message, member

# 2026-07-28 has no `initialize`. Each request carries these keys in its `_meta`.
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
REVISION = "io.modelcontextprotocol/protocolVersion"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"


def is_stateless(request: Message) -> bool:
    return bool(member(request, "params", "_meta", REVISION))
