"""What every step has."""

from typing import Any, ClassVar

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.own_names import own_role
from mcp_trim.pipeline.channel import Decision
from mcp_trim.pipeline.list_fetcher import ListFetcher
from mcp_trim.pipeline.request import Request
from mcp_trim.protocol import jsonrpc

_NOT_AN_OBJECT = """'arguments' is not a JSON object. Fix: send an object, such as {"key": "value"}."""


class RefusalError(Exception):
    """A call that is not sent. The message is for the model: the cause, then the fix."""


def object_argument(value: object) -> dict[str, Any]:
    """Models often send an object as a string of JSON, and nothing as null or ""."""
    try:
        if isinstance(value, str):
            value = jsonrpc.loads(value.encode(errors="backslashreplace")) if value.strip() else None
    except ValueError:
        value = ""
    if value is not None and not isinstance(value, dict):
        raise RefusalError(_NOT_AN_OBJECT)
    return value or {}


class Step:
    fails_closed: ClassVar[bool]  # After a fault in the step, the request is refused. Otherwise it goes on.
    reads_list: ClassVar[bool] = True  # If so, the upstream's streams are watched for `list_changed`.
    # The tools and parameters of ours that it puts in a list. It stays on for a model that may hold them.
    own_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, lists: ListFetcher) -> None:
        self.lists = lists

    @staticmethod
    def is_wanted(settings: UpstreamSettings) -> bool:
        raise NotImplementedError

    def recognises(self, params: object, *, was_listed: bool) -> bool:
        """Whether a call comes from a list of this step's. `was_listed` if we know that one was served."""
        return was_listed and own_role(str(jsonrpc.member(params, "name"))) in self.own_names

    async def on_list(self, request: Request) -> Decision | None:
        """An answer, or None to go on to the next step."""
        return None

    async def on_call(self, request: Request) -> Decision | Request | None:
        """As `on_list`, or another call that starts again from the first step. May raise RefusalError."""
        return None
