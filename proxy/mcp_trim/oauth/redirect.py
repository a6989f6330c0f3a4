"""Takes the issuer's redirect: from the browser on loopback, or pasted on stdin, whichever comes first."""

import asyncio
import contextlib
import errno
import html
import sys
import threading
from collections.abc import AsyncIterator
from urllib.parse import parse_qsl

import click
from aiohttp import web

from mcp_trim.base import limits
from mcp_trim.base.errors import UserError
from mcp_trim.config.settings import OAuthClient

_PATH = "/callback"
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>mcp-trim</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<body style="font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 15vh auto; padding: 0 1rem">
<h1>{}</h1><p style="overflow-wrap: anywhere">{}</p></html>"""
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
}


def _answer_in(text: str) -> dict[str, str] | None:
    """The parameters of a redirect's address or query, or None if it is not one."""
    address = text.strip().strip("\"'<>").partition("#")[0]
    answer = dict(parse_qsl(address.partition("?")[2] or address))
    return answer if answer.keys() & {"code", "error"} else None


class Redirect:
    def __init__(self) -> None:
        self.uri = ""
        self._loop = asyncio.get_running_loop()
        self._answer: asyncio.Future[dict[str, str]] = self._loop.create_future()
        self.outcome: asyncio.Future[str] = self._loop.create_future()  # What went wrong, or "".

    async def wait(self) -> dict[str, str]:
        if sys.stdin:
            threading.Thread(target=self._read_pasted, daemon=True).start()
        return await self._answer

    def _take(self, answer: dict[str, str]) -> None:
        if not self._answer.done():
            self._answer.set_result(answer)

    def _read_pasted(self) -> None:
        """The end of stdin ends only this thread. Unbuffered, since a buffer's lock would block the exit."""
        with (
            contextlib.suppress(OSError, RuntimeError),
            open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin,
        ):
            while line := stdin.readline(limits.HEADER_BYTES).decode("utf-8-sig", "replace"):
                if answer := _answer_in(line):
                    self._loop.call_soon_threadsafe(self._take, answer)
                    return
                if line.strip():
                    click.echo(
                        "That is not the redirect. Paste the whole address, with code= in it.", err=True
                    )

    async def handle(self, request: web.Request) -> web.Response:
        answer = _answer_in(request.raw_path)
        if answer is None:
            raise web.HTTPNotFound
        self._take(answer)
        problem = await asyncio.shield(self.outcome)
        words = ("Not signed in", problem) if problem else ("Signed in", "You can close this page.")
        page = _PAGE.format(*map(html.escape, words))
        return web.Response(
            status=400 if problem else 200, text=page, content_type="text/html", headers=_PAGE_HEADERS
        )


@contextlib.asynccontextmanager
async def listening(settings: OAuthClient) -> AsyncIterator[Redirect]:
    """The browser's page waits for the end of the block, so that it can say how the sign-in went."""
    redirect, app, port = Redirect(), web.Application(), settings.redirect_port
    app.router.add_get(_PATH, redirect.handle, allow_head=False)
    runner = web.AppRunner(app, access_log=None, max_line_size=limits.HEADER_BYTES, shutdown_timeout=1)
    await runner.setup()
    problem = "The sign-in was stopped. See the terminal."
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            cause = "is already in use" if error.errno == errno.EADDRINUSE else "can't be listened on"
            raise UserError(
                f"Port {port} {cause}, and the sign-in returns there. Free it, or change oauth.redirect_port."
            ) from None
        redirect.uri = f"http://{settings.redirect_host}:{runner.addresses[0][1]}{_PATH}"
        yield redirect
        problem = ""
    except UserError as error:
        problem = error.message
        raise
    finally:
        redirect.outcome.set_result(problem)
        await runner.cleanup()
