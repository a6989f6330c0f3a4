"""What every step has."""

from typing import ClassVar

from mcp_trim.pipeline.catalogue_cache import CatalogueCache
from mcp_trim.pipeline.channel import Decision
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.session import Session


class RefusalError(Exception):
    """A call that is not sent. The message is for the model: the cause, then the fix."""


class Step:
    fails_closed: ClassVar[bool]  # After a fault in the step, the request is refused. Otherwise it goes on.
    own_tools: ClassVar[tuple[str, ...]] = ()  # The tools of ours whose calls it answers.

    def __init__(self, catalogues: CatalogueCache) -> None:
        self.catalogues = catalogues

    def is_on(self, session: Session) -> bool:
        raise NotImplementedError

    async def on_list(self, request: Request) -> Decision | None:
        """An answer, or None to go on to the next step."""
        return None

    async def on_call(self, request: Request) -> Decision | Request | None:
        """As `on_list`, or another call that starts again from the first step. May raise RefusalError."""
        return None
