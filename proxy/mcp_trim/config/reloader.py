"""Keeps a running `serve` or `wrap` in step with the config file."""

from collections.abc import Callable

from mcp_trim.base.errors import UserError
from mcp_trim.base.logs import log
from mcp_trim.config.file import Config


class Reloader:
    def __init__(self, config: Config, apply: Callable[[Config], None] = lambda _config: None) -> None:
        """`apply` gets each edited config, and may refuse it by raising UserError."""
        self.config = config
        self.problem = ""  # Why the file as it stands is not in use.
        self._apply = apply
        self._stamp = config.stamp

    def current(self) -> Config:
        """The config to use now. It costs one `stat` unless the file has changed."""
        stamp = self.config.stamp_now()
        if stamp is None or stamp == self._stamp:
            return self.config
        self._stamp = stamp
        try:
            edited = self.config.read_again()
            self._apply(edited)
        except UserError as error:
            self.problem = error.message
            log.error("config_refused", reason=error.message, effect="the previous config stays in use")
        else:
            self.config, self.problem = edited, ""
            log.info("config_applied", file=str(edited.path), upstreams=len(edited.settings.upstreams))
        return self.config
