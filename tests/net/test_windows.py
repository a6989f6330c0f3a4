"""Children and files on Windows. `.ci/wine` runs these on Linux."""

import json
import os
import subprocess
import sys
import threading

import pytest

from harness import LIST, MCP_TRIM, run, wait_for
from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.net.windows import batch_command_line

windows = pytest.mark.skipif(os.name != "nt", reason="for Windows")
SHOW_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"
AWKWARD = ["two words", "", "a&b|c<d>e", "https://x.test/?a=1&b=%20", "%PATH%", "^(x)!", "*", "~", "$HOME"]
AWKWARD += ["C:\\My Files\\", '{"key": "a b"}', 'say "a&b"', "a,b;c=d", "é設定"]
# It ignores the end of its input, and so does the program that it starts.
STUBBORN = """
import json, os, pathlib, subprocess, sys, time
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
pathlib.Path(sys.argv[1]).write_text(f"{os.getpid()} {helper.pid}")
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": {"tools": []}}), flush=True)
time.sleep(100)
"""


@pytest.fixture
def batch_file(tmp_path):
    """`batch_file(script)` is a .cmd file that hands its arguments on, as npx.cmd does."""

    def make(script):
        folder = tmp_path / "Program Files (x86)"
        folder.mkdir()
        (folder / "server.py").write_text(script)
        (folder / "launch").write_text("#!/bin/sh")  # npm puts one of these beside each .cmd file.
        (folder / "launch.cmd").write_text(f'@"{sys.executable}" "%~dp0server.py" %*\n')
        return folder / "launch.cmd"

    return make


def alive(pid):
    import _winapi

    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
    except OSError:
        return False
    state = _winapi.WaitForSingleObject(process, 0)
    _winapi.CloseHandle(process)
    return state == _winapi.WAIT_TIMEOUT


def test_arguments_of_a_batch_file_stay_text(monkeypatch):
    monkeypatch.setenv("COMSPEC", "cmd.exe")
    line = batch_command_line(["C:\\My Apps\\npx.cmd", "a&b%X%", 'say "hi"', "C:\\"])
    assert (
        line
        == r'''cmd.exe /d /v:off /s /c ""C:\My Apps\npx.cmd" ^"a^&b^%X^%^" ^"say^ ^"^"hi^"^"^" ^"C:\\^""'''
    )


def test_a_line_break_is_refused_since_a_batch_file_would_lose_the_rest():
    with pytest.raises(UserError, match="line break"):
        batch_command_line(["npx.cmd", "one\ntwo", "--read-only"])


@windows
def test_arguments_reach_a_program_as_they_were():
    given = [*AWKWARD, "one\ntwo"]
    assert json.loads(run("wrap", "--", sys.executable, "-c", SHOW_ARGUMENTS, *given).stdout) == given


@windows
@pytest.mark.parametrize("named", ["in full", "without its ending", "on PATH"])
def test_arguments_reach_a_batch_file_as_they_were(batch_file, named):
    file = batch_file(SHOW_ARGUMENTS)
    program = {"in full": file, "without its ending": file.with_suffix(""), "on PATH": "launch"}[named]
    # Wine's cmd.exe expands % twice, which no escape survives.
    given = [word for word in AWKWARD if "%" not in word or "WINEPREFIX" not in os.environ]
    done = run("wrap", "--", program, *given, env={"PATH": f"{file.parent};{os.environ['PATH']}"})
    assert json.loads(done.stdout) == given, done.stderr


@windows
def test_a_batch_file_s_exit_status_passes(batch_file):
    assert run("wrap", "--", batch_file("raise SystemExit(7)")).returncode == 7


@windows
def test_a_killed_wrap_takes_its_server_along(batch_file, tmp_path):
    pids = tmp_path / "pids"
    with subprocess.Popen(
        [*MCP_TRIM, "wrap", "--", batch_file(STUBBORN), pids], stdin=subprocess.PIPE
    ) as wrap:
        family = [*map(int, wait_for(lambda: pids.exists() and pids.read_text().split()))]
        assert [*map(alive, family)] == [True, True]
        wrap.kill()
    wait_for(lambda: not any(map(alive, family)))


@windows
async def test_a_killed_serve_takes_its_server_along(batch_file, tmp_path, serve, http):
    pids = tmp_path / "pids"
    server = {"command": ["launch", str(pids)], "env": {"Path": str(batch_file(STUBBORN).parent)}}
    proxy = serve(config=json.dumps({"upstreams": {"stubborn": server}}))
    async with http.post(f"{proxy.mcp}/stubborn", json=LIST) as reply:
        assert '"tools"' in await reply.text()
    family = [*map(int, pids.read_text().split())]
    assert [*map(alive, family)] == [True, True]
    proxy.kill()
    wait_for(lambda: not any(map(alive, family)))


def test_a_file_is_replaced_though_another_program_is_reading_it(tmp_path):
    file = tmp_path / "settings.json"
    file.write_bytes(b"old")
    threading.Timer(0.3, file.open("rb").close).start()
    files.write_atomically(file, b"new")
    assert file.read_bytes() == b"new"


def test_a_lock_keeps_out_another_process_until_its_holder_is_killed(tmp_path):
    file = tmp_path / "settings.json"
    hold = "import sys, pathlib\nfrom mcp_trim.base import files\n"
    hold += "with files.locked(pathlib.Path(sys.argv[1])): input('held')"
    with subprocess.Popen(
        [sys.executable, "-c", hold, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.read(4) == b"held"
        with pytest.raises(UserError, match="too long"), files.locked(file, 0.1):
            pass
        holder.kill()
    with files.locked(file, 30):
        pass
