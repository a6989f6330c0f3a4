"""What a server's list adds to each of a client's requests. It is made just as the proxy would make it."""

import hashlib
import pickle
import threading
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from mcp_trim.base.limits import MB, cache_weight
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listings
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.result import ServerInfo
from mcp_trim.listing.token_worker import measure
from mcp_trim.plan.conversation import Extras
from mcp_trim.plan.server import Server
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import joined

_CACHE_BYTES = 4 * MB
_FOUND_TOOLS, _SEARCH_TOKENS = 5, 1_700  # About what a reply of `find_tools` holds, and the most.


class Size(NamedTuple):
    tools: int = 0
    tokens: int = 0

    @classmethod
    def of(cls, parts: Iterable["Size"]) -> "Size":
        return cls(*map(sum, zip(*parts, strict=True)))


class Listed(NamedTuple):
    """A server's list under some settings, as one client's model gets it."""

    size: Size
    tokens: Mapping[str, int]  # By tool, ours included.
    first_uses: Mapping[str, Extras] = {}  # What it takes to get the definition of a tool that is held back.
    digests: tuple[str, ...] = ()  # As the ledger names its pages.
    holding_back: Hashable = None  # The key of `Server.uses`. `Estimator` fills it in.


def small_cache() -> LRUCache[Hashable, Any]:
    """Bounded by its values' bytes. A key must be small too, so it has the hash of any text."""
    return LRUCache(_CACHE_BYTES, lambda value: cache_weight(len(pickle.dumps(value)), _CACHE_BYTES, 4_000))


_KNOWN = small_cache()  # A plan tries a few settings on each server, and comes back to the same ones.
# The dashboard asks about the same lists for one client after another.
_Arrays = tuple[list[bytes], dict[str, float]]
_SERVED: LRUCache[Hashable, _Arrays] = LRUCache(8 * MB, getsizeof=lambda kept: sum(map(len, kept[0])) + 500)
_LOCK = threading.Lock()


def _counted(server: Server, arrays: Sequence[bytes]) -> Listed:
    tools = [tool for array in arrays for tool in jsonrpc.loads(array) if isinstance(tool, dict)]
    tools = [tool for tool in tools if str(tool.get("name")) not in server.banned]  # The client drops those.
    counts, _ = measure(jsonrpc.dumps(tools), server.view)
    by_name = {str(tool.get("name")): count for tool, count in zip(tools, counts, strict=True)}
    return Listed(Size(len(tools), sum(counts)), by_name)


def _pages(server: Server) -> Sequence[bytes]:
    return server.pages[:1] if server.first_page_only else server.pages


@cached(_SERVED, lambda pages, settings, info: hash((*pages, settings.list_choices, info)), _LOCK)
def served(pages: Sequence[bytes], settings: UpstreamSettings, info: ServerInfo) -> _Arrays:
    """The arrays that a client gets, and for each tool that needs a key there, the share of calls that do."""
    made = make_listings(pages, settings, info)
    tools = (pair for page in made if settings.serves_brief for pair in page.definitions.items())
    keyed = {name: 0.5 if tool.key_only_for else 1 for name, tool in tools if tool.needs_key}
    return [page.served for page in made], keyed


@cached(_KNOWN, lambda server: server.digest, _LOCK)
def direct(server: Server) -> Listed:
    return _counted(server, _pages(server))


@cached(_KNOWN, lambda server, settings: (server.digest, hash(settings.list_choices)), _LOCK)
def listed(server: Server, settings: UpstreamSettings) -> Listed:
    is_one_page = settings.serves_on_demand  # The proxy then fetches all the pages itself.
    pages = [joined(server.pages)] if is_one_page else _pages(server)
    arrays, keyed = served(pages, settings, server.info)
    made, whole = _counted(server, arrays), direct(server)
    first_uses = {name: Extras(share, share * whole.tokens.get(name, 0)) for name, share in keyed.items()}
    if is_one_page:
        search = Extras(1, min(_FOUND_TOOLS * whole.size.tokens / (whole.size.tools or 1), _SEARCH_TOKENS))
        unlisted = (name for name in server.tools if name not in made.tokens)
        first_uses = {name: search for name in unlisted if not is_hidden(name, settings.tools)}
    return made._replace(
        first_uses={name: each for name, each in first_uses.items() if name not in server.banned},
        digests=tuple(hashlib.sha256(array).hexdigest() for array in arrays),
    )
