import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.spelling import did_you_mean
from mcp_trim.commands.options import new_config_option
from mcp_trim.config.assignments import edit_for, keys_for
from mcp_trim.config.editor import Editor, editing
from mcp_trim.config.edits import Edit, as_list
from mcp_trim.config.file import Config
from mcp_trim.config.names import as_name
from mcp_trim.install import journal
from mcp_trim.ledger import database, reads
from mcp_trim.plan import applied
from mcp_trim.plan.effects import effects


def _known_servers(file: Editor) -> set[str]:
    """Those in the config, those that `install` has wrapped, and those that have run."""
    configured = file.get(("upstreams",))
    names = set(map(str, configured)) if isinstance(configured, dict) else set()
    with contextlib.suppress(UserError):
        names |= {change.name for change in journal.read().every_change()}
    with contextlib.suppress(UserError), database.snapshot() as db:
        names |= set(reads.upstreams(db))
    return names


def _check_names(name: str, edits: Sequence[Edit], file: Editor) -> Iterator[str]:
    """Refuses a NAME that looks like a slip. Another may be of a server to come, and gets a note."""
    own = [edit for edit in edits if edit.keys[0] == "upstreams" and edit.keys[2:]]
    known = _known_servers(file) if own else set()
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
    path = config_file or files.config_path()
    with editing(path, dry_run=dry_run) as file:
        edits = [_unsetting(name, key, file) for key in unset]
        edits += [edit_for(name, assignment) for assignment in assignments]
        notes = list(_check_names(name, edits, file))
        before = None
        with contextlib.suppress(UserError):  # The edit may be what mends the file.
            before = Config(path)
        for edit in edits:
            notes += _absent(edit, file)
            had_items = bool(file.get(edit.keys))
            file.apply(edit)
            if edit.keys[-1] == "only" and had_items and not file.get(edit.keys):
                notes.append("tools.only is empty now, so every tool that isn't hidden is listed.")
        after, changed = Config(path, (b"", file.checked())), file.changed
        if not dry_run:
            file.save()
            applied.forget_user_set(after, edits)

    if changed and before:
        notes += effects(edits, before, after)
    elif changed:
        notes.append("It is valid again. Restart any server that refused it.")
    outcome = "nothing was written, as this is a dry run" if dry_run else "saved"
    for line in (f"{path}: {outcome if changed else 'nothing changed'}.", *notes):
        click.echo(printable(line))
