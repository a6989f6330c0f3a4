import asyncio
import json
import re

from prometheus_client.parser import text_string_to_metric_families

from harness import ROOT, need, tool

DOCS = (ROOT / "docs/dashboard.md").read_text(encoding="utf-8")


async def scrape(read, proxy):
    families = text_string_to_metric_families(await read(f"{proxy.url}/metrics"))
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
        if sample.name.startswith("mcp_trim")
    }


async def test_the_figures_are_the_traffics_and_no_client_adds_a_series(serve, upstream, visit, read):
    url = await upstream([tool()])
    long_text = {"play_move": {"description": "Long. " * 50}}
    upstreams = {
        "a": {"url": url},
        "b": {"url": url, "mode": "observe"},
        "c": {"url": url, "describe": long_text},
    }
    proxy = serve(config=json.dumps({"upstreams": upstreams}))
    at_first = await scrape(read, proxy)
    assert set(at_first.values()) == {0}
    assert {name for name, *_ in at_first} == set(re.findall(r"`(mcp_trim_\w+)`", DOCS))

    received = [await visit(f"{proxy.mcp}/{name}", f"client {name}", ["x", "y"]) for name in upstreams]
    now, saving = await scrape(read, proxy), len(upstream.sent) - len(received[0])
    assert now.keys() == at_first.keys()

    def figures(name):
        return [now[f"mcp_trim_{name}_total", upstream] for upstream in upstreams]

    assert figures("bytes_before") == [len(upstream.sent)] * 3
    assert figures("bytes_after") == list(map(len, received))
    assert figures("bytes_saved") == [saving, 0, 0]
    assert figures("bytes_would_save") == [0, saving, 0]
    assert figures("tool_calls") == [2, 2, 2]


async def test_a_real_prometheus_sums_two_proxies_with_the_query_in_the_docs(
    serve, server, upstream, visit, http, tmp_path
):
    program, saved, targets = need("prometheus"), 0, []
    for count in (2, 5):
        config = json.dumps(
            {"upstreams": {"chess": {"url": await upstream([tool(f"t{n}") for n in range(count)])}}}
        )
        own = {"MCP_TRIM_CONFIG": str(tmp_path / f"{count}.yaml"), "MCP_TRIM_TOKEN": "fleet-token"}
        (tmp_path / f"{count}.yaml").write_text(config)
        proxy = serve("--host", "0.0.0.0", env=own)
        received = await visit(f"{proxy.mcp}/chess", headers={"X-MCP-Trim-Token": "fleet-token"})
        saved += len(upstream.sent) - len(received)
        targets.append(proxy.url.removeprefix("http://"))

    scraping = re.search(r"```yaml\n(scrape_configs:.*?)```", DOCS, re.DOTALL)[1]
    scraping = re.sub(r"targets: .*", f"targets: {targets}", scraping)
    scraping = re.sub(r"credentials_file: .*", "credentials_file: token", scraping)
    (tmp_path / "token").write_text("fleet-token\n")
    (tmp_path / "prometheus.yml").write_text("global: {scrape_interval: 500ms}\n" + scraping)
    options = {
        "config.file": tmp_path / "prometheus.yml",
        "storage.tsdb.path": tmp_path / "tsdb",
        "web.listen-address": "127.0.0.1:{port}",
    }
    prometheus = server([program, *(f"--{key}={value}" for key, value in options.items())])

    async def answer(query):
        reply = await http.get(f"{prometheus.url}/api/v1/query", params={"query": query})
        results = (await reply.json())["data"]["result"] if reply.status == 200 else []
        return [(result["metric"], float(result["value"][1])) for result in results]

    so_far, in_a_day = re.findall(r"`(sum\b.*?)`", DOCS)
    async with asyncio.timeout(90):
        while await answer("count(count_over_time(mcp_trim_lists_total[1h]) > 1)") != [({}, 2)]:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        # A proxy that is late for one scrape drops out of the sum until the next.
        while await answer(so_far) != [({"upstream": "chess"}, saved)]:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    assert saved > 0
    assert await answer(in_a_day) == [({}, 0)]  # All of it came before the first scrape.
