"""Takes a client's requests through the steps."""

from mcp_trim.base.logs import fault, log
from mcp_trim.listing.cache import ListCache
from mcp_trim.listing.details import reply_size
from mcp_trim.listing.own_names import own_role
from mcp_trim.pipeline import replies
from mcp_trim.pipeline.channel import Channel, Decision, NoAnswerError
from mcp_trim.pipeline.failures import Details, has_failed, with_text
from mcp_trim.pipeline.list_fetcher import ListFetcher
from mcp_trim.pipeline.reporter import Reporter
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.session import Session
from mcp_trim.pipeline.steps import STEPS
from mcp_trim.pipeline.steps.step import RefusalError, Step
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message

_DROPPED = Decision(None)
_NOT_JSON = "mcp-trim: the message is not valid JSON, or is nested too deeply. Fix: send it simpler."


class StepRunner:
    def __init__(self, cache: ListCache, reporter: Reporter) -> None:
        self.lists = ListFetcher(cache)
        self.lists_are_read = False  # Until a step does that, no message is searched for `list_changed`.
        self._reporter = reporter
        self._steps: list[Step] = [step(self.lists) for step in STEPS]
        self._with_names = [step for step in self._steps if step.own_names]
        self._listed: dict[str, frozenset[Step]] = {}  # By upstream, the steps whose names a client has had.
        self._deciding: set[Request] = set()

    def on(self, session: Session) -> list[Step]:
        """If no step is, only lists need a look, and not calls."""
        if session.steps_are_for is not (settings := session.settings):
            session.steps = [s for s in self._steps if s in session.kept_steps or s.is_wanted(settings)]
            session.steps_are_for = settings
            self.lists_are_read |= any(step.reads_list for step in session.steps)
        return session.steps

    def follow_changes(self, session: Session) -> bool:
        """Whether a step has to hear of `list_changed`."""
        steps = self.on(session)
        return bool(steps) and any(step.reads_list for step in steps)

    def note_list(self, session: Session) -> None:
        """The client is about to get a list, with the names of the steps that are on."""
        if named := {step for step in self.on(session) if step.own_names}:
            upstream = session.record.upstream
            session.kept_steps |= named
            self._listed[upstream] = self._listed.get(upstream, frozenset()) | named

    def note_call(self, params: object, session: Session) -> None:
        """A name of ours may come from a list of another session, or from before we were restarted."""
        listed = self._listed.get(session.record.upstream, frozenset())
        for step in listed - session.kept_steps if session.listed else self._with_names:
            if step not in session.kept_steps and step.recognises(params, was_listed=step in listed):
                session.kept_steps, session.steps_are_for = session.kept_steps | {step}, None

    async def decide(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """For a batch, each part of the decision is an array."""
        try:
            if len(messages) == 1 and not jsonrpc.is_batch(body):
                return await self._decide_one(Request(body, messages[0], channel))
            return await self._decide_batch(body, messages, channel) if body.strip() else Decision(body)
        except ValueError:
            if not (channel.session.hides_tools or channel.session.listed_with.serves_brief):
                return Decision(body)
            # The upstream's parser may take what ours doesn't, and run a tool that is hidden or unread.
            error = jsonrpc.error_reply(jsonrpc.id_near(body), _NOT_JSON, jsonrpc.PARSE_ERROR)
            return Decision(None, jsonrpc.dumps(error))

    async def _decide_batch(self, body: bytes, messages: list[Message], channel: Channel) -> Decision:
        """Raises ValueError if the body can't be read as one."""
        if not messages:
            raise ValueError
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
            return await self._run_steps(request)
        elif request.is_call and isinstance(request.name, str):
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
        session = request.channel.session
        steps = self.on(session)
        role = request.is_call and not request.unwrapped and own_role(request.name)
        if role and any(role in step.own_names for step in steps) and not await self._is_the_servers(request):
            request.own_tool = role
        for step in steps:
            outcome = await self._outcome(step, request)
            if isinstance(outcome, Request):
                return await self._run_steps(outcome)
            if outcome:
                if outcome.cost:
                    self._reporter.own_reply(session.record, *outcome.cost)
                return outcome
        if request.is_call:
            self._reporter.call(session.record, request.name)
        if request.details and not request.has_read_details:
            self._watch_for_failure(request, request.details)
        return Decision(request.body, headers=request.headers)

    def _watch_for_failure(self, request: Request, details: Details) -> None:
        record = request.channel.session.record

        def explain(reply: Message, body: bytes) -> bytes:
            if not has_failed(reply):
                return body
            try:
                explained = with_text(body, text := details.after(len(body)))
            except Exception as error:  # The server's own words matter more.
                log.error("step_failed", upstream=record.upstream, session=record.id, fault=fault(error))
                return body
            self._reporter.own_reply(record, "hint", len(text.encode(errors="replace")))
            return explained

        if (key := jsonrpc.request_id(request.message)) is not None:
            request.channel.watches.watch_reply(key, explain)

    async def _is_the_servers(self, request: Request) -> bool:
        """Whether the server has a tool with the name of one of ours. If so, the call is for that."""
        given = request.tools.given
        if given.details_tool == request.name and given.listings():
            return bool(given.definition(request.name))
        catalogue = await self.lists.for_call(request, patient=True)
        return bool(catalogue and request.name in catalogue.names)

    @staticmethod
    async def _outcome(step: Step, request: Request) -> Decision | Request | None:
        if request.own_tool and request.own_tool not in step.own_names:
            return None
        try:
            return await (step.on_call(request) if request.is_call else step.on_list(request))
        except RefusalError as refusal:
            more = f"\n\n{request.details.after(reply_size(str(refusal)))}" if request.details else ""
            return replies.text(request, f"{refusal}{more}", failed=True)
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
