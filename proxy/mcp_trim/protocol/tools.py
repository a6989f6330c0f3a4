"""What a tool's annotations and `_meta` say of it."""

from typing import Any

from mcp_trim.protocol.jsonrpc import member

Tool = dict[str, Any]
_APP_KEYS = ("ui", "ui/resourceUri", "openai/outputTemplate", "openai/widgetAccessible")


def is_marked_read_only(tool: object) -> bool:
    return member(tool, "annotations", "readOnlyHint") is True


def has_app_view(tool: object) -> bool:
    """Whether an MCP app shows this tool or calls it. An app knows nothing of our keys."""
    return any(member(tool, "_meta", key) for key in _APP_KEYS)


def is_for_app_only(tool: object) -> bool:
    """The client keeps such a tool from the model, and so must we."""
    visibility = member(tool, "_meta", "ui", "visibility")
    return isinstance(visibility, list) and "model" not in visibility
