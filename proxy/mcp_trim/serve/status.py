"""What the running proxy knows and the ledger doesn't, copied so that a page can be made in a thread."""

from typing import Any, NamedTuple

from mcp_trim.config.file import Config
from mcp_trim.ledger import Ledger
from mcp_trim.serve.site import Site

_PLACE_FLAGS = {"host", "port", "public_url"}


class Served(NamedTuple):
    """An upstream of this proxy. It holds no more of the URL than the host."""

    address: str
    mcp_url: str
    problem: str
    mended: bool


class Status(NamedTuple):
    url: str
    has_moved: bool  # The config file alone doesn't lead to that URL.
    served: dict[str, Served]
    entries: dict[str, dict[str, Any]]  # By client, what connects it.
    needs_token: bool
    config: Config
    config_problem: str
    ledger_problem: str
    dropped: int


def status(site: Site, ledger: Ledger, needs_token: bool) -> Status:
    served = {
        upstream.name: Served(upstream.address, site.mcp_url(route), upstream.problem, upstream.mended)
        for route, upstream in site.upstreams().items()
    }
    return Status(
        url=site.url,
        has_moved=bool(site.config.flags.keys() & _PLACE_FLAGS) or site.port != site.config.settings.port,
        served=served,
        entries=site.client_entries("YOUR_TOKEN" if needs_token else ""),
        needs_token=needs_token,
        config=site.config,
        config_problem=site.config_problem,
        ledger_problem=ledger.problem,
        dropped=ledger.dropped,
    )
