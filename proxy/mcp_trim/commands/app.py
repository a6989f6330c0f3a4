"""Puts the proxy together, runs it, and stops it cleanly."""

import asyncio
import contextlib
import errno
import gc
import signal
import sys
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from typing import Any, NamedTuple

from aiohttp import web

from mcp_trim.base import limits, memory
from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.dashboard import Dashboard, refusal_page
from mcp_trim.ledger import Ledger, reads
from mcp_trim.ledger.database import LedgerError, snapshot
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing.build import make_listing
from mcp_trim.net.child import default_name
from mcp_trim.net.remote import http_client
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.protocol.proxy_status import STATUS_PATH
from mcp_trim.serve.access import Access
from mcp_trim.serve.header_bytes import keep_header_bytes
from mcp_trim.serve.metrics import Metrics
from mcp_trim.serve.relay import Relay
from mcp_trim.serve.sessions import Sessions
from mcp_trim.serve.site import Site


class Proxy(NamedTuple):
    site: Site
    token: str
    app: web.Application
    ledger: Ledger
    relay: Relay


async def _healthz(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


def _earlier_callers() -> list[SessionRecord]:
    try:
        with snapshot() as db:
            return reads.callers(db, limits.SESSIONS)
    except LedgerError:  # Its writer reports that.
        return []


def _guard_and_dispatch(server: web.Server, access: Access, relay: Relay) -> None:
    """Every request passes `access`. MCP traffic then skips aiohttp's router, which is slow beside a call."""
    routed = server.request_handler

    async def dispatch(request: web.BaseRequest) -> web.StreamResponse:
        if (refusal := access.refusal(request)) is not None:
            return refusal
        path = request.path
        if path.startswith("/mcp/") or path == "/mcp":
            return await relay.handle(request, path[len("/mcp/") :].removesuffix("/"))
        return await routed(request)

    server.request_handler = dispatch


async def _listen(runner: web.AppRunner, site: Site) -> None:
    try:
        await web.TCPSite(runner, site.host, site.port, backlog=1024).start()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                f"Port {site.port} is already in use. Stop the program that has it, or pass another --port."
            ) from None
        reason = error.strerror or "no such address"
        raise UserError(
            f"Can't listen on {site.host} port {site.port}: {reason}. Check --host and --port."
        ) from None
    site.port = runner.addresses[0][1]


def run(main: Coroutine[Any, Any, None]) -> None:
    """On uvloop where there is one: the event loop is a quarter of a call's CPU."""
    memory.share_one_heap()
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


def _tune_process() -> None:
    sys.setswitchinterval(0.001)  # While a list is trimmed in its thread, calls get their turn sooner.
    gc.freeze()
    keep_header_bytes()
    if sys.platform != "win32":  # Each open stream takes two descriptors, and macOS starts with 256.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else hard
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


@contextlib.asynccontextmanager
async def running(
    config: Config,
    url: str = "",
    headers: dict[str, str] | None = None,
    command: Sequence[str] = (),
    env: dict[str, str] | None = None,
    *,
    is_demo: bool = False,
) -> AsyncIterator[Proxy]:
    """A proxy that is listening. On the way out, calls in flight get time to finish."""

    def given(config: Config) -> UpstreamSettings:
        if command:
            return config.given_command(command, env or {}, default_name(command))
        return config.given_url(url, headers or {})

    async with http_client() as client:
        site = Site(config, client, given if url or command else None)
        access = Access(site, refusal_page)
        app = web.Application(client_max_size=limits.REQUEST_BYTES)
        ledger = Ledger(config.settings.retention_days, config.path, config.flags)
        metrics = Metrics(site, ledger)
        interceptor = Interceptor([ledger, metrics], make_listing)
        relay = Relay(site, access, interceptor, Sessions(_earlier_callers()))
        app.router.add_get("/healthz", _healthz)
        app.router.add_get(STATUS_PATH, site.handle_status)
        app.router.add_get("/metrics", metrics.handle)
        Dashboard(site, ledger, needs_token=bool(access.token), is_demo=is_demo).add_to(app)
        runner = web.AppRunner(
            app,
            access_log=None,
            handler_cancellation=True,  # A client's disconnect must reach the upstream.
            auto_decompress=False,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            shutdown_timeout=0.1,
        )
        await runner.setup()
        assert runner.server
        _guard_and_dispatch(runner.server, access, relay)
        try:
            await _listen(runner, site)
            _tune_process()
            yield Proxy(site, access.token, app, ledger, relay)
            # Still listening: a call in flight may need the client's answer to a question.
            relay.stopping, deadline = True, time.perf_counter() + limits.DRAIN_SECONDS
            while relay.busy and time.perf_counter() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
        finally:
            await runner.cleanup()
            await site.close()
            ledger.close()


class StopSignal(asyncio.Event):
    """Set by Ctrl-C, SIGTERM or Windows's Ctrl-Break. A second one ends the process at once."""

    def __init__(self) -> None:
        super().__init__()
        loop = asyncio.get_running_loop()

        def stop(number: int, _frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(self.set)

        for number in signal.Signals:
            if number.name in ("SIGINT", "SIGTERM", "SIGBREAK"):
                signal.signal(number, stop)

    async def serve_until_set(self, proxy: Proxy) -> None:
        while not self.is_set():
            await proxy.relay.announce_edits()  # It also reports a bad edit as soon as that is saved.
            proxy.relay.health.report_silence()
            proxy.ledger.keep_for(proxy.site.config.settings.retention_days)
            memory.release_free_memory()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.wait(), 1)
