"""Asks the upstream for every page of its tools, and joins them."""

from typing import Any, NamedTuple

from mcp_trim import limits, wire
from mcp_trim.channel import Channel, NoAnswerError

PAGES = 1_000


class NoListError(NoAnswerError):
    """The upstream answered, but not with a list that can be used."""


class WholeList(NamedTuple):
    array: bytes
    result: dict[str, Any]  # The rest of the result, such as `ttlMs`.

    @property
    def seconds_fresh(self) -> float | None:
        ttl = self.result.get("ttlMs")
        return min(max(ttl, 0), 10**12) / 1000 if isinstance(ttl, int | float) else None


async def _page(channel: Channel, params: dict[str, Any]) -> WholeList:
    try:
        cut = wire.Cut(await channel.ask("tools/list", params))
    except ValueError:
        raise NoListError("its list is not valid JSON, or is nested too deeply") from None
    reply = cut.outline[0] if isinstance(cut.outline, list) else cut.outline
    index = cut.index(wire.member(reply, "result"))
    if index is None:
        said = wire.member(reply, "error", "message")
        raise NoListError(said[:1_000] if isinstance(said, str) else "its reply held no tools")
    array, cut.arrays[index] = cut.arrays[index], b"[]"
    reply = wire.loads(cut.body())
    result = (reply[0] if isinstance(reply, list) else reply)["result"]
    return WholeList(array, {key: value for key, value in result.items() if key != "tools"})


async def whole_list(channel: Channel, meta: object) -> WholeList:
    """`meta` is the `_meta` of the client's request, which 2026-07-28 needs on each. Raises NoAnswerError."""
    params = {}
    if isinstance(meta, dict) and (kept := {k: v for k, v in meta.items() if k != "progressToken"}):
        params["_meta"] = kept
    page = await _page(channel, params)
    pages, cursors, size = [page], set(), len(page.array)
    while isinstance(cursor := page.result.get("nextCursor"), str) and cursor not in cursors:
        if len(pages) == PAGES or size > limits.LIST_BYTES:
            raise NoListError(f"its list is over {PAGES:,} pages or {limits.LIST_BYTES // limits.MB} MB")
        cursors.add(cursor)
        try:
            page = await _page(channel, {**params, "cursor": cursor})
        except NoListError:
            if cursor:
                raise
            break  # An empty cursor is a cursor, but some servers mean "no more" by it.
        pages.append(page)
        size += len(page.array)
    return _joined(pages)


def _joined(pages: list[WholeList]) -> WholeList:
    """The whole may be cached only as long, and as widely, as each of its pages."""
    result = {key: value for key, value in pages[0].result.items() if key != "nextCursor"}
    if timed := [page for page in pages if page.seconds_fresh is not None]:
        result["ttlMs"] = min(page.result["ttlMs"] for page in timed)
    if any(page.result.get("cacheScope") == "private" for page in pages):
        result["cacheScope"] = "private"
    contents = dict.fromkeys(page.array[1:-1] for page in pages)  # A server may repeat a page.
    return WholeList(b"[%s]" % b",".join(content for content in contents if content.strip()), result)
