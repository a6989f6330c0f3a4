"""Builds the Dockerfile with buildah and runs the image. Run it as root, with `pytest -m image`.

It needs no engine and no image registry. The base is a stand-in made by debootstrap, unless
MCP_TRIM_TEST_BASE names another. A container is a chroot that shares this machine's network.
"""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import urllib.request
from pathlib import Path

import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from ruamel.yaml import YAML

from harness import LIST, PROGRAMS, ROOT, SDK_SERVER, free_port, need, wait_for

pytestmark = [pytest.mark.image, pytest.mark.timeout(1200), pytest.mark.xdist_group("one build")]
USER = 10001
STDIO_EXAMPLE = YAML(typ="safe").load(ROOT / "docker/compose.stdio.yaml")["services"]["proxy"]
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


class Buildah:
    def __init__(self, folder):
        storage = ["--storage-driver", "vfs", "--root", folder / "root", "--runroot", folder / "run"]
        self.command = [need("buildah"), *storage]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "BUILDAH_ISOLATION": "chroot"}

    def __call__(self, *arguments):
        done = subprocess.run([*self.command, *arguments], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def stand_in_base(self):
        system = PROGRAMS / "image-base"
        if not (system / ".complete").exists():
            shutil.rmtree(system, ignore_errors=True)
            system.mkdir(parents=True)
            options = ["--variant=minbase", "--include=python3,python3-venv,ca-certificates"]
            subprocess.run([need("debootstrap"), *options, "bookworm", system], check=True)
            shutil.rmtree(system / "var/cache/apt/archives")
            (system / ".complete").touch()
        container = self("from", "scratch")
        self("add", container, system, "/")
        # pip must trust what this machine trusts.
        self("add", container, Path(ssl.get_default_verify_paths().cafile).resolve(), BUNDLE)
        self("config", "--env", f"PIP_CERT={BUNDLE}", container)
        self("commit", "--rm", container, "localhost/stand-in")
        return "localhost/stand-in"


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buildah")
    tool = Buildah(folder)
    base = os.environ.get("MCP_TRIM_TEST_BASE") or tool.stand_in_base()
    file = ROOT / "docker/Dockerfile"
    tool(
        "bud",
        "--format",
        "docker",
        "--build-arg",
        f"BASE={base}",
        *(f"--build-arg={name}={value}" for name, value in STDIO_EXAMPLE["build"]["args"].items()),
        "-f",
        file,
        "-t",
        "localhost/mcp-trim",
        ROOT,
    )
    yield tool
    shutil.rmtree(folder)


class Container:
    """Started as an engine would: by the image's own entry point, user and environment."""

    def __init__(self, buildah, folder, arguments, entrypoint, mounts):
        self.buildah, self.port = buildah, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.image = json.loads(buildah("inspect", "--type", "image", "localhost/mcp-trim"))["Docker"][
            "config"
        ]
        self.name = buildah("from", "--pull-never", "localhost/mcp-trim")
        # buildah can't mount the root read-only, but the user can write nowhere in it once these are closed.
        root = Path(buildah("mount", self.name))
        for shared in ("tmp", "var/tmp", "run/lock"):
            if (root / shared).exists():
                (root / shared).chmod(0o755)
        folder.mkdir()
        # buildah gives each container the image's VOLUME, as an engine does.
        self.options = ["--env", f"PORT={self.port}", *(f"--volume={mount}" for mount in mounts)]
        words = [word.format(port=self.port) for word in entrypoint] or self.image["Entrypoint"]
        noting_pid = ["/bin/sh", "-c", 'echo $$ && exec "$@"', "-"]
        self.out, self.err = folder / "stdout", folder / "stderr"
        with self.out.open("wb") as out, self.err.open("wb") as err:
            self.process = subprocess.Popen(
                self._run(*noting_pid, *words, *arguments),
                env=buildah.env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    def _run(self, *command):
        return [*self.buildah.command, "run", *self.options, self.name, "--", *command]

    def ready(self, sign="Dashboard"):
        wait_for(lambda: sign in self.out.read_text() or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.err.read_text()
        self.user = Path(f"/proc/{self.pid}").stat().st_uid
        return self

    @property
    def pid(self):
        return int(wait_for(self.out.read_text).split()[0])

    @property
    def token(self):
        return {"X-MCP-Trim-Token": re.search(r"Token +(\S+)", self.out.read_text())[1]}

    def healthy(self):
        check = self._run(*self.image["Healthcheck"]["Test"][1:])
        return subprocess.run(check, env=self.buildah.env, capture_output=True).returncode == 0

    def stop(self):
        if self.process.poll() is None:
            os.kill(self.pid, signal.SIGTERM)
        return self.process.wait(20)


@pytest.fixture
def container(buildah, tmp_path):
    started = []

    def start(*arguments, entrypoint=(), mounts=()):
        started.append(
            Container(buildah, tmp_path / f"container{len(started)}", arguments, entrypoint, mounts)
        )
        return started[-1]

    yield start
    for each in started:
        each.stop()
        buildah("rm", each.name)


async def test_one_url_to_a_server_on_the_host(container, server, http):
    upstream = server([*SDK_SERVER, "streamable-http", "{port}"])
    proxy = container(f"{upstream.url}/mcp").ready()
    assert proxy.user == USER
    assert proxy.healthy()
    async with http.post(f"{proxy.url}/mcp", json=LIST) as reply:
        assert reply.status == 403

    async with (
        create_mcp_http_client(proxy.token) as with_token,
        Client(streamable_http_client(f"{proxy.url}/mcp", http_client=with_token)) as client,
    ):
        parameters = (await client.list_tools()).tools[0].input_schema["properties"]
        assert (await client.call_tool("play_move", {"board": "e4"})).content[0].text == "e4:3"
    assert parameters["board"] == {"type": "string"}
    assert parameters["depth"]["description"] == "Half-moves to look ahead"
    bearer = {"Authorization": f"Bearer {proxy.token['X-MCP-Trim-Token']}"}
    for page in ("/", "/metrics"):
        async with http.get(proxy.url + page, headers=bearer) as reply:
            assert reply.status == 200

    assert proxy.stop() == 0
    assert not proxy.healthy()
    records = [json.loads(line) for line in proxy.err.read_text().splitlines()]
    assert {record["level"] for record in records} == {"info"}
    stats = ["mcp-trim", "stats", "--format", "json"]
    [session] = json.loads(proxy.buildah("run", *proxy.options, proxy.name, "--", *stats))["sessions"]
    assert session["bytes_after"] < session["bytes_before"]
    assert session["tokens_after"] < session["tokens_before"]


def test_a_mounted_config_and_a_server_in_the_next_container(container, tmp_path):
    sample = container(entrypoint=["python3", "-u", "-m", "mcp_trim.sample_server", "--port", "{port}"])
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(f"upstreams: {{games: {{url: '{sample.url}/mcp/games'}}}}")
    proxy = container(mounts=[f"{tmp_path / 'config'}:/config:ro"]).ready()
    sample.ready("Running")

    def listed(url):
        request = urllib.request.Request(url, json.dumps(LIST).encode(), proxy.token)
        with urllib.request.urlopen(request) as reply:
            return reply.read().decode()

    assert "board to process" in listed(f"{sample.url}/mcp/games")
    assert "to process" not in listed(f"{proxy.url}/mcp/games")
    assert "Thinking time in milliseconds" in listed(f"{proxy.url}/mcp/games")


async def test_the_stdio_server_of_the_compose_example(container):
    proxy = container(*STDIO_EXAMPLE["command"]).ready()
    async with (
        create_mcp_http_client(proxy.token) as with_token,
        Client(streamable_http_client(f"{proxy.url}/mcp", http_client=with_token)) as client,
    ):
        assert "get_current_time" in [tool.name for tool in (await client.list_tools()).tools]
        now = await client.call_tool("get_current_time", {"timezone": "Asia/Tokyo"})
    assert "+09:00" in now.content[0].text
    assert proxy.stop() == 0
    records = map(json.loads, proxy.err.read_text().splitlines())
    [listed] = [record for record in records if record["event"] == "tools_list"]
    assert (listed["upstream"], listed["bytes_saved"] > 0) == ("mcp-server-time", True)


@pytest.mark.parametrize("file", ["compose.yaml", "compose.stdio.yaml"])
def test_the_compose_file_is_valid_and_publishes_on_loopback_only(file):
    program = shutil.which("docker-compose") or shutil.which(PROGRAMS / "compose/bin/docker-compose")
    has_plugin = shutil.which("docker") and not subprocess.call(["docker", "compose", "version"])
    compose = ["docker", "compose"] if has_plugin else [need(program or "docker-compose")]
    command = [*compose, "-f", ROOT / "docker" / file, "config", "--format", "json"]
    services = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["services"]
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", ())] == ["127.0.0.1"]
