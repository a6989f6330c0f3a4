"""While tools are hidden, what a server prints reaches the client only if it starts a message.

A list may be spread over several lines or follow other text, and then no tool can be taken out of it.
"""

import math
import re
import time

from mcp_trim.protocol import jsonrpc

_MESSAGE_START = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*+\{\s*+"(?:jsonrpc|id|result|error|method|params)"')
_PATIENCE_SECONDS = 1  # For the real reply, since some servers print a log of it first.


class StrayText:
    def __init__(self) -> None:
        self._list_overdue_at = math.inf

    def holds_back(self, line: bytes, *, list_is_due: bool) -> bool:
        if _MESSAGE_START.match(line) or "jsonrpc" in jsonrpc.first(line):
            return False
        if list_is_due and b"inputSchema" in line:  # A log line that only speaks of tools lacks that.
            self._list_overdue_at = time.perf_counter() + _PATIENCE_SECONDS
        return True

    def has_lost_a_list(self, *, list_is_due: bool, ended: bool) -> bool:
        """Whether text that was held back must have been the reply to a tools/list."""
        if not list_is_due:
            self._list_overdue_at = math.inf
        return self._list_overdue_at < (math.inf if ended else time.perf_counter())
