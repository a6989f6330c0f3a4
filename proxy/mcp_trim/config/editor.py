"""The one editor of the config file. It keeps comments, and checks the result before it writes."""

import contextlib
import os
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config import syntax
from mcp_trim.config.edits import Edit, as_text
from mcp_trim.config.file import content_of, settings_in
from mcp_trim.config.settings import SECRET_KEYS
from mcp_trim.config.splice import YamlText
from mcp_trim.protocol.jsonrpc import Keys, member

_HEADING = "# The settings of mcp-trim. Edit them here, or with `mcp-trim set`.\n"
_FIX = "Make it writable, or set MCP_TRIM_CONFIG."


def _never_blank(text: str) -> str:
    """A running proxy takes a blank file for a save in progress."""
    return text if text.strip("\ufeff \r\n") else text + _HEADING


def _without_blanks(value: Any) -> Any:
    """Without the blanks and the empty groups and lists, which set nothing."""
    if not isinstance(value, dict):
        return value
    members = {key: _without_blanks(item) for key, item in value.items()}
    return {key: item for key, item in members.items() if item not in (None, {}, [])}


def _may_be_secret(keys: Keys, value: object) -> bool:
    members = value.items() if isinstance(value, dict) else ()
    return bool(SECRET_KEYS & set(keys)) or any(_may_be_secret((key,), item) for key, item in members)


class Editor:
    """Edits change the plain data, in memory. The text follows when it is needed."""

    def __init__(self, path: Path) -> None:
        self.path, self._content = path, content_of(path)
        text = syntax.decoded(self._content, path)
        self._original = self._data = syntax.parsed(text, self.path)
        self._yaml = YamlText(_never_blank(text))
        self._edits: list[Edit] = []  # Those that changed something.

    def get(self, keys: Keys) -> Any:
        """As it is written, so a number or `true` is a string. None if it isn't set."""
        return as_text(member(self._data, *keys))

    def depth(self, keys: Keys) -> int:
        """How many of these keys, from the first, the file has."""
        groups = (member(self._data, *keys[:number]) for number in range(len(keys)))
        return sum(isinstance(group, dict) and key in group for group, key in zip(groups, keys, strict=True))

    def apply(self, edit: Edit, keep: int = 0) -> None:
        """The list and the groups that a removal leaves empty go too, but for the first `keep` keys."""
        keys, edited = edit.keys, edit.applied_to(self._data)
        if edited == self._data:
            return
        self._data = edited
        self._edits.append(edit)
        while edit.action != "set" and len(keys) > keep and not member(self._data, *keys):
            self._data = Edit(keys, "unset").applied_to(self._data)
            keys = keys[:-1]
            # Keep a group that has a comment, or whose braces the user wrote. Ours are always nested.
            if not keys or self._yaml.opens_braces(keys) or self._yaml.has_comment(keys):
                break

    @property
    def changed(self) -> bool:
        return bool((as_text(self._data) or None) != (self._original or None))

    @property
    def text(self) -> str:
        """Raises UserError unless it means just what the edits do."""
        if not self.changed:
            return syntax.decoded(self._content, self.path)
        text = _never_blank(self._yaml.rewritten(self._original, self._data))
        with contextlib.suppress(UserError):
            if _without_blanks(syntax.parsed(text, self.path) or {}) == _without_blanks(as_text(self._data)):
                return text
        keys = ", ".join(dict.fromkeys(edit.keys[-1] for edit in self._edits))
        fix = "Write each key on a line of its own, with no anchor or alias, or make the change by hand."
        raise UserError(f"{self.path}: {keys} can't be changed in this layout. {fix}")

    def result(self) -> tuple[bytes, dict[str, Any]]:
        """The edited file, and what it sets. Raises UserError if it is no valid config."""
        content = self.text.encode(syntax.encoding_of(self._content))
        return content, settings_in(content, self.path)

    def pending(self) -> tuple[bytes, bytes, int]:
        """The file as it was read, as it is to be, and its mode. Raises UserError if it can't be saved."""
        content, _ = self.result()
        with files.writing(self.path, _FIX):
            return self._content, content, self._mode()

    def _mode(self) -> int:
        """A file that is new, or that gains a URL or a header, becomes private. Another stays as it is."""
        if not self.path.exists():
            return 0o600
        os.close(os.open(self.path, os.O_WRONLY))  # Replacing a file would get round its being read-only.
        added = (edit for edit in self._edits if edit.action in ("set", "add"))
        gains_secret = any(_may_be_secret(edit.keys, edit.value) for edit in added)
        return 0o600 if gains_secret else self.path.stat().st_mode & 0o777
