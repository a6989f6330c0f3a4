"""`on_demand: true`: answers `find_tools`, and turns `call_tool` and `read_tool` into the real call."""

from functools import partial

from mcp_trim.base.spelling import similar
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden, matches
from mcp_trim.listing.own_names import CALL, FIND, READ
from mcp_trim.pipeline import replies
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.channel import Decision, NoAnswerError
from mcp_trim.pipeline.failures import Details
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.steps.inner_call import inner_arguments, take_name, text_argument
from mcp_trim.pipeline.steps.step import RefusalError, Step, object_argument
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member
from mcp_trim.protocol.paging import joined
from mcp_trim.protocol.routing_headers import routing_headers


class OnDemand(Step):
    fails_closed = False
    own_names = (FIND, CALL, READ)

    @staticmethod
    def is_wanted(settings: UpstreamSettings) -> bool:
        return settings.serves_on_demand

    async def on_list(self, request: Request) -> Decision | None:
        """All pages go as one, so that our tools can describe the whole."""
        if not request.channel.session.settings.serves_on_demand:
            return None
        if member(request.message, "params", "cursor"):  # The upstream's own first page had our tools.
            return replies.result(request, {"ttlMs": 0, "cacheScope": "private"}, b"[]")
        try:
            whole = await self.lists.fetch(request)
        except NoAnswerError:
            return None  # The client's own request may fare better, or will show it what is wrong.
        return replies.result(request, whole.result, joined(page.original for page in whole.listings))

    async def on_call(self, request: Request) -> Decision | Request | None:
        if request.own_tool == FIND:
            catalogue = await self.lists.required(request)
            query = text_argument(object_argument(request.message["params"].get("arguments")), "query")
            found = await self.lists.in_thread(catalogue.find, query)
            return replies.text(request, found, kind="search")
        return await self._real_call(request) if request.own_tool else None

    async def _real_call(self, request: Request) -> Request:
        """With no catalogue, the upstream judges the name in a `call_tool`."""
        outer = request.exact()
        given = object_argument(outer["params"].get("arguments"))
        name, reads = take_name(given), request.own_tool == READ
        catalogue = await self.lists.for_call(request, patient=True)
        if catalogue and (name not in catalogue.names or (reads and name not in catalogue.read_only)):
            catalogue = await self.lists.rechecked(request, patient=True)
        if reads and not catalogue:
            catalogue = await self.lists.required(request)
        if catalogue and not is_hidden(name, request.channel.session.settings.tools):  # Hide refuses those.
            await self._check(name, reads, catalogue)
        tool = catalogue.tools.get(name, b"") if catalogue else b""
        needs_schema = tool and (b"x-mcp-header" in tool or given.keys() - {"arguments"})
        schema = member(jsonrpc.loads(tool), "inputSchema") if needs_schema else None
        declared = member(schema, "properties")
        arguments = inner_arguments(given, declared if isinstance(declared, dict) else ())
        # It keeps the id, the `_meta` and any answers to the upstream.
        call = {**outer, "params": {**outer["params"], "name": name, "arguments": arguments}}
        headers = routing_headers(name, schema, arguments)
        real = Request(
            jsonrpc.dumps(call), call, request.channel, headers, unwrapped=True, arrived=request.arrived
        )
        if catalogue and tool and not matches(name, request.tools.settings.tools.pin):
            real.details = Details(partial(catalogue.details, name), catalogue.find_name)
        return real

    async def _check(self, name: str, reads: bool, catalogue: Catalogue) -> None:
        if name not in catalogue.tools:
            close = await self.lists.in_thread(similar, name, catalogue.tools, 3, 0.75)
            hint = f" Similar names: {', '.join(close)}." if close else ""
            raise RefusalError(
                f"there is no tool '{name[:200]}'. Fix: get its exact name from {catalogue.find_name}.{hint}"
            )
        if reads and name not in catalogue.read_only:
            raise RefusalError(f"'{name[:200]}' is not marked read-only. Fix: use {catalogue.call_name}.")
