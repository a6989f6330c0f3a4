"""The dashboard's side of HTTP. All else happens in one thread, so that a page never holds up a call.

Every page is at the top level and every link is relative, so the dashboard works under any path prefix.
"""

import asyncio
import secrets
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from aiohttp import web

from mcp_trim.base.errors import UserError
from mcp_trim.dashboard.background import Background
from mcp_trim.ledger import Ledger
from mcp_trim.ledger.filter import FilterError
from mcp_trim.serve.site import Site
from mcp_trim.serve.status import status

_Result = TypeVar("_Result")
_PAGES = ("", "sessions", "session", "upstream", "tool", "connect")
_STATIC = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_EXPORTS = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal_page(request: web.BaseRequest, status: int, reason: str, home: str) -> web.Response:
    """For a browser that was turned away. `home` is the overview's path."""
    from mcp_trim.dashboard.templating import html  # Jinja loads for those who open a page.

    nonce = secrets.token_hex(16)
    body = html("refusal", query=request.query, status=status, reason=reason, home=home, nonce=nonce)
    policy = _POLICY.replace("style-src 'self'", f"style-src 'nonce-{nonce}'")
    return web.Response(status=status, body=body, headers=_HEADERS | {"Content-Security-Policy": policy})


class Dashboard:
    def __init__(self, site: Site, ledger: Ledger, needs_token: bool, is_demo: bool) -> None:
        self._site = site
        self._ledger = ledger
        self._needs_token, self._is_demo = needs_token, is_demo
        self._thread = ThreadPoolExecutor(1, "dashboard")
        self._background = Background()

    def add_to(self, app: web.Application) -> None:
        """After all other routes, since it takes whatever they leave."""
        app.add_routes(web.get(f"/{page}", self._page) for page in _PAGES)
        app.add_routes(web.get(f"/static/{name}", self._static) for name in _STATIC)
        app.add_routes(web.get(f"/sessions.{form}", self._export, allow_head=False) for form in _EXPORTS)
        app.router.add_route("*", "/{unknown:.*}", self._unknown)

    async def _in_thread(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.wrap_future(self._thread.submit(work))

    async def _page(self, request: web.Request) -> web.Response:
        now = status(self._site, self._ledger, self._needs_token, request.host)
        name, seen = request.path[1:] or "overview", request.headers.get("If-None-Match")

        def make() -> web.Response:
            from mcp_trim.dashboard.render import render  # The pages' modules load at the first view.

            return render(name, request.query, now._replace(is_demo=self._is_demo), seen, self._background)

        response = await self._in_thread(make)
        response.headers.update(_HEADERS)
        return response

    async def _unknown(self, request: web.Request) -> web.Response:
        reason = "MCP clients connect to /mcp or /mcp/NAME, and the Connect page gives their settings."
        return refusal_page(request, 404, reason, self._site.home)

    async def _static(self, request: web.Request) -> web.FileResponse:
        name = request.path.rpartition("/")[2]
        headers = {**_HEADERS, "Content-Type": _STATIC[name], "Cache-Control": "no-cache"}
        return web.FileResponse(Path(__file__).with_name("static") / name, headers=headers)

    def _pieces(self, form: str, query: Mapping[str, str]) -> Iterator[bytes]:
        from mcp_trim.dashboard.pages.sessions import chosen_filter
        from mcp_trim.ledger.export import FORMATS

        yield from FORMATS[form](chosen_filter(query))

    async def _export(self, request: web.Request) -> web.StreamResponse:
        form = request.path.rpartition(".")[2]
        pieces = self._pieces(form, dict(request.query))
        try:
            piece = await self._in_thread(lambda: next(pieces))
        except UserError as error:
            refusal = error.message.encode(errors="backslashreplace")
            code = 400 if isinstance(error, FilterError) else 503
            return web.Response(status=code, body=refusal, headers=_HEADERS | {"Content-Type": "text/plain"})
        saved_as = f'attachment; filename="mcp-trim-sessions.{form}"'
        headers = {**_HEADERS, "Content-Type": _EXPORTS[form], "Content-Disposition": saved_as}
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        while piece:
            await response.write(piece)
            piece = await self._in_thread(lambda: next(pieces, b""))
        return response
