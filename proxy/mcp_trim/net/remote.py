"""One remote server: how it is reached, and what to say when it can't be."""

import base64
import contextlib
import functools
import ipaddress
import ssl
import urllib.request
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import files, limits
from mcp_trim.base.errors import UserError, shown_path
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net.link import SILENT, Link, Reply, UpstreamError

ANY_ADDRESS = ("0.0.0.0", "::", "")
REDIRECTS = (301, 302, 303, 307, 308)
CLOSED_EARLY = (
    "closed the connection before its reply was complete. The request was not sent again, "
    "since it may have run. Check the server's log, then retry"
)
# The first that fits. No library's message is quoted: it may hold a URL.
_CAUSES: dict[type[BaseException], str] = {
    aiohttp.ClientProxyConnectionError: "is behind a network proxy that can't be reached. "
    "Check HTTPS_PROXY, or add the host to NO_PROXY",
    aiohttp.ClientHttpProxyError: "is behind a network proxy that refused the connection. "
    "Check the credentials in HTTPS_PROXY, or add the host to NO_PROXY",
    aiohttp.ClientConnectorCertificateError: "has a TLS certificate that is not trusted for that name. "
    "If your own CA issued it, set ca_file to the CA's certificate",
    aiohttp.ClientSSLError: "refused the TLS handshake. If it serves plain HTTP, begin its URL with http://",
    aiohttp.ClientConnectorDNSError: "has a host name that doesn't resolve. Check the URL and the network",
    aiohttp.ClientConnectorError: "refused the connection or can't be reached. Start it, or correct its URL",
    aiohttp.ConnectionTimeoutError: "did not accept a connection in time. "
    "Check the URL and the network, or raise connect_timeout",
    TimeoutError: SILENT,
    aiohttp.ClientResponseError: "did not answer in HTTP. Check the scheme and the port in its URL",
    BaseException: CLOSED_EARLY,
}
_AUTO_HEADERS = ("Accept", "Accept-Encoding", "User-Agent", "Content-Type")  # aiohttp would add them.
NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


def cause_of(error: BaseException) -> str:
    return next(text for kind, text in _CAUSES.items() if isinstance(error, kind))


def _unreachable(link: Link, error: BaseException) -> UpstreamError:
    return link.failed(cause_of(error), 504 if isinstance(error, TimeoutError) else 502)


@functools.lru_cache(256)  # Each request's Host is checked.
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def listening_url(host: str, port: int) -> URL:
    """Where a server that listens there is reached from this machine."""
    return URL.build(scheme="http", host="127.0.0.1" if host in ANY_ADDRESS else host, port=port)


def http_client() -> aiohttp.ClientSession:
    """A client that decodes and remembers nothing, for use by all upstreams."""
    return aiohttp.ClientSession(
        # A POST can't be retried on a connection that the upstream just closed, so we close first.
        # Gunicorn closes an idle one after 2 s, and uvicorn and Node after 5.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=1.5),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        max_line_size=limits.HEADER_BYTES,
        max_field_size=limits.HEADER_BYTES,
    )


def _exempt(url: URL, no_proxy: str) -> bool:
    """urllib knows names and suffixes. Address ranges and `*.name` are as common."""
    host, entries = url.host or "", [entry.strip().removeprefix("*.") for entry in no_proxy.split(",")]
    for entry in entries:
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
    named = any(f".{host}".endswith(f".{entry}") for entry in entries if entry)
    return named or bool(urllib.request.proxy_bypass(f"{host}:{url.port}"))


def network_proxy(url: URL) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY and NO_PROXY. aiohttp's `trust_env` would send .netrc credentials too."""
    if is_loopback(url.host or "") or url.host in ANY_ADDRESS:
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme)
    if not proxy or _exempt(url, proxies.get("no", "")):
        return None
    if proxy.lower().startswith("socks"):
        variable = f"{url.scheme.upper()}_PROXY"
        raise UserError(f"{variable} names a SOCKS proxy. Use an HTTP one, or add {url.host} to NO_PROXY.")
    return proxy if "://" in proxy else f"http://{proxy}"


def tls_context(ca_file: str) -> ssl.SSLContext:
    """Trusts what the system trusts, and `ca_file` besides."""
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"ca_file: {shown_path(ca_file)} can't be used: {reason}.") from None
    return context


def as_url(text: str) -> URL:
    """As it is written, if it can be sent so. Raises ValueError."""
    return URL(text, encoded=text.isascii() and " " not in text)


def address(url: URL) -> str:
    """The part of a URL that is safe to show."""
    return url.host_port_subcomponent or ""


class HttpReply(Reply):
    def __init__(self, link: Link, response: aiohttp.ClientResponse) -> None:
        super().__init__(link, response.status, response.headers)
        self.url = response.url
        self._response = response

    async def chunks(self) -> AsyncIterator[bytes]:
        content = self._response.content
        try:
            while chunk := await content.readany():
                yield chunk
        except NETWORK_ERRORS as error:
            # aiohttp raises before it hands over what did arrive, and has no public way to get that.
            if rest := content._read_nowait(-1):
                yield rest
            raise _unreachable(self.link, error) from None

    def whole_body(self) -> bytes | None:
        content = self._response.content
        return content.read_nowait() if content.is_eof() else None

    def at_end(self) -> bool:
        return self._response.content.at_eof()

    def close(self) -> None:
        if not self._response.closed:  # aiohttp closes one that has arrived whole.
            self._response.release()


class Remote(Link):
    """It knows nothing of stored logins. `upstream.http.HttpLink` adds those."""

    def __init__(
        self,
        name: str,
        settings: UpstreamSettings,
        client: aiohttp.ClientSession,
        config_file: Path | None = None,
    ) -> None:
        """`settings` has its variables filled in. With no name, the upstream goes by its address.

        `config_file` is where they came from, for a command that an error tells the user to run.
        """
        try:
            given = as_url(settings.url)
            address(given)
        except ValueError:
            fix = "Percent-encode odd characters, such as %5C for a backslash"
            raise UserError(f"The url of {name or 'the upstream'} can't be read. {fix}.") from None
        super().__init__(name, settings, given.with_user(None).with_fragment(None), address(given))
        self.config_file = None if config_file == files.config_path() else config_file
        self._client = client
        self._headers = CIMultiDict(settings.headers)
        if given.user or given.password:
            login = base64.b64encode(f"{given.user or ''}:{given.password or ''}".encode()).decode()
            self._headers.setdefault("Authorization", f"Basic {login}")
        self.has_authorization = "Authorization" in self._headers
        self._proxy = network_proxy(self.url)
        self._tls = tls_context(settings.ca_file) if self.url.scheme == "https" else True
        self._stream_timeout = aiohttp.ClientTimeout(connect=settings.connect_timeout)
        self._timeout = aiohttp.ClientTimeout(
            connect=settings.connect_timeout, sock_read=settings.read_timeout
        )

    def own_url(self, base: URL, reference: str) -> URL:
        """Where a redirect or an `endpoint` event leads. Credentials follow it, so it must be this server."""
        try:
            target = base.join(URL(reference, encoded=True))
            # Behind a TLS terminator or a Host header of ours, a server misjudges its own scheme or name.
            known_as = address(self.url).lower(), self._headers.get("Host", "").lower()
            ours = address(target).lower() in known_as and target.scheme in ("http", self.url.scheme)
            elsewhere = f"{target.scheme}://{address(target)}"
        except ValueError:
            ours, elsewhere = False, "an address that can't be read"
        if not ours:
            raise self.failed(
                f"pointed to {elsewhere}, and mcp-trim only forwards to configured upstreams. "
                "If you trust that address, use it in the upstream's URL"
            )
        return URL(f"{self.url.origin()}{target.raw_path_qs}", encoded=True)

    async def request(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes = b"", caller: str = ""
    ) -> Reply:
        return HttpReply(self, await self.send(method, url, headers, body))

    async def send(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes
    ) -> aiohttp.ClientResponse:
        """Adds the configured headers, and follows redirects within the server. Raises UpstreamError."""
        headers.update(self._headers)
        may_idle = method == "GET" or headers.get("Mcp-Method") == "subscriptions/listen"
        for _ in range(limits.REDIRECTS + 1):
            try:
                reply = await self._client.request(
                    method,
                    url,
                    headers=headers,
                    skip_auto_headers=[name for name in _AUTO_HEADERS if name not in headers] or None,
                    data=body or None,
                    allow_redirects=False,
                    proxy=self._proxy,
                    ssl=self._tls,
                    timeout=self._stream_timeout if may_idle else self._timeout,
                )
            except NETWORK_ERRORS as error:
                raise _unreachable(self, error) from None
            if reply.status not in REDIRECTS or "Location" not in reply.headers:
                refused = reply.status in (401, 403, 421) or reply.status >= 500
                self.answered(f"The upstream answered HTTP {reply.status}." if refused else "")
                return reply
            reply.release()
            url = self.own_url(url, reply.headers["Location"])
            if reply.status == 303:  # The request has run, and this is where its result is.
                method, body = "GET", b""
        raise self.failed(f"redirected more than {limits.REDIRECTS} times. Use its final address as its URL")
