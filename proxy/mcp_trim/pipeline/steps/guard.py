"""`guard: true`: answers a call that is bound to fail, in words that a model can act on."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp_trim.base import limits
from mcp_trim.base.errors import label
from mcp_trim.base.logs import fault, log
from mcp_trim.listing.choices import matches
from mcp_trim.listing.details import reply_size
from mcp_trim.listing.own_names import DETAILS
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.catalogue_cache import CatalogueCache
from mcp_trim.pipeline.channel import on_event_loop
from mcp_trim.pipeline.checks.retries import Retries, attempt
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.session import Session
from mcp_trim.pipeline.steps.step import RefusalError, Step
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message

CHECKED_BYTES = 4 * limits.MB  # A larger call goes through.


def _problems(tool: bytes, arguments: object) -> str:
    from mcp_trim.pipeline.checks.problems import problems  # In the thread, since jsonschema is slow to load.

    return problems(tool, arguments)


class Guard(Step):
    fails_closed = False

    def __init__(self, catalogues: CatalogueCache) -> None:
        super().__init__(catalogues)
        self._retries = Retries()
        self._workers = ThreadPoolExecutor(4, "guard")  # Its own, so that a call never waits for a search.

    def is_on(self, session: Session) -> bool:
        return session.settings.gated and session.settings.guard

    async def on_call(self, request: Request) -> None:
        """Refuses the call, or watches how it ends."""
        channel, key = request.channel, jsonrpc.request_id(request.message)
        if len(request.body) > CHECKED_BYTES or key is None:
            return
        await on_event_loop()
        params = request.exact()["params"]
        caller = channel.session.record.id, channel.credentials()
        this = attempt(caller, request.name, params.get("arguments"))
        resumed = "inputResponses" in params or "requestState" in params  # Its first round was let through.
        if not resumed and not self._retries.worked(this):
            problems = await self._confirmed_problems(request, params.get("arguments"))
            advice = self._retries.advice(this, channel.session.settings)
            if problems or advice:
                if not advice:
                    self._retries.note_failure(this)
                reason = "repeated failure" if advice else "invalid arguments"
                log.info("call_refused", **_where(request), reason=reason)
                refusal = "\n".join(filter(None, [problems, advice]))
                raise RefusalError(await self._with_definition(refusal, request))
        loop = asyncio.get_running_loop()

        def note(reply: Message, _body: bytes) -> bool:
            loop.call_soon_threadsafe(self._retries.note_reply, this, reply)
            return True

        channel.watches.watch_reply(key, note)

    async def _with_definition(self, refusal: str, request: Request) -> str:
        """The model may not have in view the definition of a tool that isn't listed whole."""
        session, name, definition = request.channel.session, request.name, request.definition
        ask_with, listed = session.given.details_tool if session.given else "", session.listed_with
        if listed.on_demand and not matches(name, listed.tools.pin):
            catalogue = await self.catalogues.for_call(request, patient=False)
            if catalogue:
                definition = (await self.catalogues.in_thread(catalogue.definitions)).get(name)
                ask_with = catalogue.find_name
        if definition is None:
            return refusal
        with_definition = f"{refusal}\n\n{definition.text}"
        if reply_size(with_definition) <= limits.REPLY_BYTES:
            return with_definition
        return f"{refusal}\nFor its whole definition, give {ask_with or DETAILS} its name."

    async def _confirmed_problems(self, request: Request, arguments: Any) -> str:
        """A schema may have changed with no notice, so a refusal rests on a fresh one."""
        held = await self.catalogues.for_call(request, patient=False)
        problems = await self._problems_by(held, request, arguments)
        if held and (problems or request.name not in held.names):
            fresh = await self.catalogues.rechecked(request, patient=False)
            return problems if fresh is held else await self._problems_by(fresh, request, arguments)
        return problems

    async def _problems_by(self, catalogue: Catalogue | None, request: Request, arguments: Any) -> str:
        tool = catalogue.tools.get(request.name) if catalogue else None
        if not tool:
            return ""
        try:
            return await asyncio.wrap_future(self._workers.submit(_problems, tool, arguments))
        except Exception as error:  # A schema can be wrong in endless ways, and each lets the call through.
            log.info("call_unchecked", **_where(request), fault=fault(error))
            return ""


def _where(request: Request) -> dict[str, str]:
    session = request.channel.session.record
    return {"upstream": session.upstream, "session": session.id, "tool": label(request.name)}
