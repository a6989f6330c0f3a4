"""FastMCP's proxy in its fastest form, with one connected client for all: `fastmcp_proxy.py URL PORT`."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.server import create_proxy


async def main(url, port):
    async with Client(url) as client:
        await create_proxy(client).run_http_async(
            host="127.0.0.1", port=int(port), show_banner=False, log_level="warning"
        )


asyncio.run(main(*sys.argv[1:]))
