"""A real Chromium goes through the pages as a person would."""

import asyncio
import csv
import json
import re
from pathlib import Path

from aiohttp import web
from playwright.async_api import expect

from dashboard.support import cline_tokens, follow
from harness import compact, free_port, tool

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


async def check_sizes(place, sent, received):
    for figure, size in {
        "before": len(sent),
        "after": len(received),
        "saved": len(sent) - len(received),
    }.items():
        await expect(place.locator(f"[data-figure={figure}]")).to_have_text(
            re.compile(rf"^\s*{size:,}(\s|$)")
        )


async def test_every_page_shows_the_bytes_that_the_client_received(page, serve, upstream, visit):
    tools = [tool(f"play_move_{n}") for n in range(25)]
    proxy = serve(config=f"upstreams: {{chess: {{url: '{await upstream(tools)}'}}}}")
    await page.goto(proxy.url)
    await expect(page.locator("h1")).to_have_text("No sessions yet")
    await expect(page.locator("#entries")).to_contain_text(f'"serverUrl": "{proxy.mcp}/chess"')

    received = await visit(f"{proxy.mcp}/chess", calls=["play_move_7"] * 3)
    sent, trimmed = upstream.sent, json.loads(received)["result"]["tools"]
    assert len(sent) > len(received) > 1000

    async def check_cards():
        await expect(page.locator("#bytes b")).to_have_text(f"{len(sent) - len(received):,}")
        await expect(page.locator("#bytes")).to_contain_text(f"{len(sent):,} → {len(received):,} bytes")
        await expect(page.locator("#tokens b, .tokens b")).to_have_text(f"{cline_tokens(trimmed, 'chess'):,}")

    await check_cards()
    await check_sizes(page.locator("#sessions"), sent, received)
    await expect(page.locator(".servers")).to_contain_text("Answered just now")
    await expect(page.locator("#traffic")).to_contain_text("3 tool calls")
    await follow(page, "7d")
    await expect(
        page.get_by_role("img", name=f"{len(sent) - len(received):,} bytes saved in the last 7d")
    ).to_be_visible()

    await follow(page, "Sessions")
    await page.get_by_label("To", exact=True).fill("2020-01-01")
    await expect(page.locator("#log")).to_contain_text("No session matches")
    await follow(page, "Clear")
    await check_sizes(page.locator("#sessions"), sent, received)
    exports = {}
    for form in ("CSV", "JSON"):
        async with page.expect_download() as download:
            await page.get_by_role("button", name=f"Export {form}").click()
        exports[form] = await asyncio.to_thread(Path(await (await download.value).path()).read_text)
    assert next(csv.DictReader(exports["CSV"].splitlines()))["bytes_after"] == str(len(received))
    assert json.loads(exports["JSON"])["sessions"][0]["bytes_after"] == len(received)

    await page.locator("#sessions a").first.click()
    await check_sizes(page.locator("#fetches"), sent, received)
    await check_cards()

    await follow(page, "The tools that it got")
    await check_cards()
    await expect(page.locator("#rule-filler .n")).to_have_text(["25", f"{len(sent) - len(received):,}"])
    await follow(page, "Next")
    await expect(page.locator("#tools tbody tr")).to_have_count(5)
    await follow(page, "Calls")
    await expect(page.locator("#tools tbody tr").first).to_contain_text("play_move_7")

    await follow(page, "play_move_7")
    await follow(page, "All that is sent")
    await expect(page.locator("#bytes")).to_have_text(
        f"{len(compact(tools[7]))} → {len(compact(trimmed[7]))} bytes"
    )
    await expect(page.locator("td del")).to_have_text(["description:", '"board to process"'])
    await expect(page.locator("td del").last).to_have_css("text-decoration-line", "line-through")
    await expect(page.locator("tr.changed .why .rule")).to_have_text("filler")

    await follow(page, "Connect")
    await expect(page.locator("#entries")).to_contain_text('"type": "streamableHttp"')


async def test_a_new_session_appears_with_no_reload_and_the_keyboard_keeps_its_place(
    page, serve, upstream, visit
):
    proxy = serve(await upstream([tool()]))
    await visit(proxy.mcp, "first")
    await page.goto(proxy.url)
    clients = page.locator("#sessions tbody td:nth-child(3)")
    await expect(clients).to_have_text(["first 1"])
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    link = page.locator("#sessions tr", has_text="first").locator("a").first
    await link.focus()
    await page.evaluate("window.sameDocument = true")

    await visit(proxy.mcp, "second")
    await expect(clients).to_have_text(["second 1", "first 1"])
    await expect(page.locator("#traffic")).to_contain_text("2 sessions")
    await expect(link).to_be_focused()
    assert await page.evaluate("window.sameDocument")

    proxy.stop()
    await expect(page.locator("#live")).to_have_text("Offline")
    await expect(clients).to_have_count(2)


async def test_markup_stays_text_and_every_page_fits_a_phone(page, serve, upstream, visit):
    schema = {"type": "object", "properties": {MARKUP: {"description": MARKUP}, "b": {"description": "b"}}}
    tools = [{"name": MARKUP, "description": f"`{MARKUP}`", "inputSchema": schema}, tool("long_" * 25)]
    proxy = serve(await upstream(tools))
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.emulate_media(color_scheme="dark")
    await page.goto(proxy.url)
    await visit(proxy.mcp, MARKUP, calls=[MARKUP])

    async def check(place):
        await expect(page.locator(place).first).to_contain_text(MARKUP)
        await expect(page.locator("main img, main script")).to_have_count(0)
        assert (await page.title()).endswith("· mcp-trim")
        assert await page.evaluate("document.documentElement.scrollWidth") == 360

    await check("#sessions")  # As a live update put it there.
    await expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    await follow(page, "Sessions")
    await check("#sessions")
    await page.locator("#sessions a").first.click()
    await check("h1")
    await follow(page, "The tools that it got")
    await check("#tools")
    await check("#audit")
    await follow(page, MARKUP)
    await check("h1")
    await check("#diff")


async def test_live_is_whole_with_large_text_on_a_phone(page, serve):
    await page.set_viewport_size({"width": 320, "height": 700})
    await page.goto(serve().url)
    await page.evaluate(
        "for (const each of document.querySelectorAll('.top *')) each.style.fontSize = '32px'"
    )
    live = page.get_by_role("button", name="Live")
    await expect(live).to_be_in_viewport(ratio=1)
    assert await live.evaluate("it => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight")


async def test_it_works_under_a_path_prefix(page, serve, upstream, visit, mock, http):
    port, strays = free_port(), []

    async def front(request):
        if not request.path.startswith("/team/trim/"):
            strays.append(request.path)
            return web.Response(status=404)
        reply = await http.get(f"http://127.0.0.1:{port}{request.raw_path.removeprefix('/team/trim')}")
        return web.Response(status=reply.status, body=await reply.read(), headers=reply.headers)

    public = f"{await mock(front)}/team/trim"
    serve(await upstream([tool()]), "--port", port, "--public-url", public)
    await visit(f"http://127.0.0.1:{port}/mcp")
    await page.goto(f"{public}/")
    await page.locator(".servers a").click()
    await follow(page, "play_move")
    await expect(page.locator("td del").last).to_have_css("color", "rgb(179, 38, 30)")
    await follow(page, "Connect")
    await expect(page.locator("#entries")).to_contain_text(f"{public}/mcp")
    await follow(page, "Overview")
    assert (page.url, strays) == (f"{public}/", [])
