"""Many open streams beside many calls. LOAD_CALLS sets how many calls; CI makes 100,000."""

import asyncio
import os
from pathlib import Path

import pytest
from aiohttp import web

from harness import call, event, megabytes, open_stream

STREAMS, CALLERS, ROUNDS = 1000, 20, 10
CALLS = int(os.environ.get("LOAD_CALLS", 100_000 if os.environ.get("CI") else 4000))


def footprint(process):
    return megabytes(process), len(list(Path(f"/proc/{process.pid}/fd").iterdir()))


@pytest.mark.timeout(600)
@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="reads Linux's /proc")
async def test_no_message_is_lost_reordered_or_misdelivered_and_nothing_leaks(mock, serve, http):
    import resource

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    streams = {}

    async def handler(request):
        session = request.headers["Mcp-Session-Id"]
        if request.method == "GET":
            streams[session] = await open_stream(request)
            await asyncio.Event().wait()
        number = (await request.json())["params"]["arguments"]["number"]
        await streams[session].write(event(b"%d" % number))
        return web.json_response({"id": 1, "result": number})

    async def listen(session, response):
        for number in range(session, CALLS, STREAMS):
            while (received := await response.content.readuntil(b"\n\n")).startswith(b":"):
                pass
            assert received == event(b"%d" % number)

    async def caller(numbers):
        for number in numbers:
            headers = {"Mcp-Session-Id": str(number % STREAMS)}
            async with http.post(
                proxy.mcp, json=call(request_id=1, number=number), headers=headers
            ) as response:
                assert (await response.json())["result"] == number

    proxy = serve(await mock(handler))
    idle_descriptors = footprint(proxy.process)[1]
    opened = [
        await http.get(proxy.mcp, headers={"Mcp-Session-Id": str(n)}, timeout=None) for n in range(STREAMS)
    ]
    listeners = asyncio.gather(*(listen(n, response) for n, response in enumerate(opened)))
    footprints = []
    for start in range(0, CALLS, size := CALLS // ROUNDS):
        await asyncio.gather(*(caller(range(start + n, start + size, CALLERS)) for n in range(CALLERS)))
        footprints.append(footprint(proxy.process))
    await asyncio.wait_for(listeners, 60)

    (early_memory, early_descriptors), (memory, descriptors) = footprints[2], footprints[-1]
    print(f"after {3 * size} calls: {footprints[2]}; after {CALLS}: {footprints[-1]} (MB, descriptors)")
    assert memory - early_memory < 8
    assert abs(descriptors - early_descriptors) <= 2 * CALLERS
    for response in opened:
        response.close()
    async with asyncio.timeout(30):
        while footprint(proxy.process)[1] > idle_descriptors + 2 * CALLERS + 5:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    assert proxy.stderr == ""
