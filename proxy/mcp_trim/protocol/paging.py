"""Follows a tool list's cursors to its end, and joins its pages."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from mcp_trim.base import limits
from mcp_trim.protocol.jsonrpc import array_of

PAGES = 1_000  # Of one list.


class Page(NamedTuple):
    array: bytes  # Its tools, as they were sent.
    result: dict[str, Any]  # The rest, such as `nextCursor` and `ttlMs`.


class Fetched(NamedTuple):
    """A server's whole list."""

    array: bytes
    notes: list[str]
    server: Mapping[str, Any] = MappingProxyType({})  # Its `serverInfo`.
    instructions: str = ""
    pages: tuple[bytes, ...] = ()  # The arrays that `array` was joined from.


async def every_page(
    ask: Callable[[dict[str, str]], Awaitable[Page]], refusal: type[Exception]
) -> tuple[list[Page], bool]:
    """The pages, and whether they ended at a cursor that had been given before.

    `ask` takes a request's params, and raises `refusal` if the server gives no page. A list that is past the
    limits raises OverflowError.
    """
    pages = [await ask({})]
    cursors, size = set(), len(pages[0].array)
    while isinstance(cursor := pages[-1].result.get("nextCursor"), str) and cursor not in cursors:
        try:
            pages.append(await ask({"cursor": cursor}))
        except refusal:
            if cursor:
                raise
            return pages, False  # An empty cursor is a cursor, but some servers mean "no more" by it.
        cursors.add(cursor)
        size += len(pages[-1].array)
        if len(pages) > PAGES or size > limits.LIST_BYTES:
            raise OverflowError(f"over {PAGES:,} pages or {limits.LIST_BYTES // limits.MB} MB")
    return pages, isinstance(cursor, str)


def cache_hints(result: dict[str, Any]) -> dict[str, Any]:
    """For how long, and how widely, 2026-07-28 lets a list be kept."""
    hints = {"ttlMs": result["ttlMs"]} if isinstance(result.get("ttlMs"), int | float) else {}
    return hints | ({"cacheScope": "private"} if result.get("cacheScope") == "private" else {})


def as_one_page(pages: Sequence[Page]) -> Page:
    """The whole may be cached only as long, and as widely, as each of its pages."""
    result = {key: value for key, value in pages[0].result.items() if key != "nextCursor"}
    for hints in sorted((cache_hints(page.result) for page in pages), key=lambda h: -h.get("ttlMs", 0)):
        result |= hints
    return Page(joined(page.array for page in pages), result)


def joined(arrays: Iterable[bytes]) -> bytes:
    """As one array. A server that ignores the cursor sends the same page again, and that counts once."""
    contents = dict.fromkeys(array[1:-1] for array in arrays)
    return array_of(content for content in contents if content.strip())
