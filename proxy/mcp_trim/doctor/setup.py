"""Checks what all entries share: the config, the proxy, autostart, logins and the ledger."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from mcp_trim.base.errors import UserError
from mcp_trim.base.files import config_path
from mcp_trim.base.formatting import command_to_run, counted
from mcp_trim.config import last_valid
from mcp_trim.config.file import Config, content_of, settings_in
from mcp_trim.doctor.entries import START_PROXY
from mcp_trim.doctor.findings import Diagnosis
from mcp_trim.install import autostart, launcher
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.install.servers import ListedServer
from mcp_trim.install.settings_file import SettingsFile
from mcp_trim.install.store import Store
from mcp_trim.ledger import database, reads
from mcp_trim.net.remote import as_url
from mcp_trim.oauth import login_files, store
from mcp_trim.protocol import jsonrpc
from mcp_trim.upstream.fetch import from_upstream


def read_config(given: Path | None) -> tuple[Config, list[Diagnosis]]:
    """If a file is refused, the last valid settings stand in for it, as they do for `wrap`."""
    path, findings = given or config_path(), []
    effect = "Until that is mended, `serve` won't start, and what runs uses the last valid settings."
    try:
        state = Store(given, dry_run=True).state
    except UserError as error:
        findings.append(Diagnosis("fault", "installs", error.message))
        state = last_valid.state_for(path)[0]
    try:
        config = Config(given, (content := content_of(path), settings_in(content, path)), state)
    except UserError as error:
        stand_in = Config(given, (b"", last_valid.recall(path) or {}), state)
        return stand_in, [Diagnosis("fault", "config", f"{error.message} {effect}"), *findings]
    text = f"{path} is valid." if config.content else f"Defaults: no {path}."
    return config, [Diagnosis("ok", "config", text), *findings]


def unused_settings(
    files: Mapping[SettingsFile, Sequence[ListedServer]], config: Config
) -> Iterator[Diagnosis]:
    """The ledger knows of servers that were wrapped by hand, in clients whose files we don't read."""
    in_use = {server.name for file in files for server in files[file] if server.installed}
    not_installed = {server.name for file in files for server in files[file] if not server.installed}
    read = {file.real_path for file in files if not file.error}
    in_use |= {record.name for record in config.state.records if record.file not in read}
    with contextlib.suppress(UserError), database.snapshot() as db:
        in_use |= set(reads.upstreams(db)) - not_installed - {each.name for each in config.state.records}
    for name, nearest in config.unmatched(in_use):
        fix = f"Did you mean {nearest}?" if nearest else "Correct the name."
        if name in not_installed:
            fix = "Its entry doesn't go through mcp-trim, so run `mcp-trim install`."
        remove = command_to_run("set", "--unset", f"upstreams.{name}")
        text = f"The settings of upstreams.{name} apply to no server. {fix} To remove them: {remove}."
        yield Diagnosis("fault", "config", text)


async def check_proxy(proxy: RunningProxy, config: Config, *, needed: bool) -> list[Diagnosis]:
    problem = await proxy.problem()
    if not proxy.answered:
        if needed:
            return [Diagnosis("fault", "proxy", f"None answers at {proxy.url}. {START_PROXY}")]
        return [Diagnosis("ok", "proxy", f"None runs at {proxy.url}, and no entry needs one.")]
    if proxy.is_older:
        return [Diagnosis("fault" if needed else "note", "proxy", f"It is out of date: {problem}")]
    if not (status := await proxy.status()):
        return [Diagnosis("note", "proxy", f"It can't be checked: {problem}")]
    findings = [Diagnosis("ok", "proxy", f"It runs at {proxy.url}.")]
    if status.config_problem:
        text = f"It has refused the config, and runs on the last valid one. {status.config_problem}"
        findings.append(Diagnosis("fault", "proxy", text))
    if status.config_path != str(config.path.resolve()):
        text = f"It reads {status.config_path}. Set MCP_TRIM_CONFIG to that file, if it is another."
        findings.append(Diagnosis("note", "proxy", text))
    if status.version != version("mcp-trim"):
        text = f"It is version {status.version}, and this is {version('mcp-trim')}. Restart it."
        findings.append(Diagnosis("note", "proxy", text))
    return findings


async def check_configured(name: str, config: Config, seconds: float) -> Diagnosis:
    """For a server that is only in the config, and that `serve` would start or connect to."""
    try:
        settings = config.remote(name)
    except UserError as error:  # A variable that only the proxy may have.
        return Diagnosis("note", name, f"It can't be tried here. {error.message}")
    try:
        fetched = await from_upstream(name, settings, config.path, seconds)
    except UserError as error:  # A URL may need headers that only its client has.
        return Diagnosis("fault" if settings.command else "note", name, error.message)
    return Diagnosis("ok", name, f"It lists {counted(len(list(jsonrpc.items(fetched.array))), 'tool')}.")


def check_autostart(*, needed: bool, proxy_runs: bool) -> Diagnosis:
    item, fix = autostart.for_this_system(), "Run `mcp-trim autostart on`."
    if not item.is_on() and needed:
        return Diagnosis("note", "autostart", f"Off, so routed URLs stop at logout. {fix}")
    if not item.is_on():
        return Diagnosis("ok", "autostart", "Off, and no entry needs it.")
    if not item.is_current(launcher.path_variables()):
        text = f"{item.path} starts mcp-trim from another place, or on other files. {fix}"
        return Diagnosis("note" if proxy_runs else "fault", "autostart", text)
    if not proxy_runs:
        return Diagnosis("fault", "autostart", f"On, but the proxy doesn't run. Its log says why: {item.log}")
    return Diagnosis("ok", "autostart", f"On: {item.path}")


def check_logins(config: Config) -> list[Diagnosis]:
    """Only what is stored. Trying an entry shows whether its server still accepts the login."""
    findings, usable = [], []
    for name, own in config.settings.upstreams.items():
        try:
            url = as_url(config.remote(name).url) if own.url else None
        except (UserError, ValueError):  # A variable that only the proxy may have.
            continue
        try:
            login = url and store.read(login_files.path_for_url(url, own.oauth.account))
        except UserError as error:
            findings.append(Diagnosis("fault", "logins", error.message))
            continue
        if login and login.tokens.expired and not login.tokens.refresh:
            again = command_to_run("login", name)
            findings.append(Diagnosis("fault", "logins", f"The login of {name} has expired. Run {again}."))
        elif login:
            usable.append(name)
    if usable or not findings:
        findings.insert(
            0, Diagnosis("ok", "logins", f"Stored for {', '.join(usable)}." if usable else "None.")
        )
    return findings


def check_ledger() -> Diagnosis:
    path = database.ledger_path()
    try:
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            folder = next(parent for parent in path.parents if os.path.exists(parent))  # noqa: PTH110
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise database.LedgerError(path, "can't be made. Set MCP_TRIM_DATA_DIR to a writable folder")
            return Diagnosis("ok", "ledger", f"Nothing is recorded yet in {path}.")
        sessions = database.verify(path)
    except UserError as error:
        return Diagnosis("fault", "ledger", f"{error.message} Traffic goes on, but no saving is recorded.")
    return Diagnosis("ok", "ledger", f"{counted(sessions, 'session')} in {path}.")
