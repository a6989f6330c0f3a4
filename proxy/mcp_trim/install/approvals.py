"""Adds our read-only tools to an entry's list of approved or allowed tools, and takes them out."""

from collections.abc import Sequence

from mcp_trim.install.entry import Entry
from mcp_trim.install.journal import Change, Journal

# Cline runs these tools unasked, and Gemini CLI gets no others.
_LISTS = {"cline": "autoApprove", "gemini-cli": "includeTools"}


def approve(entry: Entry, name: str, tools: Sequence[str], journal: Journal) -> None:
    """Only in a list that the entry has."""
    key = _LISTS.get(entry.client.name, "")
    present = entry.fields.get(key)
    if not isinstance(present, list) or not (missing := [tool for tool in tools if tool not in present]):
        return
    entry.fields[key] = [*missing, *present]  # In front, so that the others keep their layout.
    entry.outcome += f"; `{key}` gains {', '.join(missing)}"
    earlier = (change for change in journal.of(entry.path) if change.keys == entry.keys)
    ours = [tool for change in earlier for tool in change.listed.get(key, ())] + missing
    journal.note(entry.path, Change(kind="approved", keys=entry.keys, name=name, listed={key: ours}))


def withdraw(entry: Entry, change: Change) -> None:
    for key, tools in change.listed.items():
        if isinstance(present := entry.fields.get(key), list) and any(tool in present for tool in tools):
            entry.fields[key] = [tool for tool in present if tool not in tools]
            entry.outcome += f"; `{key}` loses {', '.join(tool for tool in tools if tool in present)}"
