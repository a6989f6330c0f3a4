"""The official conformance suite gives the same result through the proxy as direct, check by check."""

import json
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import PROGRAMS, need

FIXTURE = [sys.executable, Path(__file__).with_name("fixture_server.py"), "{port}"]
STDIO_STUB = [sys.executable, "-S", Path(__file__).with_name("stdio_stub.py")]
NODE_PROGRAMS = PROGRAMS / "node/node_modules/.bin"

# Each revision that the suite has scenarios for: how to select them, and how many checks pass direct.
# The floor keeps two runs that fail alike from counting as agreement. The only checks that the
# fixture fails are those of the optional tasks extension, which the SDK doesn't implement.
REVISIONS = {
    "2025-03-26": (["--suite", "all", "--spec-version"], 3),
    "2025-06-18": (["--suite", "all", "--spec-version"], 56),
    "2025-11-25": (["--requirements"], 84),
    "2026-07-28": (["--requirements"], 169),
}


# A server closes a stream and lets the client resume it. stdio has no such thing.
RESUMING = {"server-sse-priming-event", "server-sse-retry-field", "server-sse-disconnect-resume"}


class Verdict(NamedTuple):
    scenario: str
    check: str
    status: str
    reason: str | None


def run_suite(command, url, folder):
    # The exit status only says whether every check passed.
    run = subprocess.run([*command, "--url", url, "--output-dir", folder], capture_output=True, text=True)
    assert "Total:" in run.stdout, run.stdout + run.stderr
    return Counter(
        Verdict(scenario_of(file), check["id"], check["status"], check.get("errorMessage"))
        for file in folder.glob("*/checks.json")
        for check in json.loads(file.read_bytes())
        if check["status"] != "INFO"  # A trace of the traffic, not a verdict.
    )


def scenario_of(file):
    return re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.+", file.parent.name)[1]


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_suite_cannot_tell_the_proxy_from_the_server(revision, server, serve, tmp_path):
    selection, floor = REVISIONS[revision]
    node, suite = need(NODE_PROGRAMS / "node"), need(NODE_PROGRAMS / "conformance")
    command = [node, suite, "server", *selection, revision]
    # A server for each run, since the runs overlap and a server announces changes to all its clients.
    alone, proxy = server(FIXTURE), serve(f"{server(FIXTURE).url}/mcp")
    of_stdio = serve("--", *STDIO_STUB, server([*FIXTURE, "stdio"]).port)
    with ThreadPoolExecutor() as pool:
        urls, folders = [f"{alone.url}/mcp", proxy.mcp, of_stdio.mcp], [tmp_path / name for name in "abc"]
        direct, proxied, over_stdio = pool.map(partial(run_suite, command), urls, folders)

    assert proxied == direct
    differing = {verdict.check for verdict in (direct - over_stdio) + (over_stdio - direct)}
    assert differing == (RESUMING if revision == "2025-11-25" else set())
    statuses = Counter(verdict.status for verdict in direct.elements())
    print(f"{revision}: {dict(statuses)}")
    assert statuses["SUCCESS"] >= floor, [verdict for verdict in direct if verdict.status != "SUCCESS"]

    # The suite must have judged lists that were rewritten. The oldest revision's one scenario has none.
    savings = [record["bytes_saved"] for record in proxy.records("tools_list")]
    assert revision == "2025-03-26" or min(savings) > 0
