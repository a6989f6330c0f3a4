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
from mcp_trim.ledger.backlog import Backlog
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
        backlog = Backlog()
        for n in range(start, min(start + 2000, sessions)):
            name = "gateway" if n % 2 else rng.choice(list(tools)[1:])
            at = time.time() - DAYS * 86400 * (1 - n / sessions)
            session = SessionRecord(name, "stdio", rng.choice(CLIENTS), "1.0", "2025-11-25", started=at)
            listing = listings[name]
            for _ in range(rng.randint(1, 2)):
                backlog.record_list(
                    ListRecord(session, at, listing, True, len(listing.original), len(listing.served))
                )
            backlog.record_call(session, rng.choice(tools[name][::2])["name"])
        with opened(path, create=True) as db:
            writes.write(db, backlog.take(), writes.Origin())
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


def cpu_ms(process):
    """With the tokenizer's process. Unlike the clock, it means the same on a busy machine."""
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children())) * 1000


async def measure(client, process, pages, rounds):
    rows, waits = [], []

    async def views(path, count, **headers):
        """The median time, the mean CPU time, and the last page."""
        start = cpu_ms(process)
        replies = [await timed(client, path, **headers) for _ in range(count)]
        taken = statistics.median(reply[0] for reply in replies)
        return [number(taken), number((cpu_ms(process) - start) / count)], replies[-1][1]

    probing = asyncio.create_task(probe(client, waits))
    for name, path in pages.items():
        first, body = await views(path, 1)
        if b'id="pending"' in body:
            start, seen = cpu_ms(process), {}
            while not body or b'id="pending"' in body:  # As an open page asks.
                await asyncio.sleep(0.3)
                _, body, seen["If-None-Match"] = await timed(client, path, **seen)
            name += f" (the rest follows after {number((cpu_ms(process) - start) / 1000)} s of CPU)"
        rows.append([name, *first, *(await views(path, rounds))[0]])
    unchanged = {"If-None-Match": (await timed(client, ""))[2]}
    rows.append(["An open page's check for news", "", "", *(await views("", 10 * rounds, **unchanged))[0]])
    for form in ("csv", "json"):
        figures, _ = await views(f"sessions.{form}", 1)
        rows.append([f"Export all as {form.upper()}", *figures, "", ""])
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
            rows, waits = await measure(client, proxy.popen, pages, rounds)
        memory = proxy.popen.memory_info().rss / 2**20
    stats = run_once([MCP_TRIM, "stats"], home)[0]
    table(
        f"Dashboard with {sessions:,} sessions",
        ["page", "first view, ms", "its CPU, ms", f"median of the next {rounds}, ms", "their mean CPU, ms"],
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
