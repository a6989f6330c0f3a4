"""`install` writes everything or nothing, whatever stops it or writes beside it."""

import asyncio
import errno
import os
import signal
import subprocess
import sys

import pytest
from aiohttp import web

from harness import MCP_TRIM, run
from install.samples import GIT, less_ids, name_of, state_text
from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.install import installer
from mcp_trim.install.transaction import Write, commit

CONFIG = "# mine\nlevel: safe\n"
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")


@pytest.fixture(autouse=True)
def heeds_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and its children inherit that."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in found}


@pytest.fixture
async def stalled(mock, settings, serve):
    """An `install` that waits for the server's answer through the proxy, and what lets it go on."""
    greetings, waiting, release = [], asyncio.Event(), asyncio.Event()

    async def answer(request):
        greetings.append(request)
        if len(greetings) == 2:
            waiting.set()
            await release.wait()
        return web.json_response({"jsonrpc": "2.0", "id": 1, "result": {}})

    file = settings(
        {"git": GIT, "docs": {"url": f"{await mock(answer)}?key=hush"}}, proxy=serve(config=CONFIG)
    )
    file.before = file.path.read_bytes()
    arguments = "install", "cline", "--settings", file.path, "--proxy", file.proxy
    process = await asyncio.create_subprocess_exec(*MCP_TRIM, *arguments, stderr=subprocess.PIPE)
    await asyncio.wait_for(waiting.wait(), 60)
    yield file, process, release
    release.set()
    await process.wait()


@on_unix
async def test_nothing_stays_after_ctrl_c(stalled, config_file, http):
    file, process, _ = stalled
    assert ("hush" in state_text(), config_file.read_text()) == (True, CONFIG)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in await process.stderr.read()
    assert await process.wait() != 0
    assert (file.path.read_bytes(), state_text()) == (file.before, "")
    async with http.get(f"{file.proxy}/status") as reply:
        assert (await reply.json())["upstreams"] == {}


@pytest.mark.parametrize("installs_again", [True, False])
async def test_either_command_finishes_after_a_kill(stalled, config_file, installs_again):
    file, process, _ = stalled
    process.kill()
    await process.wait()
    assert file.path.read_bytes() == file.before
    if installs_again:
        await file.run("install")
        assert less_ids(file.servers)["docs"]["url"] == f"{file.proxy}/mcp/docs"
    await file.run("uninstall")
    assert (file.path.read_bytes(), config_file.read_text(), state_text()) == (file.before, CONFIG, "")


async def test_edits_during_the_check_are_kept(stalled, config_file):
    file, process, release = stalled
    file.servers = {**file.servers, "new": GIT}
    config_file.write_text(config_file.read_text().replace("level: safe", "level: compact"))
    release.set()
    assert await process.wait() == 0
    assert (file.servers["new"], name_of(file.servers["docs"])) == (GIT, "docs")
    assert (Config().settings.level, list(Config().settings.upstreams)) == ("compact", ["docs"])


async def test_an_edit_of_the_same_entry_stops_all_of_it(stalled):
    file, process, release = stalled
    file.servers = {**file.servers, "git": {**GIT, "disabled": True}}
    saved = file.path.read_bytes()
    release.set()
    assert b"was edited just now" in await process.stderr.read()
    assert file.path.read_bytes() == saved
    assert state_text() == ""


@pytest.mark.parametrize("saves", [1, 99])
def test_a_save_while_the_new_file_is_drafted_is_never_lost(settings, monkeypatch, tmp_path, saves):
    file, real, saved = settings({"git": GIT}), files.draft, []

    def draft(path, *arguments):
        if path == file.path and len(saved) < saves:
            saved.append(f"new{len(saved)}")
            file.servers = {**file.servers, saved[-1]: GIT}
        return real(path, *arguments)

    monkeypatch.setattr(files, "draft", draft)
    if saves == 1:
        installer.install("cline", file.path, Config())
        assert file.servers["git"]["args"][0] == "wrap"
    else:
        with pytest.raises(UserError, match="keeps changing, so nothing was changed"):
            installer.install("cline", file.path, Config())
        assert list(contents(tmp_path)) == [file.path]
    assert list(file.servers) == ["git", *saved]


@pytest.mark.parametrize("failing", range(4))
def test_a_full_disk_at_any_file_changes_none(settings, monkeypatch, tmp_path, failing):
    file, room = settings({"git": GIT}, "claude-code"), iter(range(failing))
    before = contents(tmp_path)

    def fsync(_descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(UserError, match=r"No space left on device\. Nothing was changed"):
        installer.install("claude-code", file.path, Config())
    assert contents(tmp_path) == before


def test_a_file_that_cannot_be_replaced_undoes_those_before_it(tmp_path, monkeypatch):
    old, new, held = (tmp_path / name for name in ("old", "new", "held"))
    old.write_bytes(b"1")
    real = os.replace

    def replace(source, target):
        if os.fspath(target) == str(held):  # As on Windows, while another program has it open.
            raise PermissionError(errno.EACCES, "Access is denied")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(UserError, match="held can't be written"):
        commit(lambda: [Write(old, b"1", b"2"), Write(new, b"", b"2"), Write(held, b"", b"2")])
    assert contents(tmp_path) == {old: b"1"}


def test_ctrl_c_between_two_files_undoes_the_first(tmp_path, monkeypatch):
    (old := tmp_path / "old").write_bytes(b"1")
    real = files.replace

    def replace(draft, path, check):
        if path != old:
            signal.raise_signal(signal.SIGINT)
        real(draft, path, check)

    monkeypatch.setattr(files, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        commit(lambda: [Write(old, b"1", b"2"), Write(tmp_path / "new", b"", b"2")])
    assert contents(tmp_path) == {old: b"1"}


async def test_installs_at_once_all_succeed(settings, serve, origin, tmp_path):
    proxy = serve()
    each = [settings({"docs": {"url": f"{origin}/{c}"}}, c, proxy) for c in ("cline", "cursor", "vscode")]
    commands = (["install", f.client, "--settings", f.path, "--proxy", f.proxy] for f in [*each, each[0]])
    done = await asyncio.gather(*(asyncio.to_thread(run, *words) for words in commands))
    assert [process.returncode for process in done] == [0] * 4
    names = [name_of(file.servers["docs"]) for file in each]
    assert [Config().upstream(name).url for name in names] == [f"{origin}/{file.client}" for file in each]
    assert len(Config().state.records) == 3
