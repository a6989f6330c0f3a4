"""Real networks: TLS with a company's CA, a forward proxy, and added headers."""

import asyncio
import ssl

import pytest
import trustme
from aiohttp import web
from yarl import URL

from harness import LIST, free_port, json_reply, list_reply
from mcp_trim.base.errors import UserError
from mcp_trim.net.remote import network_proxy


async def lists(_request):
    return json_reply(list_reply())


@pytest.fixture
async def tls_port(mock, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "tools.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return int((await mock(lists, context)).rpartition(":")[2])


async def text(http, url):
    async with http.post(url, json=LIST) as response:
        return await response.read()


async def test_a_company_s_own_ca(tls_port, serve, http, tmp_path):
    url = f"https://127.0.0.1:{tls_port}"
    proxy = serve(url, config=f"upstreams: {{own: {{url: '{url}', ca_file: ca.pem}}}}")
    assert await text(http, f"{proxy.mcp}/own") == list_reply(filler=False)
    assert b"set ca_file" in await text(http, proxy.mcp)


async def test_https_proxy_is_used_but_never_for_loopback(tls_port, mock, serve, http):
    asked = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")[0])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", tls_port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    forward = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    address = f"http://127.0.0.1:{forward.sockets[0].getsockname()[1]}"
    proxy = serve(
        await mock(lists),
        config="ca_file: ca.pem\nupstreams: {far: {url: 'https://tools.test/mcp'}}",
        env={"HTTPS_PROXY": address, "HTTP_PROXY": address},
    )
    assert await text(http, f"{proxy.mcp}/far") == await text(http, proxy.mcp) == list_reply(filler=False)
    assert asked == [b"CONNECT tools.test:443 HTTP/1.1"]
    forward.close()


def test_no_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", "other.test, .corp.test,*.lab.test,192.0.2.0/24")
    for host in ("tools.corp.test", "a.lab.test", "192.0.2.7", "0.0.0.0"):
        assert network_proxy(URL(f"https://{host}/mcp")) is None
    assert network_proxy(URL("https://tools.test/mcp")) == "http://proxy.test:3128"
    monkeypatch.setenv("https_proxy", "socks5://proxy.test")
    with pytest.raises(UserError, match="SOCKS"):
        network_proxy(URL("https://tools.test/mcp"))


async def test_a_forward_proxy_that_is_down_is_named_without_its_password(serve, http):
    proxy = serve("https://tools.test/mcp", env={"HTTPS_PROXY": f"http://me:hush@127.0.0.1:{free_port()}"})
    reply = await text(http, proxy.mcp)
    assert b"HTTPS_PROXY" in reply
    assert "hush" not in reply.decode() + proxy.stderr


async def test_added_headers_replace_the_client_s(mock, serve, http):
    async def handler(request):
        return web.json_response(
            [request.headers.getall(name) for name in ("Host", "X-Key", "Authorization")]
        )

    url = (await mock(handler)).replace("//", "//me:p%40ss@")
    proxy = serve(url, "--header", "Host: inner.test", "--header", "x-key: ${KEY}", env={"KEY": "hush"})
    async with http.post(proxy.mcp, json=LIST, headers={"X-Key": "client"}) as response:
        assert await response.json() == [["inner.test"], ["hush"], ["Basic bWU6cEBzcw=="]]
    assert "p%40ss" not in proxy.banner
