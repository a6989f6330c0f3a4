"""`guard: true`: answers a call that is bound to fail, in words that a model can act on."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp_trim.base import limits
from mcp_trim.base.logs import fault, log
from mcp_trim.pipeline.calls import RefusalError
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.catalogue_cache import Caller, Catalogues
from mcp_trim.pipeline.checks.retries import Retries, attempt
from mcp_trim.pipeline.interceptor import label
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message

CHECKED_BYTES = 4 * limits.MB  # A larger call goes through.


def _problems(tool: bytes, arguments: object) -> str:
    from mcp_trim.pipeline.checks.problems import problems  # In the thread, since jsonschema is slow to load.

    return problems(tool, arguments)


class Guard:
    def __init__(self, catalogues: Catalogues) -> None:
        self._catalogues = catalogues
        self._retries = Retries()
        self._workers = ThreadPoolExecutor(4, "guard")  # Its own, so that a call never waits for a search.

    async def check(self, request: Message, caller: Caller) -> None:
        """Raises RefusalError, or watches how the call ends."""
        params, key = request["params"], jsonrpc.request_id(request)
        if caller.body_size > CHECKED_BYTES or key is None:
            return
        this = attempt(caller.key, params["name"], params.get("arguments"))
        resumed = "inputResponses" in params or "requestState" in params  # Its first round was let through.
        if not resumed and not self._retries.worked(this):
            problems = await self._confirmed_problems(params, caller)
            advice = self._retries.advice(this, caller.channel.settings)
            if problems or advice:
                if not advice:
                    self._retries.note_failure(this)
                reason = "repeated failure" if advice else "invalid arguments"
                log.info("call_refused", **_where(params, caller), reason=reason)
                raise RefusalError("\n".join(filter(None, [problems, advice])))

        def note(reply: Message, _body: bytes) -> bool:
            self._retries.note_reply(this, reply)
            return True

        caller.channel.watch_reply(key, note)

    async def _confirmed_problems(self, params: dict[str, Any], caller: Caller) -> str:
        """A schema may have changed with no notice, so a refusal rests on a fresh one."""
        held = await self._catalogues.for_call(caller, patient=False)
        problems = await self._problems_by(held, params, caller)
        if held and (problems or params["name"] not in held.names):
            fresh = await self._catalogues.rechecked(caller, patient=False)
            return problems if fresh is held else await self._problems_by(fresh, params, caller)
        return problems

    async def _problems_by(self, catalogue: Catalogue | None, params: dict[str, Any], caller: Caller) -> str:
        tool = catalogue.tools.get(params["name"]) if catalogue else None
        if not tool:
            return ""
        try:
            return await asyncio.wrap_future(self._workers.submit(_problems, tool, params.get("arguments")))
        except Exception as error:  # A schema can be wrong in endless ways, and each lets the call through.
            log.info("call_unchecked", **_where(params, caller), fault=fault(error))
            return ""


def _where(params: dict[str, Any], caller: Caller) -> dict[str, str]:
    session = caller.channel.session.record
    return {"upstream": session.upstream, "session": session.id, "tool": label(params["name"])}
