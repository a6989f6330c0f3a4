"""What differs between MCP's revisions, as far as we need to know."""

from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member

WITH_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS = "2026-07-28"
HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_REVISION = -32020, -32021, -32022

# 2026-07-28 has no `initialize`. Each request carries these keys in its `_meta`.
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
LOG_LEVEL = "io.modelcontextprotocol/logLevel"
REVISION = "io.modelcontextprotocol/protocolVersion"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"


def is_stateless(request: Message) -> bool:
    return bool(member(request, "params", "_meta", REVISION))


def http_status(error: object) -> int:
    """For a reply with this `error`, or with none. Before 2026-07-28 it is always 200."""
    code = member(error, "code")
    if code == jsonrpc.METHOD_NOT_FOUND:
        return 404
    malformed = jsonrpc.PARSE_ERROR, jsonrpc.INVALID_REQUEST, jsonrpc.INVALID_PARAMS
    return 400 if code in (*malformed, HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_REVISION) else 200
