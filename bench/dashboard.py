"""Times each page of the dashboard, with 100,000 sessions in the ledger and a list of 1,624 tools.

The sessions are made up and go in through the ledger's own writer. Pages come from `serve` over HTTP.
"""

import asyncio
import contextlib
import random
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import click
import lists
from processes import MCP_TRIM, Process, free_port, run_once
from report import number, table

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger import writes
from mcp_trim.ledger.batch import Batch
from mcp_trim.ledger.database import opened
from mcp_trim.ledger.records import ListRecord, SessionRecord
from mcp_trim.listing.build import make_listing

CLIENTS = ["Cline", "windsurf-client", "cursor", "claude-code"]
DAYS = 85


def fill(path, sessions):
    """Twenty upstreams. The gateway has half of the sessions, and half of its tools get called."""
    rng = random.Random(sessions)
    tools = {"gateway": lists.gateway(), **{f"server-{n}": lists.ordinary(5 + n * 3) for n in range(19)}}
    listings = {name: make_listing(lists.encoded(each), UpstreamSettings()) for name, each in tools.items()}
    for start in range(0, sessions, 2000):
        batch = Batch()
        for n in range(start, min(start + 2000, sessions)):
            name = "gateway" if n % 2 else rng.choice(list(tools)[1:])
            at = time.time() - DAYS * 86400 * (1 - n / sessions)
            session = SessionRecord(name, "stdio", rng.choice(CLIENTS), "1.0", "2025-11-25", started=at)
            listing = listings[name]
            for _ in range(rng.randint(1, 2)):
                batch.add_list(
                    ListRecord(session, at, listing, True, len(listing.original), len(listing.served))
                )
            batch.add_call(session, rng.choice(tools[name][::2])["name"])
        with opened(path, create=True) as db:
            writes.write(db, batch, writes.Origin())
    return {
        "Overview": "",
        "Overview, 90 days": "?span=90d",
        "Sessions": "sessions",
        "Sessions, last page": "sessions?page=999999",
        "Sessions, filtered": "sessions?upstream=gateway&client=cline&page=100",
        "Sessions, none matching": "sessions?client=nobody",
        "A session": f"session?id={session.id}",
        "The 1,624 tools": "upstream?name=gateway",
        "The 1,624 tools, by calls": "upstream?name=gateway&sort=calls&page=40",
        "One of those tools": f"tool?upstream=gateway&name={tools['gateway'][1000]['name']}",
        "Connect": "connect",
        "Metrics": "metrics",
    }


async def timed(client, path, **headers):
    start = time.perf_counter()
    async with client.get(f"/{path}", headers=headers) as reply:
        body = await reply.read()
    return (time.perf_counter() - start) * 1000, body, reply.headers.get("ETag")


async def probe(client, waits):
    """/healthz is answered by the loop that relays calls, so it waits whenever a call would."""
    while True:
        waits.append((await timed(client, "healthz"))[0])
        await asyncio.sleep(0.02)


async def measure(client, pages, rounds):
    rows, waits = [], []
    probing = asyncio.create_task(probe(client, waits))
    for name, path in pages.items():
        start = time.perf_counter()
        first, body, _ = await timed(client, path)
        if b'id="pending"' in body:
            while b'id="pending"' in (await timed(client, path))[1]:  # noqa: ASYNC110
                await asyncio.sleep(0.3)
            name += f" (its advice follows in {number(time.perf_counter() - start)} s)"
        later = [(await timed(client, path))[0] for _ in range(rounds)]
        rows.append([name, number(first), number(statistics.median(later)), number(max(later))])
    unchanged = {"If-None-Match": (await timed(client, ""))[2]}
    polls = [(await timed(client, "", **unchanged))[0] for _ in range(rounds)]
    rows.append(["An open page's check for news", "", number(statistics.median(polls)), number(max(polls))])
    for form in ("csv", "json"):
        taken, _, _ = await timed(client, f"sessions.{form}")
        rows.append([f"Export all as {form.upper()}", number(taken), "", ""])
    probing.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await probing
    return rows, waits


async def run(home, sessions, rounds):
    ledger = home / "data/ledger.sqlite3"
    pages, port = fill(ledger, sessions), free_port()
    with Process([MCP_TRIM, "serve", "--port", port], home) as proxy:
        await proxy.listening(port)
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as client:
            rows, waits = await measure(client, pages, rounds)
        memory = proxy.popen.memory_info().rss / 2**20
    stats = run_once([MCP_TRIM, "stats"], home)[0]
    table(
        f"Dashboard with {sessions:,} sessions",
        ["page", "first view, ms", f"median of the next {rounds}, ms", "slowest of those, ms"],
        rows,
        f"Meanwhile /healthz took {number(statistics.median(waits))} ms at the median and "
        f"{number(max(waits))} ms at worst. The proxy ended at {memory:.0f} MB, "
        f"and the ledger is {ledger.stat().st_size / 2**20:.0f} MB. "
        f"`mcp-trim stats` took {number(stats)} s.",
    )


@click.command(help=__doc__)
@click.option("--sessions", default=100_000, show_default=True, type=click.IntRange(2))
@click.option("--rounds", default=9, show_default=True, type=click.IntRange(1))
def main(sessions, rounds):
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(run(Path(home), sessions, rounds))


if __name__ == "__main__":
    main()
