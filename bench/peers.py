"""Who is measured: how each is installed and started."""

import shlex
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from processes import MCP_TRIM, PROGRAMS, BenchError, Upstream, last_line

FOLDER = Path(__file__).resolve().parent.parent / ".cache/peers"


@dataclass(frozen=True)
class Peer:
    name: str
    package: str = ""  # NAME==VERSION for pip, or NAME@VERSION for npm.
    reads_mcp: bool = True
    stdio_upstream: bool = False  # It starts the server as its child.
    note: str = ""

    @property
    def folder(self):
        return FOLDER / self.name

    @property
    def version(self):
        return self.package.replace("==", " ").replace("@", " ")

    def install(self):
        """Each in a folder of its own, so that no peer's libraries meet ours or another's."""
        done = self.folder / "installed"
        if not self.package or (done.exists() and done.read_text() == self.package):
            return
        print(f"Installing {self.package}", file=sys.stderr)
        steps = [
            [sys.executable, "-m", "venv", "--clear", self.folder],
            [self.folder / "bin/pip", "install", "--quiet", self.package],
        ]
        if "@" in self.package:
            quietly = [
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
                "--no-update-notifier",
                "--loglevel=error",
            ]
            steps = [["npm", "install", "--prefix", self.folder, *quietly, self.package]]
        for step in steps:
            try:
                subprocess.run(step, check=True, capture_output=True)
            except FileNotFoundError:
                raise BenchError(f"not installed: it needs {step[0]}") from None
            except subprocess.CalledProcessError as error:
                raise BenchError(f"not installed: {last_line(error.stderr)}") from None
        done.write_text(self.package)

    def command(self, upstream: Upstream, port):
        """On 127.0.0.1. Peers have their logs turned down; mcp-trim runs with its defaults."""
        programs = self.folder / "bin"
        match self.name:
            case "mcp-trim" if self.stdio_upstream:
                return [MCP_TRIM, "serve", "--port", port, "--", *upstream.stdio_command]
            case "mcp-trim":
                return [MCP_TRIM, "serve", upstream.url, "--port", port]
            case "relay":
                return [sys.executable, PROGRAMS / "bare_relay.py", upstream.origin, port]
            case "mitmproxy":
                return [programs / "mitmdump", "-q", "--mode", f"reverse:{upstream.origin}@127.0.0.1:{port}"]
            case "fastmcp":
                return [programs / "python", PROGRAMS / "fastmcp_proxy.py", upstream.url, port]
            case "mcp-proxy":
                options = ["--host", "127.0.0.1", "--port", port, "--log-level", "WARNING"]
                return [programs / "mcp-proxy", *options, "--", *upstream.stdio_command]
            case "supergateway":
                script = self.folder / "node_modules/supergateway/dist/index.js"
                node = ["node", "--require", PROGRAMS / "loopback.cjs", script]
                options = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"]
                return [*node, *options, "--port", port, "--stdio", shlex.join(upstream.stdio_command)]
            case "mcp-compressor":
                options = ["--transport", "streamable-http", "--port", port]
                no_sign_in = ["--auth", "explicit-headers"]
                return [programs / "mcp-compressor", *options, "--", upstream.url, *no_sign_in]


_BRIDGE = "has no HTTP-to-HTTP mode, so it runs the same server over stdio; that child is not counted"

OURS = Peer("mcp-trim")
OURS_ON_STDIO = Peer("mcp-trim", stdio_upstream=True)
RELAY = Peer("relay", reads_mcp=False, note=f"is a textbook streaming proxy on aiohttp {version('aiohttp')}")
# mitmproxy 12 needs Python 3.12, and every peer runs on the Python that mcp-trim does.
MITMPROXY = Peer("mitmproxy", "mitmproxy==11.0.2", reads_mcp=False, note="runs in reverse mode")
FASTMCP = Peer("fastmcp", "fastmcp==4.1.6", note="shares one connected client")
COMPRESSOR = Peer(
    "mcp-compressor",
    "mcp-compressor==0.38.2",
    note="lists a few tools of its own, with the server's named in a description, and is called through "
    "them. The client acknowledges its packets at once, or each call would wait 40 ms",
)
TOOLISM = Peer("toolism", "toolism==0.1.0", note="is a library, so it only trims")
PROXIES = (
    RELAY,
    MITMPROXY,
    FASTMCP,
    Peer("mcp-proxy", "mcp-proxy==0.13.0", stdio_upstream=True, note=_BRIDGE),
    Peer("supergateway", "supergateway@4.0.0", stdio_upstream=True, note=_BRIDGE),
    COMPRESSOR,
)
PEERS = {peer.name: peer for peer in (*PROXIES, TOOLISM)}
