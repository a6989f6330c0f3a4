"""Takes a client's requests through the steps. Loaded only when a setting turns one on."""

from mcp_trim.base.logs import fault, log
from mcp_trim.listing.own_names import own_role
from mcp_trim.pipeline import replies
from mcp_trim.pipeline.catalogue_cache import CatalogueCache
from mcp_trim.pipeline.channel import Channel, Decision, NoAnswerError
from mcp_trim.pipeline.reporter import Reporter
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.steps import STEPS
from mcp_trim.pipeline.steps.step import RefusalError, Step
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member

_METHODS = ("tools/call", "tools/list", "notifications/cancelled")
_DROPPED = Decision(None)
_NOT_JSON = "mcp-trim: the message is not valid JSON, or is nested too deeply. Fix: send it simpler."


class StepRunner:
    def __init__(self, reporter: Reporter) -> None:
        self.catalogues = CatalogueCache()
        self._reporter = reporter
        self._steps: list[Step] = [step(self.catalogues) for step in STEPS]
        self._deciding: set[Request] = set()

    async def decide(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """For a batch, each part of the decision is an array."""
        try:
            return await self._decide_all(body, messages, channel)
        except ValueError:
            if not (channel.session.hides_tools or channel.session.listed_with.serves_brief):
                return Decision(body)
            # The upstream's parser may take what ours doesn't, and run a tool that is hidden or unread.
            error = jsonrpc.error_reply(jsonrpc.id_near(body), _NOT_JSON, jsonrpc.PARSE_ERROR)
            return Decision(None, jsonrpc.dumps(error))

    async def _decide_all(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """Raises ValueError if the body can't be read."""
        if not messages and body.strip():
            raise ValueError
        if not any(message.get("method") in _METHODS for message in messages):
            return Decision(body)
        if len(messages) == 1 and not jsonrpc.is_batch(body):
            return await self._decide_one(Request(body, messages[0], channel))
        items = list(jsonrpc.items(body))
        decisions = [await self._decide_one(Request(item, jsonrpc.first(item), channel)) for item in items]
        if all(one.forward is item for item, one in zip(items, decisions, strict=True)):
            return Decision(body)
        return Decision(_batch([one.forward for one in decisions]), _batch([one.answer for one in decisions]))

    async def _decide_one(self, request: Request) -> Decision:
        message = request.message
        method = message.get("method")
        if method == "notifications/cancelled":
            self._cancel(request)
        elif method == "tools/list" and "id" in message:
            await self.catalogues.forget(request)  # No step may know less than the client.
            return await self._run_steps(request)
        elif method == "tools/call" and isinstance(member(message, "params", "name"), str):
            self._deciding.add(request)
            try:
                decision = await self._run_steps(request)
            finally:
                self._deciding.discard(request)
            return _DROPPED if request.cancelled or (decision.answer and "id" not in message) else decision
        return Decision(request.body)

    def _cancel(self, notification: Request) -> None:
        """Over HTTP, a cancellation can overtake a call that waits here for its catalogue."""
        key, channel = jsonrpc.cancelled_id(notification.message), notification.channel
        for call in list(self._deciding):
            if call.channel.session is channel.session and jsonrpc.request_id(call.message) == key:
                call.cancelled |= call.channel.credentials() == channel.credentials()

    async def _run_steps(self, request: Request) -> Decision:
        session, is_call = request.channel.session, request.message["method"] == "tools/call"
        steps = [step for step in self._steps if step.is_on(session)]
        if is_call and not request.unwrapped:
            request.own_tool = await self._own_tool(request, steps)
        for step in steps:
            outcome = await self._outcome(step, request, is_call)
            if isinstance(outcome, Request):
                return await self._run_steps(outcome)
            if outcome:
                if outcome.cost:
                    self._reporter.own_reply(session.record, *outcome.cost)
                return outcome
        if is_call:
            self._reporter.call(session.record, request.name)
        return Decision(request.body, headers=request.headers)

    async def _own_tool(self, request: Request, steps: list[Step]) -> str | None:
        """Settled once for all steps. The upstream may have a tool of the same name, and then that counts."""
        role = own_role(request.name)
        if role is None or not any(role in step.own_tools for step in steps):
            return None
        given = request.given
        if given and given.details_tool == request.name and given.listings():
            return None if given.definition(request.name) else role
        catalogue = await self.catalogues.for_call(request, patient=True)
        return None if catalogue and request.name in catalogue.names else role

    @staticmethod
    async def _outcome(step: Step, request: Request, is_call: bool) -> Decision | Request | None:
        if request.own_tool and request.own_tool not in step.own_tools:
            return None
        try:
            return await (step.on_call(request) if is_call else step.on_list(request))
        except RefusalError as refusal:
            return replies.text(request, str(refusal), failed=True)
        except NoAnswerError as error:
            cause = f"the server did not list its tools: {error}. Fix: tell the user."
            return replies.text(request, cause, failed=True)._replace(refusal=error.refusal)
        except Exception as error:
            record = request.channel.session.record
            log.error("step_failed", upstream=record.upstream, session=record.id, fault=fault(error))
            if not (step.fails_closed or request.own_tool):  # The upstream doesn't know our tools.
                return None
            return replies.error(request, f"mcp-trim: the request was not sent, because of {fault(error)}.")


def _batch(parts: list[bytes | None]) -> bytes | None:
    return jsonrpc.array_of(filter(None, parts)) if any(parts) else None
