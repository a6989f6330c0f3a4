"""A stdio server as `serve` runs it: with a minimal environment, and with its faults in our log."""

from mcp_trim.base.logs import log
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net.child import default_name
from mcp_trim.upstream.client import masked
from mcp_trim.upstream.stdio_link import StdioLink, configured_command

_LINE_CHARACTERS = 2_000


def served_command(route: str, settings: UpstreamSettings) -> StdioLink:
    name = route or default_name(settings.command)

    def log_stderr(line: bytes) -> None:
        if text := masked(line.decode(errors="replace").rstrip(), settings):
            log.info("server_stderr", upstream=name, line=text[:_LINE_CHARACTERS])

    def log_problem(problem: str) -> None:
        log.warning("server_failed", upstream=name, reason=problem)

    return StdioLink(route, settings, configured_command(settings), log_stderr, log_problem)
