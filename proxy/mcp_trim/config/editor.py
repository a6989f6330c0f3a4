"""Adds upstreams to our config file and takes them out, with every other byte kept.

ruamel.yaml finds the place and writes the lines. It doesn't write the whole file, since its round trip
re-indents, and drops the comments that follow a deleted key.
"""

import contextlib
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from mcp_trim.base import files
from mcp_trim.base.errors import UserError

_SECTION = "upstreams:  # added by `mcp-trim install`"
_ANY_TEXT = 1 << 30  # As a line width: a URL is never folded.

Upstreams = dict[str, dict[str, str]]


def _settings(text: str) -> dict[str, Any] | None:
    """None if the text is no config."""
    try:
        given = {**(YAML(typ="safe").load(text) or {})}
        return {**given, "upstreams": {**(given.get("upstreams") or {})}}
    except (YAMLError, TypeError):
        return None


def _block(upstreams: Upstreams, indent: int, newline: str) -> str:
    writer, written = YAML(), io.StringIO()
    writer.width = _ANY_TEXT
    writer.indent(mapping=indent)
    writer.dump({name: dict(settings) for name, settings in upstreams.items()}, written)
    return "".join(" " * indent + line + newline for line in written.getvalue().splitlines())


def _flow(upstreams: Upstreams) -> str:
    return json.dumps(upstreams, ensure_ascii=False)[1:-1]


class ConfigText:
    def __init__(self, path: Path, *, dry_run: bool = False) -> None:
        self.path, self._dry_run = path, dry_run
        self._read()

    def _read(self) -> None:
        path = self.path
        try:
            text = path.read_bytes().decode() if path.exists() else ""
        except (OSError, UnicodeDecodeError):
            raise UserError(f"{path}: not readable as YAML. Save it as plain UTF-8 text.") from None
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        self._text = text.removeprefix(self._bom)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"

    def add(self, upstreams: Upstreams) -> None:
        """They go first in the section, where no comment or nesting can claim them."""
        if not upstreams:
            return
        before, text = _settings(self._text), self._with(upstreams)
        if not before or _settings(text) != {**before, "upstreams": {**before["upstreams"], **upstreams}}:
            fix = "Write `upstreams:` on a line of its own, with each upstream indented below it."
            raise UserError(f"{self.path}: upstreams can't be added to this layout. {fix}")
        self._save(text)

    @contextlib.contextmanager
    def trying(self, upstreams: Upstreams) -> Iterator[None]:
        """Has them for a moment. An edit that the user saves meanwhile is kept."""
        before = self._text
        self.add(upstreams)
        trial = self._text
        try:
            yield
        finally:
            self._read()
            if self._text == trial and before:
                self._save(before)
            else:
                self.remove(upstreams)

    def _section(self) -> tuple[Any, Any, Any]:
        """The nodes of the whole file, of the key `upstreams` and of its value."""
        root = YAML().compose(self._text)
        pairs = root.value if root is not None and root.id == "mapping" else ()
        return root, *next((pair for pair in pairs if pair[0].value == "upstreams"), (None, None))

    def _with(self, upstreams: Upstreams) -> str:
        text, newline = self._text, self._newline
        root, key, section = self._section()
        if key is None and getattr(root, "flow_style", False):
            start = root.start_mark.index + 1
            return f'{text[:start]}"upstreams": {{{_flow(upstreams)}}}, {text[start:]}'
        if getattr(section, "flow_style", False):
            start = section.start_mark.index + 1
            return text[:start] + _flow(upstreams) + (", " if section.value else "") + text[start:]
        if getattr(section, "id", "") == "scalar" and section.value:  # `null` or `~`.
            text = text[: section.start_mark.index] + text[section.end_mark.index :]
        if text and not text.endswith("\n") and (key is None or "\n" not in text[key.end_mark.index :]):
            text += newline
        if key is None:
            return text + _SECTION + newline + _block(upstreams, 2, newline)
        start = text.index("\n", key.end_mark.index) + 1
        return text[:start] + _block(upstreams, self._indent(), newline) + text[start:]

    def _indent(self) -> int:
        section = self._section()[2]
        return int(section.value[0][0].start_mark.column) if getattr(section, "id", "") == "mapping" else 2

    def remove(self, upstreams: Upstreams) -> list[str]:
        """Returns the names of those that stay, because they no longer read as they were written."""
        if not (before := _settings(self._text)):
            raise UserError(f"{self.path} is not valid, so it keeps its upstreams. Correct it, then retry.")
        present = {name: settings for name, settings in upstreams.items() if name in before["upstreams"]}
        if not present:
            return []
        text, section = self._text, self._section()[2]
        gone, indent = set(), 2 if section.flow_style else self._indent()
        for name, settings in present.items():
            if section.flow_style:
                written = re.escape(_flow({name: settings})) + "(, )?"
            else:
                written = "^" + re.escape(_block({name: settings}, indent, self._newline))
            if before["upstreams"][name] == settings:
                text, found = re.subn(written, "", text, count=1, flags=re.MULTILINE)
                gone |= {name} if found else set()
        staying = {name: value for name, value in before["upstreams"].items() if name not in gone}
        if _settings(text) != {**before, "upstreams": staying}:
            return list(present)
        # A running proxy takes an empty file for one that is still being saved.
        self._save(text if staying else text.replace(_SECTION + self._newline, "") or text)
        return [name for name in present if name not in gone]

    def _save(self, text: str) -> None:
        """A URL may hold a secret, so the file becomes private."""
        if text == self._text or self._dry_run:
            return
        try:
            files.write_atomically(self.path, (self._bom + text).encode())
        except OSError as error:
            fix = "Make it writable, or set MCP_TRIM_CONFIG."
            raise UserError(f"{self.path} can't be written: {error.strerror}. {fix}") from None
        self._text = text
