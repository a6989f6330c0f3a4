"""The proxies side by side: calls, lists, start-up, and calls beside a large list."""

import asyncio
import contextlib
import statistics
import time

import lists
from client import Client, connected, through
from peers import FASTMCP, MITMPROXY, OURS, RELAY
from processes import MB, Upstream
from report import Samples, number, ratio, table

DIRECT = None
SETTLE_SECONDS = 1.2  # The ledger writes up to a second after the traffic, and that CPU counts too.
TURNS = 8  # For each proxy in a round.
SERVE_MB = 60


async def _repeat(job, client, seconds):
    """One request at a time, as an agent sends them."""
    times, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.append(await job(client))
    return times


async def _round(run, samples, processes, clients, job):
    """In short turns, so that a busy moment on the machine falls on everyone alike."""
    cpu_before, times = {}, {peer: [] for peer in clients}
    for turn in range(TURNS):
        for peer in samples.turns(list(clients), turn):
            with samples.trying(peer):
                if turn == 0 and peer is not DIRECT:
                    cpu_before[peer] = processes[peer].cpu_seconds()
                times[peer] += await _repeat(job, clients[peer], run.seconds / TURNS)
    await asyncio.sleep(SETTLE_SECONDS)
    for peer in samples.turns(list(clients), 0):
        with samples.trying(peer):
            samples.add(peer, latency=statistics.median(times[peer]) * 1000)
            if peer is not DIRECT:
                cpu = processes[peer].cpu_seconds() - cpu_before[peer]
                samples.add(peer, cpu=cpu / len(times[peer]) * 1000, mb=processes[peer].megabytes())


async def race(run, peers, upstream, job):
    samples, processes = Samples(), {}
    async with upstream, contextlib.AsyncExitStack() as stack:
        clients = {DIRECT: await stack.enter_async_context(connected(upstream.url, upstream.tools))}
        for peer in peers:
            with samples.trying(peer):
                processes[peer], clients[peer] = await stack.enter_async_context(
                    through(peer, upstream, run.scratch)
                )
                await clients[peer].list()  # As any client does first.
                await _repeat(job, clients[peer], run.seconds)  # Fills caches, and lets Node compile.
        await asyncio.sleep(SETTLE_SECONDS)
        for _ in range(run.rounds):
            await _round(run, samples, processes, clients, job)
    return samples


def show(title, peers, samples):
    """The first of `peers` is mcp-trim."""
    direct = samples.median(DIRECT, "latency")

    def cells(peer):
        added = samples.median(peer, "latency") - direct
        return [
            number(added),
            samples.spread(peer, "cpu"),
            number(_cpu_against(samples, peer, peers[0])),
            samples.cell(peer, "mb"),
        ]

    header = ["proxy", "added latency, ms", "CPU, ms (range)", "mcp-trim's CPU ÷ this", "memory, MB"]
    rows = [samples.row(peer, peer.name, cells, 4) for peer in peers]
    table(title, header, rows, f"With no proxy, it takes {number(direct)} ms.")


def _cpu_against(samples, peer, ours=OURS):
    return ratio(samples.median(ours, "cpu"), samples.median(peer, "cpu"))


async def calls(run):
    for style in ("json", "sse"):
        # How an HTTP server answers makes no difference to a peer that has it on stdio.
        peers = [peer for peer in run.proxies if style == "json" or not peer.stdio_upstream]
        samples = await race(run, peers, Upstream(lists.small(), run.scratch, style), Client.call)
        show(f"A tools/call, answered as {style.upper()}", peers, samples)
        for peer, limit in {RELAY: 1.1, MITMPROXY: 1 / 3, FASTMCP: 1 / 8}.items():
            if peer in peers:
                work = f"CPU for a call ({style.upper()}), against {peer.name}"
                run.targets.at_most(work, _cpu_against(samples, peer), limit)
        work = f"`serve` memory after calls ({style.upper()})"
        run.targets.at_most(work, samples.median(OURS, "mb"), SERVE_MB, " MB")


async def repeated_lists(run):
    upstream = Upstream(lists.gateway(), run.scratch)
    samples = await race(run, run.proxies, upstream, Client.list)
    size = upstream.file.stat().st_size
    show(f"A repeated list of {len(upstream.tools):,} tools ({size:,} bytes)", run.proxies, samples)
    for peer in run.proxies[1:]:
        work = f"CPU for a repeated list, against {peer.name}"
        if peer is RELAY:
            run.targets.at_most(work, _cpu_against(samples, peer), 1.25)
        elif peer.reads_mcp:
            run.targets.under(work, _cpu_against(samples, peer), 1)
    run.targets.at_most("`serve` memory after lists", samples.median(OURS, "mb"), SERVE_MB, " MB")


async def start_up(run):
    samples = Samples()
    async with Upstream(lists.small(), run.scratch) as upstream:
        for round_number in range(run.rounds):
            for peer in samples.turns(run.proxies, round_number):
                with samples.trying(peer):
                    async with through(peer, upstream, run.scratch) as (process, _):
                        samples.add(peer, ready=process.ready * 1000, mb=process.megabytes())
    rows = [
        samples.row(peer, peer.name, lambda who: [samples.spread(who, "ready"), samples.cell(who, "mb")], 2)
        for peer in run.proxies
    ]
    note = "From the start of the process, in an empty home folder, until `initialize` has been answered."
    table("Start-up", ["proxy", "ready, ms (range)", "memory, MB"], rows, note)
    run.targets.at_most("`serve` is ready", samples.median(OURS, "ready"), 500, " ms")


async def large_list(run):
    samples, peers = Samples(), [peer for peer in run.proxies if peer in (OURS, RELAY)]
    async with Upstream([lists.ECHO, *lists.gateway(17_400)], run.scratch) as upstream:
        for round_number in range(run.rounds):
            for peer in samples.turns(peers, round_number):
                with samples.trying(peer):  # A new process each time, so that the list is new to it.
                    async with through(peer, upstream, run.scratch) as (process, client):
                        await _repeat(Client.call, client, 0.1)
                        listing, waits = asyncio.create_task(client.fetch_list()), []
                        while not listing.done():
                            waits.append(await client.call())
                        waits += await _repeat(Client.call, client, SETTLE_SECONDS)
                        seconds, check = listing.result()
                        check()
                        samples.add(peer, wait=max(waits) * 1000, list=seconds * 1000, mb=process.megabytes())

    def cells(peer):
        return [samples.spread(peer, "wait"), samples.cell(peer, "list"), samples.cell(peer, "mb")]

    title = f"Calls while a new {upstream.file.stat().st_size / MB:.1f} MB list passes"
    header = ["proxy", "longest wait of a call, ms (range)", "the list, ms", "memory after, MB"]
    rows = [samples.row(peer, peer.name, cells, 3) for peer in peers]
    table(title, header, rows, "Calls go on back to back until the ledger has had time to store the list.")
    run.targets.at_most("Longest wait beside a 5 MB list", samples.median(OURS, "wait"), 150, " ms")
