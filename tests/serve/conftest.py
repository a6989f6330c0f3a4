import pytest

from serve.stdio_callers import SERVER, Caller, configured


@pytest.fixture
def chess(serve, http):
    """`chess(**settings)` starts a proxy, and returns a function that makes its callers."""

    def start(*command, proxy_env=None, **settings):
        def caller(**headers):
            return Caller(http, f"{caller.proxy.mcp}/chess", **headers)

        caller.proxy = serve(config=configured(list(command) or SERVER, **settings), env=proxy_env)
        return caller

    return start


@pytest.fixture
def problem(http):
    async def of(proxy):
        async with http.get(f"{proxy.url}/status") as response:
            return (await response.json())["upstreams"]["chess"]

    return of
