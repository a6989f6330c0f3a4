"""Decides, for each of a client's messages, whether to pass it on, rewrite it, or answer it here."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp_trim.base.logs import fault, log
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.own_names import CALL, FIND, own_name, own_role
from mcp_trim.pipeline import calls
from mcp_trim.pipeline.calls import RefusalError
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.catalogue_cache import Caller, Catalogues
from mcp_trim.pipeline.channel import Channel, Decision, NoAnswerError
from mcp_trim.pipeline.pages import NoListError
from mcp_trim.pipeline.steps.guard import Guard
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.routing_headers import routing_headers

_METHODS = ("tools/call", "tools/list", "notifications/cancelled")
_AS_IT_IS = Decision(b"")  # Stands for the client's own bytes, and is known by identity.


class Gate:
    def __init__(self, count_call: Callable[[SessionRecord, object], None]) -> None:
        self._count_call = count_call
        self._searching = ThreadPoolExecutor(4, "search")
        self._catalogues = Catalogues(self._searching)
        self._guard = Guard(self._catalogues)
        self._held: dict[Caller, object] = {}  # Calls being decided. With no session, ids can repeat.

    async def decide(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """`messages` is the quick look at the body. For a batch, each part of the decision is an array."""
        if messages and not any(message.get("method") in _METHODS for message in messages):
            return Decision(body)
        try:
            parsed = jsonrpc.loads(body)
        except ValueError:
            return self._unreadable(body, messages, channel)
        if not isinstance(parsed, list):
            decision = await self._decide_one(parsed, channel, len(body))
            return Decision(body) if decision is _AS_IT_IS else decision
        decisions = [await self._decide_one(message, channel, len(body)) for message in parsed]
        if all(decision is _AS_IT_IS for decision in decisions):
            return Decision(body)
        pairs = zip(parsed, decisions, strict=True)
        forwarded = [jsonrpc.dumps(message) if one is _AS_IT_IS else one.forward for message, one in pairs]
        return Decision(_batch(forwarded), _batch([decision.answer for decision in decisions]))

    def notice(self, body: bytes, channel: Channel) -> None:
        """Sees each message from the upstream."""
        if b"list_changed" in body and any(
            message.get("method") == "notifications/tools/list_changed" for message in jsonrpc.messages(body)
        ):
            self._catalogues.changed(channel.session.record.upstream)

    @staticmethod
    def _unreadable(body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """The upstream's parser may take what ours doesn't, and that must not reach a hidden tool."""
        choices = channel.settings.tools
        if not ((choices.only or choices.hide) and b"tools/call" in body):
            return Decision(body)
        text = "mcp-trim: the call is not valid JSON, or is nested too deeply. Fix: send it again, simpler."
        return Decision(
            None, jsonrpc.dumps(jsonrpc.error_reply(messages[0] if messages else {}, text, -32700))
        )

    async def _decide_one(self, message: Any, channel: Channel, size: int) -> Decision:
        method, session = member(message, "method"), channel.session.record
        try:
            if method == "notifications/cancelled":
                cancelled = Caller(channel, message, size).key, jsonrpc.cancelled_id(message)
                self._held = {caller: key for caller, key in self._held.items() if key != cancelled}
            elif method == "tools/list" and "id" in message:
                return await self._list(message, Caller(channel, message, size))
            elif method == "tools/call" and isinstance(member(message, "params", "name"), str):
                decision = await self._held_call(message, Caller(channel, message, size))
                return decision if "id" in message or not decision.answer else Decision(None)
        except NoAnswerError:
            pass  # The client's own message will show it what is wrong with the upstream.
        except Exception as error:  # A fault of ours must not fail a call.
            log.error("gate_failed", upstream=session.upstream, session=session.id, fault=fault(error))
        return _AS_IT_IS

    async def _list(self, request: Message, caller: Caller) -> Decision:
        if not caller.channel.settings.on_demand:
            self._catalogues.forget(caller)  # The guard must not know less than the client.
            return _AS_IT_IS
        if member(request, "params", "cursor"):  # From a list that went around us. Its first page had ours.
            uncached = {"ttlMs": 0, "cacheScope": "private"}
            return Decision(None, calls.result_reply(request, uncached, b"[]"))
        whole = (await self._catalogues.fetch(caller)).whole
        return Decision(None, calls.result_reply(request, whole.result, whole.array))

    async def _held_call(self, request: Message, caller: Caller) -> Decision:
        """Over HTTP, a cancellation can overtake a call that waits here for its catalogue."""
        self._held[caller] = caller.key, jsonrpc.request_id(request)
        try:
            decision = await self._call(request, caller)
            return decision if caller in self._held else Decision(None)
        except RefusalError as refusal:
            return Decision(None, calls.text_reply(request, str(refusal), failed=True))
        finally:
            self._held.pop(caller, None)

    async def _call(self, request: Message, caller: Caller) -> Decision:
        name, settings = request["params"]["name"], caller.channel.settings
        role = own_role(name) if settings.on_demand else None
        if role == FIND and (decision := await self._find(request, caller)):
            return decision
        if role == CALL:
            known = await self._catalogues.for_call(caller, patient=True)
            if known is None or own_role(name, known.names):
                return await self._call_within(calls.unwrapped(request), caller, known)
        if is_hidden(name, settings.tools):
            error = jsonrpc.error_reply(request, f"mcp-trim: {calls.hidden_text(name)}", calls.INVALID_PARAMS)
            return Decision(None, jsonrpc.dumps(error))
        if settings.guard:
            await self._guard.check(request, caller)
        self._count_call(caller.channel.session.record, name)
        return _AS_IT_IS

    async def _find(self, request: Message, caller: Caller) -> Decision | None:
        """None if the name turns out to be the upstream's."""
        name = request["params"]["name"]
        try:
            catalogue = await self._catalogues.for_search(caller)
        except NoListError as error:
            raise RefusalError(f"the server did not list its tools: {error}. Fix: tell the user.") from None
        except NoAnswerError:
            if not is_hidden(name, caller.channel.settings.tools):
                raise
            # The client must still see a 401 or a 404, but not by way of a hidden tool of the same name.
            alias = own_name(FIND, {FIND})
            renamed = {**request, "params": {**request["params"], "name": alias}}
            return Decision(jsonrpc.dumps(renamed), headers=routing_headers(alias, None, None))
        if not own_role(name, catalogue.names):
            return None
        text = await asyncio.wrap_future(self._searching.submit(catalogue.find, calls.query_of(request)))
        return Decision(None, calls.text_reply(request, text, failed=False))

    async def _call_within(self, request: Message, caller: Caller, catalogue: Catalogue | None) -> Decision:
        """`request` is the real call from inside a `call_tool`. With no catalogue, the upstream judges it."""
        name, settings = request["params"]["name"], caller.channel.settings
        if is_hidden(name, settings.tools):
            raise RefusalError(calls.hidden_text(name))
        if catalogue and name not in catalogue.tools:
            catalogue = await self._catalogues.rechecked(caller, patient=True)
        if catalogue and name not in catalogue.tools:
            similar = await asyncio.wrap_future(self._searching.submit(catalogue.similar_names, name))
            hint = f" Similar names: {', '.join(similar)}." if similar else ""
            raise RefusalError(
                f"there is no tool '{name[:200]}'. Fix: get its exact name from {catalogue.find_name}.{hint}"
            )
        if settings.guard:
            await self._guard.check(request, caller)
        tool = catalogue.tools[name] if catalogue else b""
        schema = member(jsonrpc.loads(tool), "inputSchema") if b"x-mcp-header" in tool else None
        self._count_call(caller.channel.session.record, name)
        headers = routing_headers(name, schema, request["params"]["arguments"])
        return Decision(jsonrpc.dumps(request), headers=headers)


def _batch(parts: list[bytes | None]) -> bytes | None:
    return b"[%s]" % b",".join(filter(None, parts)) if any(parts) else None
