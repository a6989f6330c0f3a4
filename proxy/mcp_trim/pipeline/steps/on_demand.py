"""`on_demand: true`: answers `find_tools`, and turns `call_tool` and `read_tool` into the real call."""

from typing import Any

from mcp_trim.base.spelling import similar
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.own_names import CALL, FIND, READ
from mcp_trim.pipeline import replies
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.channel import Decision, NoAnswerError
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.session import Session
from mcp_trim.pipeline.steps.step import RefusalError, Step, object_argument
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.routing_headers import routing_headers


class OnDemand(Step):
    fails_closed = False
    own_tools = (FIND, CALL, READ)

    def is_on(self, session: Session) -> bool:
        return any(s.gated and s.on_demand for s in (session.settings, session.listed_with))

    async def on_list(self, request: Request) -> Decision | None:
        """All pages go as one, so that our tools can describe the whole."""
        settings = request.channel.session.settings
        if not (settings.gated and settings.on_demand):
            return None
        if member(request.message, "params", "cursor"):  # The upstream's own first page had our tools.
            return replies.result(request, {"ttlMs": 0, "cacheScope": "private"}, b"[]")
        try:
            whole = (await self.catalogues.fetch(request)).whole
        except NoAnswerError:
            return None  # The client's own request may fare better, or will show it what is wrong.
        return replies.result(request, whole.result, whole.array)

    async def on_call(self, request: Request) -> Decision | Request | None:
        if request.own_tool == FIND:
            catalogue = await self.catalogues.for_search(request)
            query = _text_argument(object_argument(request.message["params"].get("arguments")), "query")
            found = await self.catalogues.in_thread(catalogue.find, query)
            return replies.text(request, found, kind="search")
        return await self._real_call(request) if request.own_tool else None

    async def _real_call(self, request: Request) -> Request:
        """With no catalogue, the upstream judges the name in a `call_tool`."""
        call = _unwrapped(request.exact())
        name, reads = call["params"]["name"], request.own_tool == READ
        catalogue = await self.catalogues.for_call(request, patient=True)
        if catalogue and (name not in catalogue.names or (reads and name not in catalogue.read_only)):
            catalogue = await self.catalogues.rechecked(request, patient=True)
        if reads and not catalogue:
            catalogue = await self.catalogues.required(request)
        if catalogue and not is_hidden(name, request.channel.session.settings.tools):  # Hide refuses those.
            await self._check(name, reads, catalogue)
        tool = catalogue.tools.get(name, b"") if catalogue else b""
        schema = member(jsonrpc.loads(tool), "inputSchema") if b"x-mcp-header" in tool else None
        headers = routing_headers(name, schema, call["params"]["arguments"])
        body = jsonrpc.dumps(call)
        return Request(body, call, request.channel, headers, unwrapped=True, arrived=request.arrived)

    async def _check(self, name: str, reads: bool, catalogue: Catalogue) -> None:
        if name not in catalogue.tools:
            close = await self.catalogues.in_thread(similar, name, catalogue.tools, 3, 0.75)
            hint = f" Similar names: {', '.join(close)}." if close else ""
            raise RefusalError(
                f"there is no tool '{name[:200]}'. Fix: get its exact name from {catalogue.find_name}.{hint}"
            )
        if reads and name not in catalogue.read_only:
            raise RefusalError(f"'{name[:200]}' is not marked read-only. Fix: use {catalogue.call_name}.")


def _unwrapped(outer: Message) -> Message:
    """The real call inside a `call_tool`. It keeps the id, the `_meta` and any answers to the upstream."""
    given = object_argument(outer["params"].get("arguments"))
    name = _text_argument(given, "name")
    if strays := [key for key in given if key not in ("name", "arguments")]:  # Such as a `dry_run`.
        raise RefusalError(
            f"unknown property '{strays[0][:100]}'. Fix: put all of the tool's arguments inside 'arguments'."
        )
    arguments = object_argument(given.get("arguments"))
    return {**outer, "params": {**outer["params"], "name": name, "arguments": arguments}}


def _text_argument(arguments: dict[str, Any], name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str):
        cause = "missing required property" if value is None else "wrong type for the property"
        raise RefusalError(f"{cause} '{name}'. Fix: provide the '{name}' string argument.")
    return value
