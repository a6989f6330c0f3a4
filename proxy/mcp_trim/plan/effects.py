"""What an edit of the config does to the servers in use, in lines for `mcp-trim set` to print."""

import contextlib
from collections.abc import Iterator, Sequence
from operator import attrgetter

from mcp_trim.base.errors import UserError
from mcp_trim.base.formatting import share
from mcp_trim.base.spelling import did_you_mean
from mcp_trim.clients import KNOWN_CLIENTS, Client
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.ledger import database
from mcp_trim.listing.choices import matches
from mcp_trim.plan import asking, recorded
from mcp_trim.plan.estimator import Estimator
from mcp_trim.plan.server import ANY_CLIENT, Server

_ASKING_SECONDS = 5
_WHICH_SERVER = attrgetter("url", "command", "env", "cwd")  # Its sessions end with an edit to one of these.


def _changes_list(name: str, before: Config, after: Config) -> bool:
    return any(
        before.upstream(name, client).list_choices != after.upstream(name, client).list_choices
        for client in ("", *KNOWN_CLIENTS)
    )


def _lists(names: set[str], config: Config) -> list[tuple[Client, Server]]:
    """As the ledger has them. An upstream that no client has used is asked. "" stands for them all."""
    found = []
    with contextlib.suppress(UserError), database.snapshot() as db:
        found = [
            (client, recorded.recorded_server(db, session))
            for client, session in recorded.sessions_in_use(db, config)
            if "" in names or session.upstream in names
        ]
    unused = sorted(names - {server.name for _, server in found})
    to_ask = [Server(name, title=name) for name in unused if config.upstream(name).served]
    answered = asking.ask_all(to_ask, asking.from_config(config, _ASKING_SECONDS)).servers
    return found + [(ANY_CLIENT, server) for server in answered]


def _saving(client: Client, server: Server, before: Config, after: Config) -> str:
    old, new = (Estimator(server, client, config).listed().size.tokens for config in (before, after))
    who = server.title if client is ANY_CLIENT else f"{server.title} in {client.title}"
    if new == old:
        flags = " ".join(f"--{flag} {value}" for flag, value in server.flags.items())
        why = (
            " It has a tool search of its own."
            if server.view.is_searched
            else flags and f" Its own {flags} wins."
        )
        return f"{who}: still {old:,} tokens on each request.{why}"
    result = f"saves {old - new:,} ({share(old - new, old)})" if new < old else f"costs {new - old:,} more"
    return f"{who}: {old:,} -> {new:,} tokens on each request, which {result}."


def _unmatched_tools(edits: Sequence[Edit], servers: Sequence[Server]) -> Iterator[str]:
    for edit in edits:
        its_servers = (
            server for server in servers if edit.keys[-2:-1] == ("tools",) and edit.keys[:2] == server.keys()
        )
        names = dict.fromkeys(name for server in its_servers for name in server.tools)
        for pattern in edit.value if names and edit.action in ("set", "add") else ():
            if pattern not in names and not any(matches(name, [pattern]) for name in names):
                yield f"{pattern} matches no tool of {edit.keys[1]}.{did_you_mean(pattern, names)}"


def effects(edits: Sequence[Edit], before: Config, after: Config) -> list[str]:
    owners = {edit.server for edit in edits}
    concerned = {"", *before.settings.upstreams, *after.settings.upstreams} if "" in owners else owners
    lines = []
    if changed := {name for name in concerned if _changes_list(name, before, after)}:
        lists = _lists(changed, after)
        lines += [_saving(client, server, before, after) for client, server in lists]
        lines += _unmatched_tools(edits, [server for _, server in lists])
        if not lists:
            lines.append("No client has listed these tools yet. To check the change, run `mcp-trim doctor`.")
        lines.append("A running client may keep its old list until it reconnects. Reload its MCP servers.")
    for name in sorted({edit.keys[1] for edit in edits if edit.keys[2:3] == ("tools",)}):
        if after.upstream(name).mode == "observe":
            lines.append(f"{name} is in observe mode, which hides nothing. To end that, set its mode=strip.")
    for name, own in before.settings.upstreams.items():
        if own.served and _WHICH_SERVER(own) != _WHICH_SERVER(after.upstream(name)):
            lines.append(f"Calls to {name} that are under way will finish. Then reconnect its clients.")
    if (before.settings.host, before.settings.port) != (after.settings.host, after.settings.port):
        lines.append(
            "Restart `mcp-trim serve`. Installed clients keep the old address until `install` runs again."
        )
    return lines or ["It applies from the next request. No client needs to reconnect."]
