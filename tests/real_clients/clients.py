"""Real clients, each in a home folder of its own, with telemetry and updates off.

    client = Cline(tmp_path / "home")
    client.set_servers({"git": {"command": "uvx", "args": ["mcp-server-git"]}, "web": {"url": URL}})

    def script(model):
        [status] = yield [(client.tool_name("git", "git_status"), {"repo_path": "."})]

    model = await client.run(script)  # Then read model.tools, model.requests and model.results.

Each is downloaded into .cache at its first use.
"""

import asyncio
import json
import os
import re
import socket
import subprocess
from contextlib import asynccontextmanager
from types import MappingProxyType

from aiohttp import web
from filelock import FileLock

from harness import PROGRAMS, need
from real_clients.models import AnthropicModel, GeminiModel, OpenAiModel

PROMPT = "Use the tools."


@asynccontextmanager
async def _served(model):
    app = web.Application(client_max_size=2**28)
    app.router.add_route("*", "/{path:.*}", model.answer)
    runner = web.AppRunner(app, shutdown_timeout=0.05)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def merge_into(path, **values):
    """Sets top-level keys of a JSON file, which need not exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    old = json.loads(path.read_bytes()) if path.exists() else {}
    path.write_text(json.dumps(old | values, indent=2) + "\n", encoding="utf-8")


class Client:
    name = package = version = executable = ""
    settings_path = ""  # Of its MCP servers, below the home folder.
    servers_key = "mcpServers"
    model_type = OpenAiModel

    def __init__(self, home):
        self.program = self.download()
        self.home, self.settings = home, home / self.settings_path
        (home / "project").mkdir(parents=True, exist_ok=True)
        self.env = {}  # More variables for the client.
        self.prepare()

    @classmethod
    def download(cls):
        folder = PROGRAMS / f"{cls.name}-{cls.version}"
        PROGRAMS.mkdir(exist_ok=True)
        with FileLock(PROGRAMS / f"{cls.name}.lock"):
            if not (folder / "package-lock.json").exists():  # npm writes it last.
                flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
                package = f"{cls.package}@{cls.version}"
                subprocess.run([need("npm"), "install", "--prefix", folder, *flags, package], check=True)
        return min(folder.glob(f"node_modules/{cls.executable}"), key=lambda path: len(str(path)))

    def prepare(self):
        """Turns off what would reach out, and what would ask a person."""

    def set_servers(self, servers):
        """Each is {"url"} for Streamable HTTP, or {"command", "args"}. Other keys pass as they are."""
        merge_into(self.settings, **{self.servers_key: {n: self._entry(s) for n, s in servers.items()}})

    async def run(self, script=None, *options):
        """One prompt. `options` are for the client's command line. Returns the model, with its record."""
        model = self.model_type(script)
        async with _served(model) as url:
            await self._prompt(url, options)
        if model.failure:
            raise model.failure
        assert model.requests, "the client never asked the model"
        return model

    async def command(self, *arguments, env=None):
        """Runs the client, with a dead end as its way out of this machine. Returns what it printed."""
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            nowhere = f"http://127.0.0.1:{held.getsockname()[1]}"
            done = await asyncio.to_thread(
                subprocess.run,
                [self.program, *map(str, arguments)],
                env={
                    **{key: value for key, value in os.environ.items() if key.startswith("MCP_TRIM_")},
                    "HOME": str(self.home),
                    "PATH": os.environ["PATH"],
                    "HTTP_PROXY": nowhere,
                    "HTTPS_PROXY": nowhere,
                    "NO_PROXY": "127.0.0.1",
                    **self.env,
                    **(env or {}),
                },
                cwd=self.home / "project",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=240,
            )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr


class Cline(Client):
    name, package, version, executable = "cline", "cline", "3.0.76", ".bin/cline"
    settings_path = ".cline/data/settings/cline_mcp_settings.json"

    def prepare(self):
        merge_into(
            self.settings.with_name("global-settings.json"), telemetryOptOut=True, autoUpdateEnabled=False
        )
        self.env |= {
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_SESSION_BACKEND_MODE": "local",  # Leaves no daemon behind.
            "E2E_TEST": "true",  # Fetches no feature flags.
        }

    def tool_name(self, server, tool):
        return f"{server}__{tool}"

    def _entry(self, server):
        # The timeout is for a busy machine, where a server may take over 3 s to start.
        return {"type": "streamableHttp" if "url" in server else "stdio", "timeout": 60, **server}

    async def _prompt(self, url, options):
        """The provider's file is as `cline auth` writes it, which would take a third of the time."""
        name, saved = "openai-compatible", {"updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        settings = {"provider": name, "apiKey": "none", "model": "mock", "baseUrl": f"{url}/v1"}
        providers = {name: {"settings": settings, **saved}}
        merge_into(self.settings.with_name("providers.json"), version=1, modes={}, providers=providers)
        await self.command("--json", "--provider", name, "--model", "mock", *options, PROMPT)


class GeminiCli(Client):
    name, package, version, executable = "gemini", "@google/gemini-cli", "0.72.0", ".bin/gemini"
    settings_path = ".gemini/settings.json"
    model_type = GeminiModel

    def prepare(self):
        merge_into(
            self.settings,
            general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            privacy={"usageStatisticsEnabled": False},
            telemetry={"enabled": False},
            security={"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        )
        self.env |= {"GEMINI_API_KEY": "none", "GEMINI_CLI_NO_RELAUNCH": "true"}

    def tool_name(self, server, tool):
        return f"mcp_{server}_{tool}"

    def _entry(self, server):
        return {"trust": True, **({"type": "http"} if "url" in server else {}), **server}

    async def _prompt(self, url, options):
        arguments = "--model", "gemini-2.5-pro", *options, "--prompt", PROMPT
        await self.command(*arguments, env={"GOOGLE_GEMINI_BASE_URL": url})


class OpenCode(Client):
    name, package, version, executable = "opencode", "opencode-ai", "1.19.5", "opencode-*-*/bin/opencode"
    settings_path = ".config/opencode/opencode.json"
    servers_key = "mcp"
    patience = MappingProxyType({"timeout": 60_000})  # On a busy machine a server is slow to answer.

    def prepare(self):
        merge_into(self.settings, autoupdate=False, share="disabled")
        unwanted = "AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted}

    def tool_name(self, server, tool):
        return f"{server}_{tool}"

    def _entry(self, server):
        server = self.patience | server
        if "url" in server:
            return {"type": "remote", **server}
        rest = {key: value for key, value in server.items() if key not in ("command", "args")}
        return {"type": "local", "command": [server["command"], *server.get("args", ())], **rest}

    async def _prompt(self, url, options):
        mock = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "none"},
            "models": {"mock": {}},
        }
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"mock": mock}})}
        await self.command("run", "--model", "mock/mock", *options, PROMPT, env=env)


class OpenCode2(OpenCode):
    """Its servers are behind Code Mode, unless an entry has `"codemode": False`."""

    name, package, version = "opencode2", "@opencode/cli", "2.2.5"
    executable = "@opencode/cli-*-*/bin/opencode"
    patience = MappingProxyType({})  # `run` waits for its servers.

    def set_servers(self, servers):
        merge_into(
            self.settings, mcp={"servers": {name: self._entry(each) for name, each in servers.items()}}
        )

    async def run(self, script=None, *options):
        """It asks its model before its servers have started, so the model first waits for them."""
        names = json.loads(self.settings.read_bytes())["mcp"]["servers"]

        def when_ready(model):
            while not all(re.search(rf'"{n}_|tools\.{n}\b', json.dumps(model.requests[-1])) for n in names):
                assert len(model.requests) < 100, "its servers never started"
                yield [("shell", {"command": "sleep 0.5"})]
            model.results.clear()
            yield from script(model) if script else ()

        return await super().run(when_ready, "--standalone", *options)  # Leaves no service behind.


class ClaudeCode(Client):
    """Its model gets no definitions up front, unless `env["ENABLE_TOOL_SEARCH"] = "false"`."""

    name, package, version = "claude", "@anthropic-ai/claude-code", "2.1.358"
    executable = "@anthropic-ai/claude-code-*/claude"
    settings_path = ".claude.json"
    model_type = AnthropicModel

    def prepare(self):
        merge_into(self.settings, hasCompletedOnboarding=True)
        self.env |= {
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def tool_name(self, server, tool):
        return f"mcp__{server}__{tool}"

    def set_permissions(self, allow=(), deny=()):
        """With no rule, a tool needs an approval that nobody is there to give."""
        merge_into(self.home / ".claude/settings.json", permissions={"allow": [*allow], "deny": [*deny]})

    def _entry(self, server):
        return {"type": "http" if "url" in server else "stdio", **server}

    async def _prompt(self, url, options):
        await self.command("--print", PROMPT, *options, env={"ANTHROPIC_BASE_URL": url})


CLIENTS = Cline, GeminiCli, OpenCode, ClaudeCode
