"""Who may use the proxy, and what of theirs reaches the upstream."""

import os
import re
import stat

import pytest
from aiohttp import web

from harness import LIST
from mcp_trim.commands.app import running
from mcp_trim.config.file import Config


@pytest.fixture
async def echo(mock):
    async def handler(request):
        return web.json_response(dict(request.headers))

    return await mock(handler)


async def status(http, url, **headers):
    async with http.get(url, headers=headers, allow_redirects=False) as response:
        return response.status


@pytest.mark.parametrize(
    ("host", "headers"),
    [
        ("127.0.0.1", {"Host": "rebound.example"}),
        ("127.0.0.1", {"Host": "127.0.0.1.example:80"}),
        ("127.0.0.1", {"Origin": "https://page.example"}),
        ("127.0.0.1", {"Origin": "null"}),
        ("0.0.0.0", {}),
        ("0.0.0.0", {"X-MCP-Trim-Token": "wrong é"}),
    ],
)
async def test_every_route_but_healthz_refuses_a_stranger(echo, http, host, headers):
    async with running(Config(host=host, port=0), echo) as proxy:
        paths = {re.sub(r"\{.*?\}", "x", resource.canonical) for resource in proxy.app.router.resources()}
        assert {"/", "/metrics", "/status", "/healthz"} <= paths
        for path in paths - {"/healthz"} | {"/mcp", "/mcp/x", "/unknown"}:
            assert await status(http, proxy.site.url + path, **headers) in (401, 403), path
        async with http.get(f"{proxy.site.url}/healthz", headers=headers) as response:
            assert (response.status, await response.text()) == (200, "ok\n")


async def test_loopback_names_and_allowed_hosts(echo, serve, http):
    proxy = serve(echo, config="allowed_hosts: [Trim.Example]")
    for host in ("localhost:1", "[::1]:8787", "trim.example:8787"):
        assert await status(http, proxy.mcp, Host=host, Origin=f"http://{host}") == 200
    async with http.get(proxy.mcp, headers={"Origin": proxy.url}) as response:
        assert (
            "Origin" not in await response.json()
        )  # The upstream would take our own origin for a stranger's.


async def test_off_loopback_the_token_is_required_kept_and_never_passed_on(echo, serve, http, tmp_path):
    proxy = serve(echo, "--host", "0.0.0.0")
    file = tmp_path / "data/token"
    token = file.read_text().strip()
    assert os.name == "nt" or stat.S_IMODE(file.stat().st_mode) == 0o600
    assert f'"headers": {{"X-MCP-Trim-Token": "{token}"}}' in proxy.banner
    assert token in serve("--host", "0.0.0.0").banner

    async with http.get(re.search(r"Dashboard +(\S+)", proxy.banner)[1], allow_redirects=False) as response:
        assert (response.status, response.headers["Location"]) == (303, "/")
        assert "HttpOnly" in response.headers["Set-Cookie"]
        cookie = response.headers["Set-Cookie"].partition(";")[0]
    assert await status(http, proxy.url, Cookie=cookie) == 200
    assert await status(http, proxy.mcp, Cookie=cookie) == 403
    assert await status(http, f"{proxy.url}/metrics", Authorization=f"Bearer {token}") == 200
    assert await status(http, proxy.mcp, Origin="https://page.example", **{"X-MCP-Trim-Token": token}) == 403

    for headers in ({"X-MCP-Trim-Token": token, "Host": "sidecar"}, {"Authorization": f"Bearer {token}"}):
        async with http.post(
            proxy.mcp, json=LIST, headers={**headers, "Cookie": f"{cookie}; own=1"}
        ) as response:
            assert token not in await response.text()
            assert (await response.json())["Cookie"] == "own=1"
    async with http.get(
        proxy.mcp, headers={"X-MCP-Trim-Token": token, "Authorization": "Bearer mine"}
    ) as response:
        assert (await response.json())["Authorization"] == "Bearer mine"
    assert token not in proxy.stderr


async def test_the_token_from_the_environment(echo, serve, http, tmp_path):
    proxy = serve(echo, "--host", "0.0.0.0", env={"MCP_TRIM_TOKEN": "chosen"})
    assert await status(http, proxy.mcp, **{"X-MCP-Trim-Token": "chosen"}) == 200
    assert not (tmp_path / "data/token").exists()


async def test_a_page_from_an_upstream_cannot_run_on_our_origin(mock, serve, http):
    async def handler(_request):
        return web.Response(text="<script>1</script>", content_type="text/html")

    async with http.get(serve(await mock(handler)).mcp) as response:
        assert response.headers["Content-Security-Policy"] == "sandbox"


async def test_an_unknown_name_lists_the_known_ones(echo, serve, http):
    proxy = serve(config=f"upstreams: {{images: {{url: '{echo}'}}}}")
    async with http.post(f"{proxy.mcp}/imgs", json=LIST) as response:
        assert response.status == 404
        assert "/mcp/images" in (await response.json())["error"]["message"]


async def test_status_names_what_is_served_and_no_url(echo, serve, http, config_file):
    proxy = serve(config=f"upstreams: {{shop: {{url: '{echo}/s3cr3t'}}, wrapped: {{level: compact}}}}")
    config_file.write_text("levle: safe")
    async with http.get(f"{proxy.url}/status") as response:
        said = await response.json()
    assert (said["upstreams"], said["config_path"]) == ({"shop": ""}, str(config_file.resolve()))
    assert "levle: unknown key; did you mean level?" in said["config_problem"]
    assert "s3cr3t" not in str(said)
