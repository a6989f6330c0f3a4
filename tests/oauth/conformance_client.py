"""What the conformance suite runs as its client: a user who does what each error says, up to 3 times."""

import asyncio
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.config.file import Config
from mcp_trim.net import bodies
from mcp_trim.net.remote import Remote, http_client
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.oauth.sign_in import sign_in
from mcp_trim.upstream.http import HttpLink
from mcp_trim.upstream.probe import ask_without_token

META = {
    "io.modelcontextprotocol/protocolVersion": os.environ.get(
        "MCP_CONFORMANCE_PROTOCOL_VERSION", "2025-11-25"
    ),
    "io.modelcontextprotocol/clientInfo": {"name": "conformance-client", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


async def use(upstream):
    for method, params in (("tools/list", {}), ("tools/call", {"name": "test-tool", "arguments": {}})):
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": META["io.modelcontextprotocol/protocolVersion"],
            "Mcp-Method": method,
            **({"Mcp-Name": params["name"]} if params else {}),
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": META}})
        async with await upstream.request("POST", upstream.url, CIMultiDict(headers), body.encode()) as reply:
            if reply.status == 401:  # It publishes nothing, so only its user knows that it wants a sign-in.
                raise LoginNeededError("")
            print(reply.status, await bodies.whole(reply))


async def main():
    async with http_client() as client, aiohttp.ClientSession() as browser:
        settings, visits = Config().remote("suite"), []
        upstream = HttpLink("suite", settings, client)

        def show(address):
            visits.append(asyncio.ensure_future(browser.get(URL(address, encoded=True))))

        for _ in range(3):
            try:
                return await use(upstream)
            except LoginNeededError as error:
                scopes = re.findall(r"--scope ([^ `]+)", error.message)
                await sign_in(Remote("suite", settings, client), ask_without_token, scopes, show, 30)
        return None


context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
oauth = {key: context[key] for key in ("client_id", "client_secret") if key in context}
with tempfile.TemporaryDirectory() as folder:
    config = Path(folder, "config.yaml")
    config.write_text(json.dumps({"upstreams": {"suite": {"url": sys.argv[-1], "oauth": oauth}}}))
    os.environ.update(MCP_TRIM_DATA_DIR=folder, MCP_TRIM_CONFIG=str(config))
    # Some scenarios name other hosts. Even by mistake, a request for one would reach only the suite.
    suite = str(URL(sys.argv[-1]).origin())
    os.environ.update(http_proxy=suite, https_proxy=suite, no_proxy="")
    asyncio.run(main())
