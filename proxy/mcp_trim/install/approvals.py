"""Adds our read-only tools to an entry's list of approved or allowed tools, and takes them out."""

from collections.abc import Sequence

from mcp_trim.install.entry import Entry
from mcp_trim.install.journal import Change, Journal

# Cline runs these tools unasked, and Gemini CLI gets no others.
_LISTS = {"cline": "autoApprove", "gemini-cli": "includeTools"}


def tool_list(entry: Entry) -> str:
    """The key of the entry's list, or nothing if it has none."""
    key = _LISTS.get(entry.client.name, "")
    return key if isinstance(entry.fields.get(key), list) else ""


def approve(entry: Entry, name: str, tools: Sequence[str], journal: Journal) -> None:
    key = tool_list(entry)
    if not key or not (missing := [tool for tool in tools if tool not in entry.fields[key]]):
        return
    entry.fields[key] = [*missing, *entry.fields[key]]  # In front, so that the others keep their layout.
    entry.outcome += f"; `{key}` gains {', '.join(missing)}"
    earlier = [
        tool
        for change in journal.of(entry.path)
        if change.keys == entry.keys
        for tool in change.listed.get(key, ())
    ]
    journal.note(
        entry.path, Change(kind="approved", keys=entry.keys, name=name, listed={key: earlier + missing})
    )


def withdraw(entry: Entry, change: Change) -> None:
    for key, tools in change.listed.items():
        if isinstance(present := entry.fields.get(key), list) and any(tool in present for tool in tools):
            entry.fields[key] = [tool for tool in present if tool not in tools]
            entry.outcome += f"; `{key}` loses {', '.join(tool for tool in tools if tool in present)}"
