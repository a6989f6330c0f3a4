"""The MCP conformance suite's scenarios for a client that signs in."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PROGRAMS, need

NODE_PROGRAMS = PROGRAMS / "node/node_modules/.bin"
CLIENT = subprocess.list2cmdline([sys.executable, str(Path(__file__).with_name("conformance_client.py"))])


@pytest.mark.parametrize(("suite", "scenarios"), [("auth", 14), ("backcompat", 2), ("draft", 11)])
def test_sign_in_scenarios(suite, scenarios, tmp_path):
    command = [need(NODE_PROGRAMS / "node"), need(NODE_PROGRAMS / "conformance"), "client", "--suite", suite]
    options = ["--command", CLIENT, "--timeout", "100000", "--output-dir", tmp_path]
    run = subprocess.run([*command, *options], capture_output=True, text=True)
    results = {
        file.parent.name.rsplit("-", 6)[0]: {check["status"] for check in json.loads(file.read_bytes())}
        for file in tmp_path.glob("auth/*/checks.json")
    }
    assert len(results) == scenarios, run.stdout + run.stderr
    imperfect = {name: found for name, found in results.items() if found - {"INFO"} != {"SUCCESS"}}
    # The project hosts no client id metadata document, which the specification recommends.
    assert imperfect == ({"basic-cimd": {"INFO", "SUCCESS", "WARNING"}} if suite == "auth" else {})
