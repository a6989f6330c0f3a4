"""The one editor of the config file. It keeps comments, and checks the result before it writes."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config import last_valid, syntax
from mcp_trim.config.check import checked_file
from mcp_trim.config.edits import Edit, Keys, as_list, inline_yaml, value_at
from mcp_trim.config.file import content_of
from mcp_trim.config.problems import SECRET_KEYS
from mcp_trim.config.splice import YamlText

_HEADING = "# The settings of mcp-trim. Edit them here, or with `mcp-trim set`.\n"
_LOCK_SECONDS = 60


def _never_blank(text: str) -> str:
    """A running proxy takes a blank file for a save in progress."""
    return text if text.strip("\ufeff \r\n") else text + _HEADING


def _meaning(value: Any) -> Any:
    """Without the blanks and the empty groups and lists, which set nothing."""
    if not isinstance(value, dict):
        return value
    members = {key: _meaning(member) for key, member in value.items()}
    return {key: member for key, member in members.items() if member not in (None, {}, [])}


def _may_be_secret(keys: Keys, value: object) -> bool:
    members = value.items() if isinstance(value, dict) else ()
    return bool(SECRET_KEYS & set(keys)) or any(_may_be_secret((key,), member) for key, member in members)


class Editor:
    """Changes `text`, in memory. `editing` writes it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._content = content_of(path)
        self.text = self._original = syntax.decoded(self._content, path)
        self._data = syntax.parsed(self.text, path)
        self._gained_secret = False

    def get(self, keys: Keys) -> Any:
        """As it is written, so a number or `true` is a string. None if it isn't set."""
        return value_at(self._data, keys)

    def has_comment(self, keys: Keys) -> bool:
        return YamlText(self.text).has_comment(keys)

    def depth(self, keys: Keys) -> int:
        """How many of these keys, from the first, the file has."""
        groups = (self.get(keys[:number]) for number in range(len(keys)))
        return sum(isinstance(group, dict) and key in group for group, key in zip(groups, keys, strict=True))

    def set(self, keys: Keys, value: object) -> None:
        as_read = syntax.parsed(inline_yaml(value), self.path)
        if self.get(keys) != as_read:
            self._gained_secret |= _may_be_secret(keys, value)
            self._change(
                Edit(keys, "set", as_read), YamlText(_never_blank(self.text)).with_value(keys, value)
            )

    def unset(self, keys: Keys, keep: int = 0) -> None:
        """The groups that it leaves empty go too, but for those of the first `keep` keys."""
        self._change(Edit(keys, "unset"), YamlText(self.text).without(keys, keep))

    def add(self, keys: Keys, items: Sequence[str]) -> None:
        """Appends to a list the items that it doesn't have. Only a command's words may repeat."""
        present = as_list(self.get(keys))
        missing = [item for item in dict.fromkeys(items) if item not in present]
        if new := list(items) if keys[-1] == "command" else missing:
            self._set_list(keys, present + new, YamlText(self.text).with_items(keys, new))

    def remove(self, keys: Keys, items: Sequence[str], keep: int = 0) -> None:
        """A list that is left empty is unset, unless `keep` takes in its own key."""
        present = as_list(self.get(keys))
        staying = [item for item in present if item not in items]
        if staying == present:
            return
        if staying or keep >= len(keys):
            self._set_list(keys, staying, YamlText(self.text).without_items(keys, items))
        else:
            self.unset(keys, keep)

    def _set_list(self, keys: Keys, items: list[str], text: str | None) -> None:
        """`text` has the list changed in place, if the file had one there."""
        if text is None:
            self.set(keys, items)
        else:
            self._change(Edit(keys, "set", items), text)

    def apply(self, edit: Edit) -> None:
        if edit.action == "unset":
            self.unset(edit.keys)
        else:
            {"set": self.set, "add": self.add, "remove": self.remove}[edit.action](edit.keys, edit.value)

    def _change(self, edit: Edit, text: str) -> None:
        """Takes the new text only if it means the old one with this edit, and no more."""
        with contextlib.suppress(UserError):
            data = syntax.parsed(text, self.path)
            if _meaning(data or {}) == _meaning(edit.applied_to(self._data)):
                self.text, self._data = text, data
                return
        fix = "Write each key on a line of its own, with no anchor or alias, or make the change by hand."
        raise UserError(f"{self.path}: {edit.keys[-1]} can't be changed in this layout. {fix}")

    def checked(self) -> dict[str, Any]:
        """What the text now sets. Raises UserError if it is no valid config."""
        return checked_file(self.text.encode(), self.path)

    @property
    def changed(self) -> bool:
        return self.text != self._original

    def pending(self) -> tuple[bytes, bytes, int]:
        """The file as it was read, as it is to be, and its mode. Raises UserError if it can't be saved."""
        self.checked()
        try:
            return self._content, self._edited_content(), self._mode()
        except OSError as error:
            raise self._unwritable(error) from None

    def save(self) -> None:
        if not self.changed:
            return
        before, content, mode = self.pending()
        if content_of(self.path) != before:
            raise UserError(f"{self.path} was saved by another program meanwhile. Run the command again.")
        try:
            files.write_atomically(self.path, content, mode)
        except OSError as error:
            raise self._unwritable(error) from None
        self.keep_as_last_valid()
        self._content, self._original = content, self.text

    def keep_as_last_valid(self) -> None:
        """Once the file is written."""
        last_valid.keep(self.path, self._edited_content(), self.checked())

    def _edited_content(self) -> bytes:
        return _never_blank(self.text).encode(syntax.encoding_of(self._content))

    def _unwritable(self, error: OSError) -> UserError:
        fix = "Make it writable, or set MCP_TRIM_CONFIG."
        return UserError(f"{self.path} can't be written: {error.strerror}. {fix}")

    def _mode(self) -> int:
        """A file that is new, or that gains a URL or a header, becomes private. Another stays as it is."""
        if not self.path.exists():
            return 0o600
        os.close(os.open(self.path, os.O_WRONLY))  # Replacing a file would get round its being read-only.
        return 0o600 if self._gained_secret else self.path.stat().st_mode & 0o777


@contextlib.contextmanager
def editing(path: Path, *, dry_run: bool = False) -> Iterator[Editor]:
    """One command at a time edits the file. It is written once, at the end, unless the block raises."""
    with contextlib.ExitStack() as stack:
        try:
            if not dry_run:
                stack.enter_context(files.locked(last_valid.copy_path(path), _LOCK_SECONDS))
        except TimeoutError:
            raise UserError(f"Another mcp-trim is still editing {path}. Stop it, then retry.") from None
        except OSError as error:
            fix = "Set MCP_TRIM_DATA_DIR to a writable folder."
            raise UserError(f"{files.data_dir()} can't be used: {error.strerror}. {fix}") from None
        editor = Editor(path)
        yield editor
        if not dry_run:
            editor.save()
