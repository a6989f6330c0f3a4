"""Turns a request for a page into HTML."""

import hashlib
import time
from collections.abc import Mapping

from aiohttp import web

from mcp_trim.base.errors import UserError, printable
from mcp_trim.dashboard.background import Background
from mcp_trim.dashboard.pages import PAGES
from mcp_trim.dashboard.request import NotFoundError, PageRequest
from mcp_trim.dashboard.templating import html
from mcp_trim.ledger import reads, retention
from mcp_trim.ledger.database import snapshot
from mcp_trim.serve.status import Status


def render(
    name: str, query: Mapping[str, str], status: Status, seen: str | None, background: Background
) -> web.Response:
    """An open page asks again and again. If it has `seen` this version, that costs one query."""
    query = {key: printable(value) for key, value in query.items()}
    frame = {"page": name, "query": query, "status": status}
    try:
        with snapshot() as db:
            # Times are shown to the minute.
            inputs = frame, reads.writes(db), background.finished, time.time() // 60
            version = f'"{hashlib.sha256(ascii(inputs).encode()).hexdigest()[:16]}"'
            if version == seen:
                return web.Response(status=304, headers={"ETag": version})
            content = PAGES[name](PageRequest(db, query, status, background))
            content |= {"retention": retention.longest(db), "pending": bool(background.wanted)}
    except (UserError, RecursionError) as error:
        missing = isinstance(error, NotFoundError)
        message = getattr(error, "message", "It is nested too deeply.")
        body = html("problem", message=message, missing=missing, **frame)
        return web.Response(status=404 if missing else 503, body=body)
    else:
        return web.Response(body=html(name, version=version, **content, **frame), headers={"ETag": version})
    finally:
        background.start_wanted_work()
