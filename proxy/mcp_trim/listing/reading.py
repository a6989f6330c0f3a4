"""Whether a tool only reads. In doubt, it may change something."""

from typing import Any

from mcp_trim.protocol.jsonrpc import member
from mcp_trim_rules import split

_READING = frozenset(
    """get list read search find fetch describe show view retrieve lookup count inspect query check browse
    compare explain preview detail details info status whoami analyze analyse explore suggest calculate
    estimate geocode""".split()
)
# These may mean a change, or running something, wherever they stand. A conjunction joins a second action.
_CHANGING = frozenset(
    """create add insert append write put save store update edit modify patch replace rename upsert reset
    delete remove destroy drop erase clear purge wipe truncate prune flush evict discard revoke cancel abort
    execute exec eval evaluate invoke trigger launch restart reboot kill terminate stop install uninstall
    send submit publish upload move copy apply approve reject assign enable disable toggle generate regenerate
    refresh renew rotate restore revert sync consume dequeue pop claim acquire ack acknowledge mark increment
    run start lock sql mutation mutate and or then n""".split()
)
# These are also things. They mean a change before the verb of reading, and not after it: `get_order`.
_CHANGING_FIRST = frozenset(
    """set open close new make build deploy merge commit push pull fork clone post reply comment
    archive unarchive watch unwatch subscribe unsubscribe follow unfollow share pin unpin star unlock
    link unlink attach detach import export download schedule order reorder sort book buy pay refund transfer
    change manage register configure duplicate complete resolve reopen pause resume empty fix log record tag
    label flag index reindex rebuild call do use switch select define compose draft print report
    invite""".split()
)
_ALSO_THINGS = frozenset("list view query check count preview detail details info status read".split())
_RUNS_A_STATEMENT = frozenset("db database graphql cypher raw".split())


def _name_reads(name: str) -> bool:
    words = [word.lower() for word in split(name)]
    place = next((index for index, word in enumerate(words) if word in _READING), None)
    if place is None or _CHANGING.intersection(words) or _CHANGING_FIRST.intersection(words[:place]):
        return False
    verb, before, after = words[place], words[:place], words[place + 1 :]
    if verb in (*_ALSO_THINGS, "search") and words[-1] in _CHANGING_FIRST and "by" not in after:
        return False  # The verb may stand last, as in `user_status_set`.
    if verb == "query":  # A statement may write.
        return bool(after) and not _RUNS_A_STATEMENT.intersection(words)
    if verb == "check":
        return bool(after) and not {"in", "out", "off", "item", "box"}.intersection(after)
    if verb in _ALSO_THINGS and before and not after:  # `users_list` reads, and `shred_list` doesn't.
        return before[-1].endswith("s")
    return True


def only_reads(tool: dict[str, Any]) -> bool:
    """By the server's hint, or else by its name."""
    hint = member(tool, "annotations", "readOnlyHint")
    if hint is not None:
        return hint is True
    return member(tool, "annotations", "destructiveHint") is not True and _name_reads(tool["name"])
