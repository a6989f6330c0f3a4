"""Asks the upstream for every page of its tools, and joins them."""

from typing import Any

from mcp_trim.pipeline.channel import Channel, NoAnswerError
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import Page, every_page, joined


class NoListError(NoAnswerError):
    """The upstream answered, but not with a list that can be used."""


def seconds_fresh(page: Page) -> float | None:
    ttl = page.result.get("ttlMs")
    return min(max(ttl, 0), 10**12) / 1000 if isinstance(ttl, int | float) else None


async def _page(channel: Channel, params: dict[str, Any]) -> Page:
    try:
        cut = jsonrpc.Cut(await channel.ask("tools/list", params))
    except ValueError:
        raise NoListError("its list is not valid JSON, or is nested too deeply") from None
    reply = cut.outline[0] if isinstance(cut.outline, list) else cut.outline
    index = cut.index(jsonrpc.member(reply, "result"))
    if index is None:
        said = jsonrpc.member(reply, "error", "message")
        raise NoListError(said[:1_000] if isinstance(said, str) else "its reply held no tools")
    array, cut.arrays[index] = cut.arrays[index], b"[]"
    reply = jsonrpc.loads(cut.body())
    result = (reply[0] if isinstance(reply, list) else reply)["result"]
    return Page(array, {key: value for key, value in result.items() if key != "tools"})


async def whole_list(channel: Channel, meta: object) -> Page:
    """`meta` is the `_meta` of the client's request, which 2026-07-28 needs on each. Raises NoAnswerError."""
    params: dict[str, Any] = {}
    if isinstance(meta, dict) and (kept := {k: v for k, v in meta.items() if k != "progressToken"}):
        params["_meta"] = kept
    try:
        pages, _ = await every_page(lambda cursor: _page(channel, params | cursor), NoListError)
    except OverflowError as error:
        raise NoListError(f"its list is {error}") from None
    # The whole may be cached only as long, and as widely, as each of its pages.
    result = {key: value for key, value in pages[0].result.items() if key != "nextCursor"}
    if timed := [page for page in pages if seconds_fresh(page) is not None]:
        result["ttlMs"] = min(page.result["ttlMs"] for page in timed)
    if any(page.result.get("cacheScope") == "private" for page in pages):
        result["cacheScope"] = "private"
    return Page(joined(page.array for page in pages), result)
