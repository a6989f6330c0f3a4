"""The way to one MCP server, whatever its transport, and how the last request to it went."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from typing import Self

from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.config.settings import UpstreamSettings

Headers = CIMultiDict[str] | CIMultiDictProxy[str]
# The `Accept` of a request of our own in a client's session with a stdio server.
OWN_REQUEST = "application/json; for=mcp-trim"
SILENT = "was silent for longer than read_timeout. Raise or remove that setting"


class UpstreamError(UserError):
    def __init__(self, message: str, status: int = 502, *, is_ours: bool = False) -> None:
        """`is_ours` if the cause is a limit of mcp-trim's, and no fault of the server's."""
        super().__init__(message)
        self.status, self.is_ours = status, is_ours

    def copy(self) -> "UpstreamError":
        """To raise in place of a stored error, whose traceback would keep the request in memory."""
        return UpstreamError(self.message, self.status, is_ours=self.is_ours)


class Link(ABC):
    """Every link takes HTTP requests. One to a stdio server answers them as a Streamable HTTP server does."""

    def __init__(self, route: str, settings: UpstreamSettings, url: URL, address: str) -> None:
        self.route = route  # Its NAME in the config, an entry's NAME/ID, or "" from the command line.
        self.name = route.partition("/")[0] or address
        self.settings = settings
        self.url = url
        self.address = address  # Where it is, in words that hold no secret.
        self.retired = False  # By an edit. What it has started ends once its calls are answered.
        self._problem = ""

    @abstractmethod
    async def request(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes = b"", caller: str = ""
    ) -> "Reply":
        """The reply, with its body still to be read. Raises UpstreamError.

        `caller` tells apart the clients that send no session id.
        """

    def on_exit(self, caller: str, report: Callable[[str], None]) -> None:  # noqa: B027
        """`report` is told why, if the program that was started for this caller exits."""

    async def close(self) -> None:  # noqa: B027
        """Ends what the link has started."""

    def own_url(self, base: URL, reference: str) -> URL:
        """Where a redirect or an `endpoint` event leads."""
        return self.url

    def login_mark(self) -> bytes:
        """Differs after a logout or a new login, which may be another account's."""
        return b""

    @property
    def problem(self) -> str:
        """What went wrong last time, if anything did."""
        return self._problem

    @property
    def mended(self) -> bool:
        """Whether the cause of its last failure has gone since, as after a login."""
        return bool(self._problem) and not self.problem

    def answered(self, problem: str = "") -> None:
        self._problem = problem

    def failed(self, cause: str, status: int = 502) -> UpstreamError:
        """Notes a failure, and returns the error to raise. `cause` follows the upstream's name."""
        where = f" ({self.address})" if self.settings.command else f" at {self.address}"
        self._problem = f"The upstream {self.name}{'' if self.name == self.address else where} {cause}."
        return UpstreamError(self._problem, status)


class Reply:
    """A response with its whole body. A subclass's may still be arriving: use `async with`, or close it."""

    def __init__(self, link: Link, status: int, headers: Headers, body: bytes = b"") -> None:
        self.link, self.status, self.headers = link, status, headers
        self.url = link.url  # After any redirect.
        self._body = body

    async def chunks(self) -> AsyncIterator[bytes]:
        """The body as it arrives, still compressed if it was sent so. Raises UpstreamError."""
        if self._body:
            yield self._body

    def whole_body(self) -> bytes | None:
        """The body, if all of it is here already."""
        return self._body

    def at_end(self) -> bool:
        """Whether it is known that `chunks` has no more."""
        return True

    def close(self) -> None:
        pass

    @property
    def ok(self) -> bool:
        return self.status < 400

    @property
    def is_event_stream(self) -> bool:
        return self.headers.get("Content-Type", "").lower().startswith("text/event-stream")

    @property
    def encoding(self) -> str:
        return self.headers.get("Content-Encoding", "").lower().replace("identity", "")

    @property
    def ends_by_closing(self) -> bool:
        """Then a server that dies can't be told from one that has finished."""
        return "Transfer-Encoding" not in self.headers and "Content-Length" not in self.headers

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        self.close()
