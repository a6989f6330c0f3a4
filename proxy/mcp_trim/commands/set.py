import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.spelling import did_you_mean
from mcp_trim.commands.options import new_config_option
from mcp_trim.config import last_valid
from mcp_trim.config.assignments import edit_for, keys_for
from mcp_trim.config.editor import Editor
from mcp_trim.config.edits import Edit, as_list
from mcp_trim.config.file import Config
from mcp_trim.config.names import as_name
from mcp_trim.config.state import State
from mcp_trim.install import store
from mcp_trim.install.store import Store
from mcp_trim.install.transaction import Write
from mcp_trim.ledger import database, reads
from mcp_trim.plan.effects import effects


class _Applied(NamedTuple):
    edits: list[Edit]
    before: Config | None  # None if the file was wrong.
    after: Config
    changed: bool
    notes: list[str]


def _known_servers(file: Editor, state: State) -> set[str]:
    """Those in the config, those that are installed, and those that have run."""
    configured = file.get(("upstreams",))
    names = set(map(str, configured)) if isinstance(configured, dict) else set()
    names |= {record.name for record in state.records if record.name}
    with contextlib.suppress(UserError), database.snapshot() as db:
        names |= set(reads.upstreams(db))
    return names


def _check_names(name: str, edits: Sequence[Edit], file: Editor, state: State) -> Iterator[str]:
    """Refuses a NAME that looks like a slip. Another may be of a server to come, and gets a note."""
    own = [edit for edit in edits if edit.keys[0] == "upstreams" and edit.keys[2:]]
    known = _known_servers(file, state) if own else set()
    defined = {edit.keys[1] for edit in own if edit.keys[2] in ("url", "command")}
    for new in sorted({edit.keys[1] for edit in own} - known - defined):
        if new == name and (hint := did_you_mean(name, known)):
            anyway = f"For a new server, leave out the name, and begin each key with `upstreams.{name}.`"
            raise UserError(printable(f"There is no server {name}.{hint} {anyway}"))
        others = f" Those known are: {', '.join(sorted(known))}." if known else ""
        yield f"No server is called {new} yet. This will apply to `mcp-trim wrap --name {new}`.{others}"


def _absent(edit: Edit, file: Editor) -> list[str]:
    """Notes on what the edit would take away, but isn't there."""
    present, path = file.get(edit.keys), ".".join(edit.keys)
    if edit.action == "unset" and file.depth(edit.keys) < len(edit.keys):
        return [f"{path} is not set."]
    items = [str(item) for item in as_list(present)]
    missing = [item for item in edit.value if item not in items] if edit.action == "remove" else []
    return [f"{path} doesn't hold {item}.{did_you_mean(item, items)}" for item in missing]


def _unsetting(name: str, path: str, file: Editor) -> Edit:
    """A key that the file has can be unset even if it is no setting: that is how to mend a slip."""
    as_typed = (*(("upstreams", name) if name else ()), *path.split("."))
    return Edit(as_typed if file.depth(as_typed) == len(as_typed) else keys_for(name, path)[0], "unset")


def _about_plans(edits: Sequence[Edit], dropped: Sequence[Edit], state: State) -> Iterator[str]:
    if dropped:
        shown = ", ".join(dict.fromkeys(".".join(edit.keys) for edit in dropped))
        yield f"This takes the place of what `plan` chose for {shown}."
    scopes = {edit.server for edit in edits if edit.keys[-1] == "level"}
    planned = (edit for plan in state.plans.values() for edit in plan.edits)
    searched = {edit.server for edit in planned if (edit.keys[-1], edit.value) == ("on_demand", True)}
    if staying := sorted(name for name in searched if scopes & {"", name}):
        yield f"`plan` still has {', '.join(staying)} on `on_demand`. To end that, set on_demand=false too."


def _apply(opened: Store, name: str, assignments: Sequence[str], unset: Sequence[str]) -> _Applied:
    """Raises UserError before it writes anything."""
    file, state = opened.editor, opened.state
    edits = [_unsetting(name, key, file) for key in unset]
    edits += [edit_for(name, assignment) for assignment in assignments]
    notes, dropped, before = list(_check_names(name, edits, file, state)), [], None
    with contextlib.suppress(UserError):  # The edit may be what mends the file.
        before = opened.config
    for edit in edits:
        dropped += (covered := state.give_way_to(edit))
        notes += [] if covered else _absent(edit, file)
        had_items = bool(file.get(edit.keys))
        file.apply(edit)
        if edit.keys[-1] == "only" and had_items and not file.get(edit.keys):
            notes.append("tools.only is empty now, so every tool that isn't hidden is listed.")
    after = Config(opened.path, file.result(), state)
    changed = not before or before.content != after.content or bool(dropped)
    opened.commit(before=lambda: [Write(file.path, *file.pending())] if file.changed else [])
    notes += _about_plans(edits, dropped, state)
    return _Applied(edits, before, after, changed, notes)


@click.command("set")
@click.argument("changes", nargs=-1, metavar="[NAME] KEY=VALUE...")
@click.option("--unset", multiple=True, metavar="KEY", help="Remove this setting. May be repeated.")
@click.option("--dry-run", is_flag=True, help="Say what it would do, and write nothing.")
@new_config_option
def set_settings(
    changes: tuple[str, ...], unset: tuple[str, ...], dry_run: bool, config_file: Path | None
) -> None:
    """Change the config, for one server or for all.

    KEY is a dotted path. KEY+=VALUE adds to a list, and KEY-=VALUE takes from it. Comments are kept.

    \b
        mcp-trim set level=brief
        mcp-trim set db tools.hide+=drop_db
        mcp-trim set db --unset level
    """
    has_name = bool(changes) and "=" not in changes[0]
    name, assignments = (as_name(changes[0]), changes[1:]) if has_name else ("", changes)
    if not (assignments or unset):
        raise click.UsageError("Give KEY=VALUE or --unset KEY, as in `mcp-trim set db level=brief`.")
    # In memory first, so that a slip doesn't even start a migration.
    edits, before, after, changed, notes = _apply(Store(config_file, dry_run=True), name, assignments, unset)
    if not dry_run:
        with store.opened(config_file) as opened:
            edits, before, after, changed, notes = _apply(opened, name, assignments, unset)
        last_valid.keep(after.path, after.content, after.own)
        notes += opened.notes

    if changed and before:
        notes += effects(edits, before, after)
    elif changed:
        notes.append("It is valid again. Restart any server that refused it.")
    outcome = "nothing was written, as this is a dry run" if dry_run else "saved"
    for line in (f"{after.path}: {outcome if changed else 'nothing changed'}.", *notes):
        click.echo(printable(line))
