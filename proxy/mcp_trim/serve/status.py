"""What the running proxy knows and the ledger doesn't, copied so that a page can be made in a thread."""

from pathlib import Path
from typing import Any, NamedTuple

from mcp_trim.ledger import Ledger
from mcp_trim.serve.entries import client_entries
from mcp_trim.serve.site import Site


class Served(NamedTuple):
    """An upstream of this proxy. It holds no more of the URL than the host."""

    address: str
    mcp_url: str
    mode: str
    level: str
    problem: str
    contacted: bool


class Status(NamedTuple):
    served: dict[str, Served]
    configured: tuple[str, ...]  # The names under `upstreams:`.
    entries: dict[str, dict[str, Any]]  # By client, what connects it.
    needs_token: bool
    config_path: Path
    config_problem: str
    ledger_path: Path
    ledger_problem: str
    dropped: int
    retention_days: int


def status(site: Site, ledger: Ledger, needs_token: bool) -> Status:
    served = {
        upstream.name: Served(
            upstream.address,
            site.mcp_url(route),
            upstream.settings.mode,
            upstream.settings.level,
            upstream.problem,
            upstream.last_contact is not None,
        )
        for route, upstream in site.upstreams().items()
    }
    return Status(
        served=served,
        configured=tuple(site.config.settings.upstreams),
        entries=client_entries(site, "YOUR_TOKEN" if needs_token else ""),
        needs_token=needs_token,
        config_path=site.config.path,
        config_problem=site.config_problem,
        ledger_path=ledger.path,
        ledger_problem=ledger.problem,
        dropped=ledger.dropped,
        retention_days=site.config.settings.retention_days,
    )
