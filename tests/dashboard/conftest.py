import asyncio
import html
import json
import os
import re
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.async_api import async_playwright, expect

import harness
from harness import need, wait_for
from mcp_trim import cli

expect.set_options(timeout=30_000)
QUICK_TIMERS = """const wait = setTimeout;
setTimeout = (work, ms, ...rest) => wait(work, work.name == "refresh" ? 150 : ms, ...rest)"""


@pytest.fixture(autouse=True)
def quick_proxy(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("COMPILED_TEMPLATES", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setattr(
        harness, "MCP_TRIM", [harness.MCP_TRIM[0], Path(__file__).with_name("quick_proxy.py")]
    )


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The address of one browser, in which each test gets a private window."""
    profile = tmp_path_factory.mktemp("chromium")
    quiet = [
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
    ]
    command = [
        shutil.which("chromium-headless-shell") or need("chromium"),  # The shell takes half the CPU.
        "--headless",
        *["--no-sandbox"]
        * (hasattr(os, "geteuid") and os.geteuid() == 0),  # As root it won't start with one.
        "--hide-scrollbars",
        "--remote-debugging-port=0",
        *quiet,
    ]
    with subprocess.Popen([*command, f"--user-data-dir={profile}"], stderr=subprocess.DEVNULL) as browser:
        try:
            told = profile / "DevToolsActivePort"
            yield f"http://127.0.0.1:{wait_for(lambda: told.exists() and told.read_text().split())[0]}"
        finally:
            browser.terminate()


@pytest.fixture
async def page(chromium):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        page = await browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        await page.add_init_script(QUICK_TIMERS)
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        await browser.close()
    assert errors == []


@pytest.fixture
def shop(serve, upstream, visit, read, config_file):
    """Serves tools as the upstream `shop`, after one session."""

    class Shop:
        config = shlex.quote(str(config_file))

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
            """The tools that the client gets once it reconnects. The line can't count on $MCP_TRIM_CONFIG."""
            program, *arguments = shlex.split(line)
            invoke = partial(CliRunner().invoke, cli.main, arguments, env={"MCP_TRIM_CONFIG": ""})
            done = await asyncio.to_thread(invoke)
            assert (program, done.exit_code) == ("mcp-trim", 0), done.output
            self.received = await visit(f"{self.proxy.mcp}/shop", self.client)
            return self.tools

        @property
        def tools(self):
            return json.loads(self.received)["result"]["tools"]

        @staticmethod
        def lines_in(text):
            return [html.unescape(line) for line in re.findall(r'<pre tabindex="0">(.*?)</pre>', text)]

    return Shop()
