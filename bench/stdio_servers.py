"""`serve -- COMMAND` beside the bridges that put a stdio server behind a URL."""

import asyncio
import time

import lists
from client import Client, connected, through
from peers import OURS_ON_STDIO
from processes import Upstream
from proxies import race, show
from report import number, ratio, table

SESSIONS = 200
AT_ONCE = 4
GONE_SECONDS = 10  # A child's process group is killed 3 s after it was asked to end.


async def _calls(run):
    bridges = [peer for peer in run.proxies if peer.stdio_upstream]
    peers = [OURS_ON_STDIO, *bridges]
    samples = await race(run, peers, Upstream(lists.small(), run.scratch), Client.call)
    show("A tools/call to a stdio server", peers, samples)
    for peer in bridges:
        share = ratio(samples.median(OURS_ON_STDIO, "cpu"), samples.median(peer, "cpu"))
        run.targets.at_most(f"CPU for a call to a stdio server, against {peer.name}", share, 0.5)


async def _sessions(run):
    upstream = Upstream(lists.small(), run.scratch)
    async with through(OURS_ON_STDIO, upstream, run.scratch) as (process, first):
        proxy = process.popen

        async def use(client):
            await client.list()
            await client.call()
            await client.end_session()

        async def sessions(count):
            for _ in range(count):
                async with connected(first.url, upstream.tools, OURS_ON_STDIO) as client:
                    await use(client)

        async def at_rest():
            deadline = time.perf_counter() + GONE_SECONDS
            while proxy.children() and time.perf_counter() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            await asyncio.sleep(0.2)
            return (
                len(proxy.children(recursive=True)),
                proxy.num_fds(),
                proxy.num_threads(),
                process.megabytes(),
            )

        await use(first)
        before, start = await at_rest(), time.perf_counter()
        await asyncio.gather(*(sessions(SESSIONS // AT_ONCE) for _ in range(AT_ONCE)))
        seconds, after = time.perf_counter() - start, await at_rest()
    table(
        f"{SESSIONS} sessions of a stdio server, each with a list and a call",
        ["when", "children", "descriptors", "threads", "memory, MB"],
        [
            [when, *map(str, figures[:3]), number(figures[3])]
            for when, figures in (("before", before), ("after", after))
        ],
        f"They took {number(seconds)} s, {AT_ONCE} at a time.",
    )
    run.targets.at_most(f"Children left after {SESSIONS} sessions", after[0], 0, "")
    run.targets.at_most(f"Descriptors left after {SESSIONS} sessions", after[1] - before[1], 0, "")


async def stdio(run):
    await _calls(run)
    await _sessions(run)
