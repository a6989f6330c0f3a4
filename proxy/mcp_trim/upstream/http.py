"""A remote server, with its stored login."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import ClientSession
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import files
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net.link import Reply
from mcp_trim.net.remote import HttpReply, Remote
from mcp_trim.oauth import login_files

if TYPE_CHECKING:
    from mcp_trim.oauth.bearer import Bearer


class HttpLink(Remote):
    """Requests carry the stored login, unless the client or the config has an Authorization of its own."""

    def __init__(
        self, name: str, settings: UpstreamSettings, client: ClientSession, config_file: Path | None = None
    ) -> None:
        super().__init__(name, settings, client, config_file)
        self.login_file = login_files.path_for(self)
        self._login_path = str(self.login_file)  # Each request looks for it, and a string is quicker.
        self._login_problem: tuple[str, files.Stamp | None] = "", None

    @property
    def problem(self) -> str:
        """The need for a login ends with a new one."""
        text, stamp = self._login_problem
        solved = self._problem == text and files.stamp(self.login_file) not in (stamp, None)
        return "" if solved else self._problem

    def login_mark(self) -> bytes:
        return repr(files.stamp(self.login_file)).encode()

    @cached_property
    def _bearer(self) -> "Bearer":
        from mcp_trim.oauth.bearer import Bearer  # Only for an upstream that has a login or refuses us.

        return Bearer(self)

    async def request(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes = b"", caller: str = ""
    ) -> Reply:
        uses_login = not self.has_authorization and "Authorization" not in headers
        try:
            if uses_login and os.access(self._login_path, os.F_OK):  # A `stat` that fails costs far more.
                return HttpReply(self, await self._bearer.request(method, url, headers, body))
            response = await self.send(method, url, headers, body)
            if uses_login and response.status in (401, 403):
                response = await self._bearer.checked(response, body, signed_in=False)
            return HttpReply(self, response)
        except login_files.LoginNeededError as error:
            self._login_problem = error.message, files.stamp(self.login_file)
            raise
