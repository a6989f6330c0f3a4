"""What the client gets for a list that can't be trimmed: the original, or an error if it hides tools."""

import re

from mcp_trim.base import limits
from mcp_trim.pipeline.channel import Channel
from mcp_trim.pipeline.reporter import Reporter
from mcp_trim.protocol import jsonrpc

# Bare, or as the data of an SSE event.
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:(?:event|id|retry)?:.*\n)*data:)?\s*[{\[]")
# What stands before a "tools" array that belongs to a call's result, or to a request from the server.
_NOT_A_LIST = re.compile(rb'"content"\s*:\s*\[|"structuredContent"\s*:|"method"\s*:\s*"\w')
_GLUED = re.compile(rb'\}\s*+\{\s*+"')  # One object right after another, and not within a string.
_ERROR_PAGE_BYTES = 1_000_000  # No error page is longer.


class Untrimmed:
    """Each method returns the error to send in the message's place, or None to let the message pass."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def too_large(self, start: bytes | None, channel: Channel) -> bytes | None:
        return self.unreadable(start, channel, f"it is over the limit of {limits.LIST_BYTES // limits.MB} MB")

    def unreadable(self, start: bytes | None, channel: Channel, reason: str) -> bytes | None:
        """For any message. `start` is as much as is held, or None if we don't know its encoding."""
        return self.failed(start or b"", channel, reason) if _may_be_a_list(start, channel) else None

    def failed(self, body: bytes, channel: Channel, reason: str) -> bytes | None:
        """For a message that is taken to be a list."""
        session, request = channel.session, jsonrpc.id_near(body)
        self._reporter.untrimmed(session.record, reason)
        session.got_untrimmed = True
        if unanswered := channel.watches.unanswered_lists:
            key = jsonrpc.request_id(request)
            key = key if key in unanswered else next(iter(unanswered))  # Or else the oldest.
            asked = unanswered[key]
            unanswered.take(key)
            request = {"id": asked.id}
            if asked.first_page and session.listed_with.serves_brief:
                session.forget_lists()  # Its tools no longer take keys.
        if not session.hides_tools:
            return None
        cause = (
            f"mcp-trim: the tool list was held back, since the tools that you hide can't be taken out of it: "
            f"{reason}. Mend the server's list, or remove `tools.hide` and `tools.only` from the config."
        )
        error = jsonrpc.dumps(jsonrpc.error_reply(request, cause))
        return jsonrpc.array_of([error, *_other_replies(body)]) if jsonrpc.is_batch(body) else error


def _may_be_a_list(start: bytes | None, channel: Channel) -> bool:
    """A guess from the bytes, since they can't be parsed."""
    is_due = bool(channel.watches.unanswered_lists)
    if not (is_due or channel.resumed or channel.session.hides_tools):
        return False
    if start is None:
        return True
    if is_due and channel.exchange:  # It answers a tools/list, with the list or with an error page.
        return b'"tools"' in start or len(start) > _ERROR_PAGE_BYTES
    if not _JSON_START.match(start):  # A line of a log, perhaps.
        return False
    tools = jsonrpc.TOOLS_ARRAY.search(start)
    has_several = is_due and (start.count(b'"jsonrpc"') > 1 or _GLUED.search(start))
    if not has_several and _NOT_A_LIST.search(start, 0, tools.start() if tools else len(start)):
        return False
    return bool(tools) or jsonrpc.request_id(jsonrpc.id_near(start)) in channel.watches.unanswered_lists


def _other_replies(batch: bytes) -> list[bytes]:
    """They still reach the client, if they can be told apart."""
    try:
        return [item for item in jsonrpc.items(batch) if not jsonrpc.TOOLS_ARRAY.search(item)]
    except ValueError:
        return []
