"""`autostart`, with stand-ins for systemctl and launchctl so that no real service manager is touched."""

import os
import plistlib
import signal
import subprocess
import sys

import pytest

from harness import free_port, need, run
from mcp_trim.install import launcher
from mcp_trim.install.autostart import Launchd, Startup, Systemd

ODD = {"MCP_TRIM_CONFIG": '/home/a b/100%/"é"\\$x.yaml'}

# Starts the unit's command with the unit's environment alone.
SYSTEMCTL = """
import os, pathlib, shlex, subprocess, sys
home = pathlib.Path.home()
with (home / "calls").open("a") as calls:
    print(*sys.argv[1:], file=calls)
if sys.argv[2] == "restart":
    if (home / "pid").exists():
        os.kill(int((home / "pid").read_text()), 9)
    lines = [line.partition("=") for line in (home / ".config/systemd/user" / sys.argv[3]).open()]
    env = dict(shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment")
    command = next(shlex.split(value) for key, _, value in lines if key == "ExecStart")
    with (home / "log").open("w") as log:
        (home / "pid").write_text(str(subprocess.Popen(command, env=env, stdout=log, stderr=log).pid))
"""

# A job that is booted out takes two more calls to exit, and can't be bootstrapped until then.
LAUNCHCTL = """
import pathlib, sys
job, verb = pathlib.Path.home() / "job", sys.argv[1]
state = job.read_text() if job.exists() else ""
after = {"stopping": "exiting", "exiting": ""}.get(state, state)
if (verb, state) in (("bootout", "running"), ("bootstrap", "")):
    after = "stopping" if state else "running"
job.write_text(after)
sys.exit(bool(state) if verb == "bootstrap" else not state)
"""


@pytest.fixture
def tool(home, monkeypatch):
    """`tool(name, source)` puts a Python program on a PATH that holds no other."""
    (home / "bin").mkdir()
    monkeypatch.setenv("PATH", str(home / "bin"))

    def put(name, source):
        (home / "bin" / name).write_text(f"#!{sys.executable}\n{source}")
        (home / "bin" / name).chmod(0o755)

    yield put
    if (home / "pid").exists():
        os.kill(int((home / "pid").read_text()), signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
def test_on_and_off(tool, home, config_file):
    tool("systemctl", SYSTEMCTL)
    port, unit = free_port(), home / ".config/systemd/user/mcp-trim.service"
    config_file.write_text(f"port: {port}")
    shown = run("autostart", "on", env={"MCP_TRIM_TOKEN": "hush"}).stdout.decode()
    assert f"It is running at http://127.0.0.1:{port}" in shown
    assert "Set these for your login session: MCP_TRIM_TOKEN" in shown
    assert "hush" not in shown + unit.read_text()
    first = (home / "pid").read_text()
    assert run("autostart", "on").returncode == 0
    assert (home / "pid").read_text() != first  # This is how an upgraded proxy is restarted.
    assert b"Autostart is on" in run("autostart").stdout
    assert run("autostart", "off").returncode == 0
    assert not unit.exists()
    verbs = [line.split()[1] for line in (home / "calls").read_text().splitlines()]
    assert verbs == ["daemon-reload", "enable", "restart", "daemon-reload", "enable", "restart", "disable"]


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
@pytest.mark.parametrize("said", ["No such file", "Failed to connect to bus"])
def test_without_systemd_it_says_so_and_leaves_nothing(tool, home, config_file, nowhere, said):
    config_file.write_text(f"public_url: {nowhere}")
    if "bus" in said:
        tool("systemctl", f"raise SystemExit({said!r})")
    done = run("autostart", "on")
    assert done.returncode == 2
    assert said in done.stderr.decode()
    assert not list(home.rglob("*.service"))


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
def test_systemd_accepts_the_unit(home, monkeypatch):
    program = home / "a b%c $d/mcp-trim"
    program.parent.mkdir()
    program.touch(0o755)
    monkeypatch.setattr(launcher, "command", lambda: [str(program)])
    unit = home / "mcp-trim.service"
    unit.write_bytes(Systemd().content(ODD))
    done = subprocess.run([need("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(os.name == "nt", reason="its stand-in for launchctl is a #! script")
def test_the_launchd_agent(tool, home):
    tool("launchctl", LAUNCHCTL)
    agent = Launchd()
    agent.turn_on(ODD | {"PATH": "/opt/homebrew/bin"})
    written = plistlib.loads(agent.path.read_bytes())
    assert (written["ProgramArguments"], written["RunAtLoad"]) == ([*launcher.command(), "serve"], True)
    assert written["EnvironmentVariables"] == ODD | {"PATH": "/opt/homebrew/bin"}
    assert agent.is_current(ODD)

    written["EnvironmentVariables"]["MY_KEY"] = "mine"
    agent.path.write_bytes(plistlib.dumps(written))
    agent.turn_on({"PATH": "/bin"})
    assert plistlib.loads(agent.path.read_bytes())["EnvironmentVariables"] == {
        "PATH": "/bin",
        "MY_KEY": "mine",
    }
    assert (home / "job").read_text() == "running"
    agent.turn_off()
    assert not agent.is_on()


def test_the_windows_script(monkeypatch):
    monkeypatch.setattr(launcher, "command", lambda: [r"C:\Users\Zoë B\mcp-trim.exe"])
    lines = Startup().content({"MCP_TRIM_DATA_DIR": r"D:\100% & more"}).decode().split("\r\n")
    assert lines[2:4] == [
        r'set "MCP_TRIM_DATA_DIR=D:\100%% & more"',
        r'start "mcp-trim" /min "C:\Users\Zoë B\mcp-trim.exe" serve',
    ]
