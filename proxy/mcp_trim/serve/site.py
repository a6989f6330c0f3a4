"""What this proxy serves and where, kept in step with the config file."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from aiohttp import ClientSession, web
from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.base.logs import log
from mcp_trim.clients import EXAMPLES
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import Reloader
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.config.token import TOKEN_HEADER
from mcp_trim.net.link import Link
from mcp_trim.net.remote import ANY_ADDRESS, listening_url
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.protocol.proxy_status import ProxyStatus
from mcp_trim.upstream.client import masked
from mcp_trim.upstream.http import HttpLink
from mcp_trim.upstream.stdio_link import StdioLink, end_all
from mcp_trim.upstream.stdio_session import ChildSession

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_STDERR_CHARACTERS = 2_000


def _logged_stdio_link(route: str, settings: UpstreamSettings, children: list[ChildSession]) -> StdioLink:
    def log_stderr(line: bytes) -> None:
        if text := masked(line.decode(errors="replace").rstrip(), settings):
            log.info("server_stderr", upstream=link.name, line=text[:_STDERR_CHARACTERS])

    def log_problem(problem: str) -> None:
        log.warning("server_failed", upstream=link.name, reason=problem)

    link = StdioLink(route, settings, log_stderr, log_problem, children=children)
    return link


class Site:
    def __init__(
        self, config: Config, client: ClientSession, given: Callable[[Config], UpstreamSettings] | None = None
    ):
        """`given` yields the settings of the upstream on the command line."""
        self._reloader = Reloader(config, self._connect)
        self.host, self.port = config.settings.host, config.settings.port
        self._client = client
        self._given = given
        self._links: dict[str, Link] = {}  # By name, and by each installed entry's route.
        self._upstreams: dict[str, Link] = {}
        self._children: list[ChildSession] = []
        self._connect(config)

    @property
    def config(self) -> Config:
        return self._reloader.config

    @property
    def config_problem(self) -> str:
        return self._reloader.problem

    @property
    def url(self) -> str:
        """Where people and clients reach the proxy, with no slash at the end."""
        return self.config.settings.public_url.rstrip("/") or str(listening_url(self.host, self.port))

    @property
    def home(self) -> str:
        """The path of the dashboard's overview."""
        return URL(self.url).raw_path.rstrip("/") + "/"

    def path(self, route: str) -> str:
        return URL(self.url).path.rstrip("/") + ("/mcp/" + route.replace(" ", "%20")).rstrip("/")

    def mcp_url(self, route: str, url: str = "") -> str:
        return f"{url or self.url}/mcp/{quote(route)}".rstrip("/")

    def upstreams(self) -> dict[str, Link]:
        """By route: a name under /mcp/, or "" for the one from the command line."""
        self._reloader.current()
        return self._upstreams

    def link(self, route: str) -> Link | None:
        self._reloader.current()
        return self._links.get(route)

    def link_for_answer(self, route: str, session_id: str | None, message: Message) -> Link | None:
        """For a message that is no request. Its child may be finishing calls from before an edit."""
        for child in self._children:
            is_its_own = child.id == session_id if session_id else child.caller and child.expects(message)
            if is_its_own and child.link.route.partition("/")[0] == route.partition("/")[0]:
                return child.link
        return None

    def client_entries(self, token: str, url: str = "") -> dict[str, dict[str, Any]]:
        """By client, what goes under `mcpServers` in its settings file."""
        auth = {"headers": {TOKEN_HEADER: token}} if token else {}
        return {
            f"{client.title} ({client.file_name})": {
                route or "mcp-trim": client.url_entry(
                    self.mcp_url(route, url), sse=upstream.settings.speaks_sse
                )
                | auth
                for route, upstream in self.upstreams().items()
            }
            for client in EXAMPLES
        }

    async def handle_status(self, _request: web.Request) -> web.Response:
        problems = {route: upstream.problem for route, upstream in self.upstreams().items()}
        routes = {route: self._links[route].problem for route in self.config.routes}
        path = str(self.config.path.resolve())
        return web.json_response(
            ProxyStatus(version("mcp-trim"), path, self.config_problem, problems, routes)._asdict()
        )

    def _connect(self, config: Config) -> None:
        wanted = {name: config.remote(name) for name, own in config.settings.upstreams.items() if own.served}
        if self._given:
            wanted = {"": self._given(config), **wanted}
        names, links = list(wanted), dict[str, Link]()
        wanted |= {route: config.remote(route) for route in config.routes}
        for route, settings in wanted.items():
            name = route.partition("/")[0]
            # An entry shares its name's link, unless the user has given that name another server since.
            is_shared = name in links and wanted[name] == settings
            upstream = links[route] = links[name] if is_shared else self._link(route, settings, config)
            if upstream.url.port == self.port and upstream.url.host in self._own_names():
                raise UserError(
                    f"The upstream {upstream.name} is this proxy's own address. "
                    "Give the MCP server's URL, or move the proxy with --port."
                )
        for upstream in links.values():  # Only now, since the edit might have been refused.
            upstream.settings = wanted[upstream.route]
        for old in set(self._links.values()) - set(links.values()):
            old.retired = True
        self._links, self._upstreams = links, {name: links[name] for name in names}

    def _link(self, route: str, settings: UpstreamSettings, config: Config) -> Link:
        old = next((link for link in self._links.values() if link.route == route), None)
        if settings.command:  # Its children and their sessions outlast an edit to any other setting.
            if old and settings.is_same_server(old.settings):
                return old
            return _logged_stdio_link(route, settings, self._children)
        if old and old.settings == settings:
            return old
        return HttpLink(route, settings, self._client, config.path)

    async def close(self) -> None:
        await end_all(self._children)

    def _own_names(self) -> set[str]:
        local = self.host in (*ANY_ADDRESS, *_LOOPBACK)
        return {self.host, *_LOOPBACK, "0.0.0.0"} if local else {self.host}
