"""The running proxy, as `install` sees it from outside."""

import asyncio
import os
import re

from aiohttp import ClientSession
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net import bodies
from mcp_trim.net.link import UpstreamError
from mcp_trim.net.remote import is_loopback
from mcp_trim.serve.access import TOKEN_HEADER, access_token
from mcp_trim.upstream.http import HttpLink
from mcp_trim.upstream.probe import SECONDS


def _place(url: URL) -> tuple[str, int | None]:
    host = url.host or ""
    return "localhost" if host in ("127.0.0.1", "::1", "0.0.0.0", "::") else host, url.port


def _known_token() -> str:
    """Never makes one, since that would not be the proxy's."""
    return access_token() if os.getenv("MCP_TRIM_TOKEN") or (files.data_dir() / "token").exists() else ""


def proxy_url(config: Config, given: str = "") -> URL:
    """Where the user says that the proxy is, or else where `serve` would put it."""
    settings = config.settings
    if not (given := given or settings.public_url):
        host = "127.0.0.1" if settings.host in ("0.0.0.0", "::", "") else settings.host
        return URL.build(scheme="http", host=host, port=settings.port)
    try:
        url = URL(given if "://" in given else f"http://{given}")
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.with_path(re.sub(r"(/mcp)?/*$", "", url.path, count=1))
    except ValueError:
        pass
    raise UserError("--proxy must be the proxy's address, such as http://127.0.0.1:8787")


class RunningProxy:
    def __init__(self, url: URL, ca_file: str, http: ClientSession) -> None:
        self.url = url
        self.token = ""  # Only if the proxy asks for one.
        self.answers = False
        self._ca_file = ca_file
        self._http = http

    def route(self, name: str) -> str:
        return str(self.url / "mcp" / name)

    def is_behind(self, url: str) -> bool:
        return _place(URL(url)) == _place(self.url) and URL(url).path.startswith((self.url / "mcp").path)

    def reach(self, url: str, headers: dict[str, str]) -> HttpLink:
        headers = {**headers, TOKEN_HEADER: self.token} if self.token else headers
        return HttpLink("", UpstreamSettings(url=url, headers=headers, ca_file=self._ca_file), self._http)

    async def _get(self, url: str) -> tuple[int, bytes]:
        """Status 0 if there is no answer."""
        proxy = self.reach(url, {})
        try:
            async with (
                asyncio.timeout(SECONDS),
                await proxy.request("GET", proxy.url, CIMultiDict()) as reply,
            ):
                return reply.status, await bodies.whole(reply)
        except (UpstreamError, TimeoutError):
            return 0, b""

    async def _routes(self) -> tuple[int, bytes]:
        """No upstream can have this name, and the refusal lists those that there are."""
        return await self._get(self.route("-"))

    async def problem(self) -> str:
        """Why it can't be used, or nothing."""
        status, text = await self._routes()
        self.answers = b"mcp-trim:" in text
        if not self.answers:
            return f"no proxy answers at {self.url}."
        if TOKEN_HEADER.encode() in text:
            self.token = _known_token()
            status, text = await self._routes()
        if TOKEN_HEADER.encode() in text:
            return f"the proxy at {self.url} needs its token. Set MCP_TRIM_TOKEN to the one in its banner."
        if status != 404:
            fix = "" if is_loopback(self.url.host or "") else " Add that name to its allowed_hosts."
            return f"the proxy at {self.url} answered HTTP {status}.{fix}"
        return ""

    async def serves(self, name: str) -> bool:
        return f"/mcp/{name}".encode() in (await self._routes())[1]
