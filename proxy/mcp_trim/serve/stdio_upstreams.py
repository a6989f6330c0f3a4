"""A stdio server as `serve` runs it: with a minimal environment, and with its stderr in our log."""

from mcp_trim.base.logs import log
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net.child import default_name
from mcp_trim.upstream.stdio_link import StdioLink, configured_command

_SHORTEST_SECRET = 6
_LINE_CHARACTERS = 2_000


def served_command(route: str, settings: UpstreamSettings) -> StdioLink:
    name = route or default_name(settings.command)
    values = [*settings.command[1:], *settings.env.values()]
    parts = {part for value in values for word in value.split() for part in (word, word.partition("=")[2])}
    secrets = sorted((part for part in parts if len(part) >= _SHORTEST_SECRET), key=len, reverse=True)

    def log_stderr(line: bytes) -> None:
        text = line.decode(errors="replace").rstrip()
        for secret in secrets:
            text = text.replace(secret, "…")
        if text:
            log.info("server_stderr", upstream=name, line=text[:_LINE_CHARACTERS])

    def log_problem(problem: str) -> None:
        log.warning("server_failed", upstream=name, reason=problem)

    return StdioLink(route, settings, configured_command(settings), log_stderr, log_problem)
