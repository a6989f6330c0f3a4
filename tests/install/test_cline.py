"""The real Cline CLI, set up by `install`, talks to a mock model. Run it with `pytest -m cline`."""

import asyncio
import json
import os
import subprocess

import pytest
from aiohttp import web

from harness import PROGRAMS, SDK_SERVER, need, run

pytestmark = [pytest.mark.cline, pytest.mark.timeout(900)]
VERSION = "3.0.76"
SERVERS = ("over_http", "over_sse", "over_stdio")


@pytest.fixture(scope="module")
def cline_program():
    folder = PROGRAMS / f"cline-{VERSION}"
    program = folder / "node_modules/.bin/cline"
    if not program.exists():
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run([need("npm"), "install", "--prefix", folder, *flags, f"cline@{VERSION}"], check=True)
    return program


class Model:
    """Speaks OpenAI's chat API. It calls each server's play_move, and then ends the run."""

    def __init__(self):
        self.requests = []

    @property
    def schemas(self):
        return {
            tool["function"]["name"]: tool["function"]["parameters"] for tool in self.requests[0]["tools"]
        }

    @property
    def results(self):
        return [
            json.dumps(said["content"]) for said in self.requests[-1]["messages"] if said["role"] == "tool"
        ]

    async def answer(self, request):
        if request.path != "/v1/chat/completions":
            raise web.HTTPNotFound
        self.requests.append(await request.json())
        if len(self.requests) == 1:
            calls = [(f"{name}__play_move", {"board": name, "depth": 7}) for name in SERVERS]
        else:
            calls = [("submit_and_exit", {"summary": "All three moves were played.", "verified": True})]
        functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
        made = [
            {"index": n, "id": f"call_{len(self.requests)}_{n}", "type": "function", "function": function}
            for n, function in enumerate(functions)
        ]
        delta = {"role": "assistant", "tool_calls": made}
        if len(self.requests) > 1 and "submit_and_exit" not in self.schemas:
            delta = {"role": "assistant", "content": "Done."}
        end = "tool_calls" if "tool_calls" in delta else "stop"
        choices = [{"index": 0, "delta": delta}, {"index": 0, "delta": {}, "finish_reason": end}]
        chunks = [json.dumps({"id": "1", "model": "mock", "choices": [choice]}) for choice in choices]
        events = "".join(f"data: {chunk}\n\n" for chunk in [*chunks, "[DONE]"])
        return web.Response(text=events, content_type="text/event-stream")


@pytest.fixture
def cline(cline_program, home, nowhere):
    """Runs Cline with telemetry and updates off, and with a dead end as its way out of this machine."""
    folder = home / ".cline/data/settings"
    folder.mkdir(parents=True)
    (folder / "global-settings.json").write_text('{"telemetryOptOut": true, "autoUpdateEnabled": false}')
    env = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "CLINE_NO_AUTO_UPDATE": "1",
        "CLINE_SESSION_BACKEND_MODE": "local",  # Leaves no daemon behind.
        "E2E_TEST": "true",  # Fetches no feature flags.
        "HTTP_PROXY": nowhere,
        "HTTPS_PROXY": nowhere,
        "NO_PROXY": "127.0.0.1",
    }

    async def start(*arguments):
        done = await asyncio.to_thread(
            subprocess.run,
            [cline_program, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return start


async def test_the_model_gets_trimmed_schemas_and_its_calls_complete(
    cline, settings, serve, server, mock, home
):
    model = Model()
    provider = ["--provider", "openai-compatible"]
    url = f"{await mock(model.answer)}/v1"
    await cline("auth", *provider, "--apikey", "none", "--modelid", "mock", "--baseurl", url)
    http, sse = (server([*SDK_SERVER, style, "{port}"]) for style in ("streamable-http", "sse"))
    entries = {
        "over_sse": {"url": f"{sse.url}/sse"},
        # The timeout is for a busy machine, where the SDK's own server may take over 3 s to start.
        "over_stdio": {"command": SDK_SERVER[0], "args": [*SDK_SERVER[1:], "stdio"], "timeout": 60},
    }
    file = settings(entries, proxy=serve(), path=home / ".cline/data/settings/cline_mcp_settings.json")
    await cline("mcp", "add", "over_http", f"{http.url}/mcp", "--transport", "http", "--yes")

    async def boards():
        """What the model is told of each server's `board`."""
        model.requests.clear()
        await cline("--json", *provider, "--model", "mock", "Play a move on each server.")
        for name, result in zip(SERVERS, model.results, strict=True):
            assert f"{name}:7" in result
        parameters = [model.schemas[f"{name}__play_move"]["properties"] for name in SERVERS]
        assert {each["depth"]["description"] for each in parameters} == {"Half-moves to look ahead"}
        return [each["board"].get("description") for each in parameters]

    await file.run("install", find=True)
    assert await boards() == [None] * 3
    sessions = json.loads(run("stats", "--format", "json").stdout)["sessions"]
    assert {row["upstream"] for row in sessions if row["bytes_after"] < row["bytes_before"]} == set(SERVERS)

    await file.run("uninstall", find=True)
    assert await boards() == ["board to process"] * 3
