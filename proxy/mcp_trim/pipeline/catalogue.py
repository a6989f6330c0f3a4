"""One upstream's whole list of tools, as the steps read it. Its methods are slow enough for a thread."""

import threading
from typing import TYPE_CHECKING

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.definition_text import definition_text
from mcp_trim.listing.own_names import CALL, FIND, own_name
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.tools import is_for_app_only, is_marked_read_only

if TYPE_CHECKING:
    from mcp_trim.listing.finder import Finder


class Catalogue:
    """What needs the rules or the index is loaded and made at its first use."""

    def __init__(self, array: bytes, settings: UpstreamSettings) -> None:
        """Raises ValueError if the array can't be read."""
        self.weight = limits.cache_weight(len(array))
        self.names: set[str] = set()  # Of all tools.
        self.tools: dict[str, bytes] = {}  # Those for the model, as sent. Parsed, they take far more room.
        self.read_only: set[str] = set()
        # One at a time, since parsing a long list in one go would hold the GIL.
        for item in jsonrpc.items(array):
            tool = jsonrpc.loads(item)
            name = jsonrpc.member(tool, "name")
            if not isinstance(name, str):
                continue
            if not (is_for_app_only(tool) or is_hidden(name, settings.tools)):
                self.tools.setdefault(name, item)
            if is_marked_read_only(tool) and name not in self.names:
                self.read_only.add(name)
            else:  # Of two tools with one name, the server may run either.
                self.read_only.discard(name)
            self.names.add(name)
        self.find_name, self.call_name = own_name(FIND, self.names), own_name(CALL, self.names)
        self._settings = settings
        self._finder: Finder | None = None
        self._working = threading.Lock()

    def find(self, query: str) -> str:
        """The text of a `find_tools` result. For a tool's exact name, that is its definition."""
        from mcp_trim.listing.finder import Finder

        with self._working:
            self._finder = self._finder or Finder(self.tools.values(), self.names, self._settings)
            return self._finder.find(query)

    def details(self, name: str) -> str:
        """One tool, as `find_tools` has it."""
        from mcp_trim.listing.finder import at_safe

        return definition_text(at_safe([self.tools[name]], self._settings)[0])
