import asyncio
import html
import json
import re
import shlex

import pytest
from playwright.async_api import async_playwright, expect

from harness import need, run

expect.set_options(timeout=30_000)


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=need("chromium"))
        page = await browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        await browser.close()
    assert errors == []


@pytest.fixture
def shop(serve, upstream, visit, read):
    """Serves tools as the upstream `shop`, after one session."""

    class Shop:
        async def open(self, tools, /, calls=(), flags=(), client="Cline", **settings):
            config = {"upstreams": {"shop": {"url": await upstream(tools), **settings}}}
            self.proxy = serve(*flags, config=json.dumps(config, indent=2))
            self.client, self.url = client, f"{self.proxy.url}/upstream?name=shop"
            self.received = await visit(f"{self.proxy.mcp}/shop", client, calls)
            return await self.page(self.url, "1 session")

        async def page(self, url, text=""):
            while 'id="pending"' in (page := await read(url, text)):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            assert self.proxy.records("page_work_failed") == []
            return page

        async def after_running(self, line):
            """The tools that the client gets once it reconnects. The line is run in a plain shell."""
            program, *arguments = shlex.split(line)
            done = await asyncio.to_thread(run, *arguments, env={"MCP_TRIM_CONFIG": ""})
            assert (program, done.returncode) == ("mcp-trim", 0), done.stderr
            self.received = await visit(f"{self.proxy.mcp}/shop", self.client)
            return self.tools

        @property
        def tools(self):
            return json.loads(self.received)["result"]["tools"]

        @staticmethod
        def lines_in(text):
            return [html.unescape(line) for line in re.findall(r'<pre tabindex="0">(.*?)</pre>', text)]

    return Shop()
