"""A mock issuer with a server behind it, and `mcp-trim login` as a user runs it."""

import asyncio
import base64
import hashlib
import json
import os
import secrets
import time
import webbrowser
from asyncio.subprocess import DEVNULL, PIPE
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import aiohttp
import pytest
from aiohttp import web
from click.testing import CliRunner
from multidict import CIMultiDict
from yarl import URL

from harness import LIST, MCP_TRIM, compact, json_reply, list_reply
from mcp_trim.base import logs
from mcp_trim.cli import main
from mcp_trim.config.file import Config
from mcp_trim.net.remote import Remote, http_client
from mcp_trim.oauth import sign_in as flow
from mcp_trim.upstream.http import HttpLink
from mcp_trim.upstream.probe import ask_without_token


def refused(error, status=400, **more):
    return web.json_response({"error": error, **more}, status=status)


def user_in(basic):
    return base64.b64decode(basic.removeprefix("Basic ")).decode().partition(":")[0]


class Hosted:
    """An MCP server and its issuer, on two ports. A test changes the attributes to change how they behave."""

    def __init__(self):
        self.seen = defaultdict(list)  # By path: (headers, parameters).
        self.once = defaultdict(list)  # By path: replies to give first.
        self.access, self.refresh, self.codes = {}, {}, {}
        self.secrets = []
        self.redirect_changes, self.token_changes, self.client_changes = {}, {}, {}
        self.needed_scope = ""
        self.refreshing, self.may_answer = asyncio.Event(), asyncio.Event()
        self.may_answer.set()

    def settle(self, origin, issuer):
        self.origin, self.issuer, self.url = origin, issuer, f"{origin}/mcp"
        self.resource_at = f"{origin}/.well-known/oauth-protected-resource/mcp"
        self.issuer_at = f"{issuer}/.well-known/oauth-authorization-server"
        self.challenge = f'Bearer resource_metadata="{self.resource_at}"'
        self.resource = {
            "resource": self.url,
            "authorization_servers": [issuer],
            "scopes_supported": ["read"],
        }
        self.metadata = {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "registration_endpoint": f"{issuer}/register",
            "revocation_endpoint": f"{issuer}/revoke",
            "code_challenge_methods_supported": ["S256"],
        }

    def config(self, **settings):
        return json.dumps({"upstreams": {"notes": {"url": self.url, **settings}}})

    def asked(self, path):
        return [parameters for _, parameters in self.seen[path]]

    @property
    def refreshes(self):
        return [form for form in self.asked("/token") if form["grant_type"] == "refresh_token"]

    async def handle(self, request):
        if request.content_type == "application/json" and request.body_exists:
            given = await request.json()
        else:
            given = {**request.query, **await request.post()}
        self.seen[request.path].append((request.headers, given))
        if self.once[request.path]:
            return self.once[request.path].pop(0)
        documents = {self.resource_at: self.resource, self.issuer_at: self.metadata}
        if document := documents.get(str(request.url)):
            return web.json_response(document)
        match request.path:
            case "/register":
                return web.json_response(
                    {**given, "client_id": "registered", **self.client_changes}, status=201
                )
            case path if path.endswith(("/authorize", "/auth")):
                return self._authorize(given)
            case "/token":
                return await self._token(given, request.headers.get("Authorization"))
            case "/revoke":
                self.refresh.pop(given["token"])
                return web.Response()
        return self._mcp(request, given) if request.path.endswith("/mcp") else web.Response(status=404)

    def _secret(self):
        self.secrets.append(secrets.token_urlsafe())
        return self.secrets[-1]

    def _authorize(self, given):
        self.codes[code := self._secret()] = given
        answer = {"code": code, "state": given["state"], **self.redirect_changes}
        target = URL(given["redirect_uri"]).with_query({key: value for key, value in answer.items() if value})
        return web.Response(status=302, headers={"Location": str(target)})

    async def _token(self, form, authorization):
        if form["grant_type"] == "refresh_token":
            grant = self.refresh.pop(form["refresh_token"], None)
            self.refreshing.set()
            await self.may_answer.wait()
        else:
            grant = self.codes.pop(form["code"])
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).rstrip(b"=").decode() == grant["code_challenge"]
            assert (grant["code_challenge_method"], grant["redirect_uri"]) == ("S256", form["redirect_uri"])
        if not grant:
            return refused("invalid_grant", error_description=f"{form['refresh_token']} is unknown")
        assert form.get("resource") == grant.get("resource")
        assert (form.get("client_id") or user_in(authorization)) == grant["client_id"]
        tokens = {"access_token": self._secret(), "refresh_token": self._secret(), "expires_in": 3600}
        tokens = {"token_type": "Bearer", **tokens, **self.token_changes}
        self.access[tokens["access_token"]] = self.refresh[
            tokens["refresh_token"] or form.get("refresh_token")
        ] = grant
        return web.json_response({key: value for key, value in tokens.items() if value is not None})

    def _mcp(self, request, message):
        grant = self.access.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not grant:
            headers = {"WWW-Authenticate": self.challenge} if self.challenge else {}
            return web.Response(status=401, text="Who are you?", headers=headers)
        if not set(self.needed_scope.split()) <= set(grant.get("scope", "").split()):
            challenge = f'{self.challenge}, error="insufficient_scope", scope="{self.needed_scope}"'
            return web.Response(status=403, headers={"WWW-Authenticate": challenge})
        return json_reply(list_reply(message.get("id")))


@pytest.fixture
async def hosted(mock, config_file):
    """It is the upstream `notes` of the config file."""
    service = Hosted()
    service.settle(await mock(service.handle), await mock(service.handle))
    config_file.write_text(service.config())
    return service


class Ended(NamedTuple):
    code: int
    output: str
    page: str = ""


class Command:
    """A run of mcp-trim that leaves the test's event loop free for the mocks."""

    def __init__(self, process):
        self.process, self._output = process, b""

    async def address(self):
        """The one to open, or None if the command ended first."""
        while line := await self.process.stdout.readline():
            self._output += line
            if line.startswith(b"http"):
                return URL(line.decode().strip(), encoded=True)
        return None

    async def ended(self, page=""):
        self._output += await self.process.stdout.read()
        assert b"Traceback" not in self._output, self._output.decode()
        return Ended(await self.process.wait(), self._output.decode(), page)


@pytest.fixture
async def start():
    """`await start(*arguments)` starts mcp-trim with no terminal and no browser."""
    started = []

    async def begin(*arguments, stdin=DEVNULL, env=None, program=MCP_TRIM):
        env = {**os.environ, "BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", **(env or {})}
        quiet = ["--no-browser"] if arguments[0] == "login" and not env["BROWSER"] else []
        process = await asyncio.create_subprocess_exec(
            *program, *arguments, *quiet, stdin=stdin, stdout=PIPE, stderr=asyncio.subprocess.STDOUT, env=env
        )
        started.append(process)
        return Command(process)

    yield begin
    for process in started:
        if process.returncode is None:
            process.kill()
            await process.wait()


class CommandInThread:
    """As `Command`, for a test that needs no process of its own. The address is the one that it opens."""

    def __init__(self, arguments, monkeypatch):
        loop = asyncio.get_running_loop()
        self._opened = loop.create_future()
        monkeypatch.setenv("BROWSER", "this test")
        monkeypatch.setattr(webbrowser, "open", partial(loop.call_soon_threadsafe, self._opened.set_result))
        monkeypatch.setattr(logs, "configure", lambda: None)
        words = [*map(str, arguments), *(["--timeout=30"] if arguments[0] == "login" else [])]
        self._result = loop.run_in_executor(
            None, partial(CliRunner().invoke, main, words, catch_exceptions=False)
        )

    async def address(self):
        await asyncio.wait([self._opened, self._result], return_when=asyncio.FIRST_COMPLETED)
        return URL(self._opened.result(), encoded=True) if self._opened.done() else None

    async def ended(self, page=""):
        result = await self._result
        return Ended(result.exit_code, result.output, page)


@pytest.fixture
def start_in_thread(monkeypatch):
    return lambda *arguments: CommandInThread(arguments, monkeypatch)


@pytest.fixture
def command(start, start_in_thread, http):
    """`await command(*arguments)` runs mcp-trim to its end, and follows a login's address.

    With `env`, even an empty one, it runs in a process of its own.
    """

    async def run(*arguments, env=None, **browser):
        running = start_in_thread(*arguments) if env is None else await start(*arguments, env=env)
        if not (address := await running.address()):
            return await running.ended()
        async with http.get(address, **browser) as page:
            return await running.ended(await page.text())

    return run


class Store:
    def __init__(self, folder):
        self.folder = folder

    @property
    def file(self):
        (path,) = self.folder.glob("*.json")
        return path

    @property
    def tokens(self):
        return json.loads(self.file.read_text())["tokens"]

    def expire_in(self, seconds):
        """As if an hour-long token had aged."""
        login = json.loads(self.file.read_text())
        login["tokens"] |= {"issued_at": time.time() + seconds - 3600, "expires_at": time.time() + seconds}
        self.file.write_text(json.dumps(login))


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data/oauth")


@pytest.fixture
def sign_in(hosted, config_file):
    """`await sign_in(**settings)` logs in to `hosted` in this process, which is quicker than the command."""

    async def run(*scopes, **settings):
        config_file.write_text(hosted.config(**settings))
        visits = []
        async with http_client() as client, aiohttp.ClientSession() as browser:

            async def visit(address):
                async with browser.get(URL(address, encoded=True)):
                    pass

            def show(address):
                visits.append(asyncio.create_task(visit(address)))

            try:
                return await flow.sign_in(
                    Remote("notes", Config().remote("notes"), client), ask_without_token, scopes, show, 30
                )
            finally:
                await asyncio.gather(*visits)

    return run


@pytest.fixture
async def connect():
    """`connect()` is the configured upstream in this process, for what needs no relay around it."""
    async with http_client() as client:
        yield lambda: HttpLink("notes", Config().remote("notes"), client)


@pytest.fixture
def send():
    """`await send(upstream, message)` is the reply's status."""

    async def request(upstream, message=LIST):
        headers = CIMultiDict({"Content-Type": "application/json"})
        async with await upstream.request("POST", upstream.url, headers, compact(message)) as reply:
            assert "Authorization" not in headers or upstream.has_authorization
            return reply.status

    return request
