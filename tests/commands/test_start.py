"""What a client sets up for its server's Python reaches the server, and never mcp-trim's own imports."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from harness import LIST, MCP_TRIM, ROOT, compact, list_reply, run

SCRIPT = [shutil.which("mcp-trim", path=sysconfig.get_path("scripts"))]
SERVER = f"""
import os, sys
for line in sys.stdin:
    print(os.environ["PYTHONPATH"], file=sys.stderr)
    os.write(1, {list_reply()!r} + b"\\n")
"""


@pytest.mark.parametrize("launcher", [SCRIPT, MCP_TRIM], ids=["script", "module"])
def test_a_servers_libraries_are_not_ours(launcher, tmp_path, config_file):
    config_file.write_text("level: safe")
    theirs = tmp_path / "server"
    theirs.mkdir()
    for library in ("click", "orjson", "pydantic_core", "toktok"):
        (theirs / f"{library}.py").write_text("raise ImportError('built for another Python')")
    python_path = os.pathsep.join([str(theirs), sysconfig.get_path("purelib")])
    done = subprocess.run(
        [*launcher, "wrap", "--name", "chess", "--", sys.executable, "-c", SERVER],
        input=compact(LIST) + b"\n",
        capture_output=True,
        cwd=theirs,
        env={**os.environ, "PYTHONPATH": python_path},
    )
    assert done.stdout.strip() == list_reply(filler=False), done.stderr.decode()
    assert python_path in done.stderr.decode().splitlines()
    [session] = json.loads(run("stats", "--format", "json").stdout)["sessions"]
    assert session["tokens_after"] < session["tokens_before"]


def test_an_installation_that_is_found_through_pythonpath_still_starts():
    folders = [ROOT / "proxy", ROOT / "rules", sysconfig.get_path("purelib")]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
    done = subprocess.run([sys.executable, "-S", "-m", "mcp_trim", "rules"], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
