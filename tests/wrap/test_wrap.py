"""`mcp-trim wrap`, around small scripts that stand in for a server."""

import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import LIST, MCP_TRIM, call, compact, list_reply, megabytes, peak_megabytes, run, wait_for
from mcp_trim.net.child import default_name

posix = pytest.mark.skipif(os.name != "posix", reason="signals and process groups")
# Writes back each line, so a test plays the server's part too.
ECHO = "import sys\nfor line in sys.stdin.buffer: sys.stdout.buffer.write(line); sys.stdout.flush()"
HELLO = compact({"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "Cline"}}}) + b"\n"
ASK = compact(LIST) + b"\n"


def wrap(script, *options, stdin=b"", env=None):
    return run("wrap", *options, "--", sys.executable, "-c", script, stdin=stdin, env=env)


@pytest.fixture
def start():
    started = []

    def begin(script, *options):
        command = [*MCP_TRIM, "wrap", *options, "--", sys.executable, "-u", "-c", script]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.wait()


def exchange(process, line):
    process.stdin.write(line)
    process.stdin.flush()
    lines = iter(process.stdout.readline, b"")
    return next((line for line in lines if b"tools/list_changed" not in line), b"")  # An edit may bring one.


def alive(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return status.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_long_list_is_trimmed_and_all_else_passes_in_order(ending):
    def lines(filler):
        others = [b"not json \xff", b"", b'{"id":9,"result":{}}', list_reply(2)]
        return HELLO + ASK + ending.join([list_reply(count=2000, filler=filler), *others, b"no newline"])

    result = wrap(ECHO, "--name", "chess", stdin=lines(True))
    assert (result.returncode, result.stdout) == (0, lines(False))
    record = json.loads(result.stderr)
    assert (record["upstream"], record["client"], record["tools"]) == ("chess", "Cline", 2000)


@pytest.mark.parametrize("seed", range(3))
def test_a_stream_cut_at_any_boundary_gives_the_same_lines(tmp_path, seed):
    """Seed 0 cuts after every byte, in the middle of characters too."""
    sent, rng = list_reply() + b"\r\n" + list_reply(2) + b"\n" + list_reply() + b"\n", random.Random(seed)
    cuts = sorted(rng.sample(range(1, len(sent)), 40 if seed else len(sent) - 1))
    pieces = [sent[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    script = f"import os, time\ninput()\nfor piece in {pieces!r}: os.write(1, piece); time.sleep(0.0005)"
    assert wrap(script, stdin=ASK).stdout == sent.replace(list_reply(), list_reply(filler=False))


def test_lines_past_the_limit_pass_both_ways_in_bounded_memory(start):
    script = "import shutil, sys\ninput()\nshutil.copyfileobj(sys.stdin.buffer.raw, sys.stdout.buffer)"
    process = start(script.replace("input()", "sys.stdin.buffer.raw.readline()"))
    assert exchange(process, ASK + list_reply() + b"\n") == list_reply(filler=False) + b"\n"
    before = peak_megabytes(process)
    writer = "import sys\nfor _ in range(400): sys.stdout.buffer.write(b'x' * 2**20)\nprint()"
    with subprocess.Popen([sys.executable, "-c", writer], stdout=process.stdin):
        assert all(process.stdout.read(2**20) == b"x" * 2**20 for _ in range(400))
    assert process.stdout.read(1) == b"\n"
    assert peak_megabytes(process) - before < 200
    assert exchange(process, list_reply() + b"\n") == list_reply(filler=False) + b"\n"


def test_large_calls_leave_the_process_no_larger(start):
    process = start(ECHO)
    exchange(process, ASK + list_reply() + b"\n")
    process.stdout.readline()
    before = megabytes(process)
    for _ in range(5):
        exchange(process, compact(call(text="x" * 5_000_000)) + b"\n")
    wait_for(lambda: megabytes(process) - before < 3)


def test_stderr_the_environment_and_the_exit_status_pass_through():
    script = (
        "import os, sys; sys.stderr.write('e' * 2**20); print(os.environ['KEY'], sys.argv[1:]); sys.exit(7)"
    )
    result = run(
        "wrap", sys.executable, "-c", script, "--name", "--", "-h", env={"KEY": "é", "PYTHONUTF8": "1"}
    )
    assert (result.returncode, result.stderr) == (7, b"e" * 2**20)
    assert result.stdout.decode().strip() == "é ['--name', '--', '-h']"


def test_a_missing_command_is_named_without_its_arguments():
    result = run("wrap", "--", "no-such-server", "--key=hush")
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == (2, b"", 1)
    assert b"no-such-server" in result.stderr
    assert b"hush" not in result.stderr


def test_the_greeting_passes_before_anything_slow_is_imported():
    check = "import sys, mcp_trim.cli, mcp_trim.commands.wrap; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", check], text=True).split())
    assert not loaded & {"asyncio", "pydantic", "structlog", "sqlite3", "mcp_trim_rules", "orjson"}


def test_wrap_never_loads_the_http_side():
    result = wrap(ECHO, stdin=ASK + list_reply() + b"\n", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert "mcp_trim.pipeline.interceptor" in loaded
    assert not loaded & {
        "aiohttp",
        "authlib",
        "oauthlib",
        "toktok",
        "jsonschema",
        "jinja2",
        "prometheus_client",
    }


def test_its_settings_come_from_the_config_and_follow_edits(start, config_file):
    others = "  far: {url: 'http://127.0.0.1:1', headers: {Key: '${NOT_SET}'}}\n"
    config_file.write_text(f"upstreams:\n{others}  chess: {{mode: observe}}")
    process = start(ECHO, "--name", "chess")
    for edit, filler in [(None, True), ("mode: [", True), ("mode: strip", False)]:
        if edit:
            config_file.write_text(edit)
        exchange(process, ASK)
        assert exchange(process, list_reply() + b"\n") == list_reply(filler=filler) + b"\n"


def test_a_wrong_config_is_an_error(config_file):
    config_file.write_text("upstreams: {chess: {tools: {hid: [a]}}}")
    result = wrap(ECHO, "--name", "chess", stdin=compact(call()) + b"\n")
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"upstreams.chess.tools.hid: unknown key; did you mean hide?" in result.stderr


@posix
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signals_reach_the_child(start, number):
    script = f"import signal, sys, time\nsignal.signal({number:d}, lambda *_: sys.exit(print('bye') or 3))\n"
    process = start(script + "print('up')\ntime.sleep(60)")
    assert process.stdout.readline() == b"up\n"
    process.send_signal(number)
    assert (process.wait(), process.stdout.read()) == (3, b"bye\n")


@posix
@pytest.mark.parametrize("number", [signal.SIGTERM, 9])
def test_death_by_signal_passes_through(number):
    assert wrap(f"import os; os.kill(os.getpid(), {number:d})").returncode == -number


@posix
@pytest.mark.parametrize("ending", ["the child exits", "wrap is killed"])
def test_the_child_s_group_ends_and_a_detached_program_is_spared(start, ending):
    process = start(
        "import subprocess as s, sys, time\n"
        "kin = s.Popen(['sh', '-c', 'trap \"\" TERM; exec sleep 60'])\n"
        "detached = s.Popen(['sleep', '60'], start_new_session=True)\n"
        "print(kin.pid, detached.pid)\n"
        "sys.stdin.readline() or time.sleep(60)"
    )
    kin, detached = map(int, process.stdout.readline().split())
    try:
        if ending == "wrap is killed":
            process.kill()
        else:
            process.stdin.write(b"\n")
            process.stdin.flush()
        process.wait(20)
        wait_for(lambda: not alive(kin))
        assert alive(detached)
    finally:
        os.kill(detached, signal.SIGKILL)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("npx -y @acme/server-files@1.2 /home", "server-files"),
        ("npx.cmd @acme/mcp@latest", "acme"),
        ("uvx mcp-server-git --token hush", "mcp-server-git"),
        (f"node {Path('opt', 'weather', 'dist', 'index.js')}", "weather"),
        ("python -m chess_server hush", "chess_server"),
        ("uvx --from https://hush@git.example/x x", "uvx"),
        ("npx https://hush@git.example/x", "npx"),
        ("docker run -e KEY=hush image", "docker"),
        ("python3 proj/python/server.py hush", "python"),
        ("/x/cmd/server hush", "cmd"),
        ("./github-server hush", "github-server"),
    ],
)
def test_the_default_name_holds_no_argument(command, name):
    assert default_name(command.split()) == name


def test_a_command_in_one_word_is_not_shown():
    assert default_name(["cmd", "/c", "npx -y files --token hush"]) == "cmd"
    for word in ("KEY=hush", "absent --token hush"):
        assert b"hush" not in run("wrap", "--", word).stderr


@posix
def test_a_server_ends_when_its_client_has_gone(start):
    process = start("import time\nwhile True: print('{}'); time.sleep(0.02)")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(20) != 0


@posix
def test_sigterm_ends_it_while_the_client_is_not_reading(start):
    process = start("while True: print('x' * 1000)")
    process.stdout.readline()
    process.terminate()
    assert process.wait(20) == -signal.SIGTERM


def test_other_lines_are_not_taken_for_a_failed_list():
    result = wrap(ECHO, stdin=ASK + list_reply() + b'\nloaded "tools": [a, b]\n')
    assert [json.loads(line)["event"] for line in result.stderr.splitlines()] == ["tools_list"]


def test_the_error_for_a_list_in_several_lines_comes_while_the_server_runs(start, config_file):
    config_file.write_text("upstreams: {db: {tools: {hide: [play_move_0]}}}")
    indented = json.dumps(json.loads(list_reply()), indent=2)
    process = start(f"while input(): print({indented!r})", "--name", "db")
    assert "several lines" in json.loads(exchange(process, ASK))["error"]["message"]


def test_a_log_line_about_tools_does_not_fail_a_slow_list(start, config_file):
    config_file.write_text("upstreams: {db: {tools: {hide: [other]}}}")
    script = "import time; input(); print({'tools': [{'name': 't'}]}); time.sleep(2.5); print(%r); input()"
    process = start(script % list_reply().decode(), "--name", "db")
    assert "result" in json.loads(exchange(process, ASK))


def test_the_client_sees_the_end_of_a_server_that_closes_its_output_and_runs_on(start):
    process = start("import os; input(); os.close(1); input()")
    assert (exchange(process, compact(call()) + b"\n"), process.poll()) == (b"", None)


def framed(message):
    return b"Content-Length: %d\r\n\r\n%s" % (len(message), message)


def test_content_length_framing_passes_as_it_arrives(start):
    process = start("import os\nwhile piece := os.read(0, 2**16): os.write(1, piece)")
    for message in (framed(HELLO.strip()), framed(ASK.strip()), framed(list_reply())):
        process.stdin.write(message)
        process.stdin.flush()
        assert process.stdout.read(len(message)) == message


def test_content_length_framing_is_logged_and_cannot_get_round_hiding(config_file):
    assert b"list_untrimmed" in wrap(ECHO, stdin=framed(ASK.strip())).stderr
    config_file.write_text("upstreams: {db: {tools: {hide: [drop_db]}}}")
    result = wrap(ECHO, "--name", "db", stdin=framed(compact(call("drop_db"))))
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"Content-Length" in result.stderr


@pytest.mark.parametrize("settings", ["tools: {hide: [drop_db]}", "guard: true"])
def test_a_busy_server_slows_the_client_and_takes_no_memory(start, config_file, settings):
    config_file.write_text(f"upstreams: {{db: {{{settings}}}}}")
    process = start("import time; print(input()); time.sleep(60)", "--name", "db")
    exchange(process, b'{"method":"hello"}\n')
    before = peak_megabytes(process)
    line = compact(call(text="TEXT")) + b"\n"
    writer = (
        f"import sys\nfor _ in range(500): sys.stdout.buffer.write({line}.replace(b'TEXT', b'x' * 2**20))"
    )
    with subprocess.Popen([sys.executable, "-c", writer], stdout=process.stdin) as client:
        with pytest.raises(subprocess.TimeoutExpired):
            client.wait(2)
        client.kill()
    assert peak_megabytes(process) - before < 60


@pytest.mark.parametrize("level", ["safe", "brief"])
def test_a_second_start_loads_neither_the_rules_nor_the_config_s_check(config_file, level):
    config_file.write_text(f"upstreams: {{chess: {{level: {level}, tools: {{hide: [resign]}}}}}}")
    script = f"import sys; input(); print({list_reply(count=30).decode()!r}, flush=True); sys.stdin.read()"
    env = {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONUTF8": "1"}
    first, second = (wrap(script, "--name", "chess", stdin=ASK, env=env) for _ in range(2))
    assert second.stdout == first.stdout
    assert b"to process" not in second.stdout
    assert b"mcp_trim_rules" in first.stderr
    assert not any(name in second.stderr for name in (b"mcp_trim_rules", b"pydantic", b"ruamel"))
