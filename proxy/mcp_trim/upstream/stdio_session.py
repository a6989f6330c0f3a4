"""One child of a stdio server, and which HTTP request each of its messages belongs to."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping

from cachetools import FIFOCache

from mcp_trim.base import limits
from mcp_trim.net.child import Child
from mcp_trim.net.link import OWN_REQUEST, SILENT, Link, Reply, UpstreamError
from mcp_trim.net.process import GOODBYE_SECONDS, Process
from mcp_trim.protocol import jsonrpc, revisions
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import SUBSCRIPTION_ID
from mcp_trim.upstream import own_client, stdio_lines
from mcp_trim.upstream.stdio_reply import Outbox
from mcp_trim.upstream.stdio_requests import ChildRequest, ChildRequests, id_key

ENDED = "This session has ended. Connect again."
ONE_AT_A_TIME = (
    "Another copy of it is running. If it can run only once, as when it locks its data, "
    "close its other client and set max_children: 1."
)
_TICK_SECONDS = 0.2
_GRACE_SECONDS = 2  # After what looks like a spoilt message, for the real one to follow.
# stdio doesn't say what a log line or a server's own request belongs to. It is taken to be one of these.
_CALLS = ("tools/call", "prompts/get", "resources/read", "completion/complete", "tasks/result")
_QUESTIONS = ("elicitation/create", "sampling/createMessage", "roots/list")
_INITIALIZED = "notifications/initialized"
_GREETINGS = ("initialize", _INITIALIZED, "server/discover")
_WRONG_GREETING = (jsonrpc.METHOD_NOT_FOUND, jsonrpc.INVALID_PARAMS, revisions.UNSUPPORTED_REVISION)
_BARE_REPLY_KEYS = {"id", "result", "error"}
_RPC_ERRORS = (jsonrpc.PARSE_ERROR, *range(jsonrpc.INTERNAL_ERROR, jsonrpc.INVALID_REQUEST + 1))
_CANCELLED = "notifications/cancelled"
_STRAY = "printed text that is not MCP on its stdout"
_STRAY_FIX = "Check that the command serves MCP on stdio, and that it logs to stderr"
_UNREADABLE = "sent a reply that is not one line of valid JSON-RPC, or is nested too deeply"


class ChildSession:
    def __init__(
        self,
        link: Link,
        child: Child,
        on_stderr: Callable[[bytes], None] | None,
        on_problem: Callable[[str], None],
        has_copy: Callable[["ChildSession"], bool],
    ) -> None:
        self.link = link
        self.id: str | None = None  # Its Mcp-Session-Id, if its client sent `initialize`.
        self.caller: str | None = None  # Who reaches it without an id.
        self.stateless = False  # Its client speaks 2026-07-28.
        self.speaks_stateless = False  # So does the child.
        self.request_states: deque[str] = deque(maxlen=100)  # Of calls that will come again with input.
        self.client = ""  # The name in its `initialize`.
        self.revision = ""
        self.idle_since: float | None = time.perf_counter()
        self.has_answered = self._had_get_stream = False
        self.may_be_locked_out = False  # It refused `initialize` while a copy ran.
        self.closed: UpstreamError | None = None  # Why it takes no more requests.
        self.header_schemas: dict[str, object] = {}  # Of the listed tools that have an `x-mcp-header`.
        self.on_exit: Callable[[str], None] = lambda _problem: None
        self._on_stderr, self._on_problem, self._has_copy = on_stderr, on_problem, has_copy
        self._only_greeted = True  # Then its stderr can't hold anything of a call.
        self._needs_meta = False
        self._open: set[Outbox] = set()
        self._get_streams: list[Outbox] = []
        self._requests = ChildRequests()
        # The child's, and when each was asked, or 0 once it is over.
        self._questions = FIFOCache[str, float](limits.WATCHED_REQUESTS)
        self._backlog: deque[bytes] = deque()  # For a client that has no stream open just now.
        self._backlog_bytes = 0
        self._notified: deque[tuple[float, str]] = deque(maxlen=100)  # Those that it may yet answer.
        self._stray_lines = 0  # Since its last message.
        self._stray_reported = False
        self._loop = asyncio.get_running_loop()
        self._loop.call_later(_TICK_SECONDS, self._tick)
        self.process = Process(child, self._from_child, self._from_stderr)
        self.process.ended.add_done_callback(self._exited)

    # The client's side.

    async def post(self, body: bytes, messages: list[Message], headers: Mapping[str, str]) -> Reply:
        """Raises UpstreamError, or ValueError for a body that can't be put on lines."""
        accept = headers.get("Accept", "")
        prefers_events = "Mcp-Session-Id" in headers and accept.startswith("text/event-stream")
        outbox = self._open_outbox(accepts_events="text/event-stream" in accept)
        outbox.is_ours = accept == OWN_REQUEST
        try:
            for message, line in stdio_lines.for_server(body, messages):
                self._send(message, line, outbox)
            if self._backlog and (outbox.accepts_events or any(self._questions.values())):
                self._send_backlog()
            return await outbox.response(batch=jsonrpc.is_batch(body), prefers_events=prefers_events)
        except BaseException:
            outbox.close()
            raise

    def open_get_stream(self) -> Reply:
        outbox = self._open_outbox(accepts_events=True)
        outbox.unanswered += 1  # Until the session ends.
        self._get_streams.append(outbox)
        self._had_get_stream = True
        self._send_backlog()
        return outbox

    def expects(self, answer: Message) -> bool:
        """Whether the child has asked its client a question with this id, and still waits."""
        return bool(self._questions.get(id_key(answer.get("id"))))

    def seems_deserted(self, new_client: str) -> bool:
        """It is idle, and its client has hung up its stream, is connecting anew, or must do so."""
        is_idle = bool(self.idle_since) and (self.link.retired or not self.request_states)
        return is_idle and (self._had_get_stream or self.client == new_client or self.link.retired)

    async def ask(self, method: str, params: Message) -> Message:
        """A request of our own. Returns the reply, or raises UpstreamError."""
        request = jsonrpc.notification(method, params) | {"id": next(self._requests.spare_ids)}
        reply = await self.post(jsonrpc.dumps(request), [request], {})
        return stdio_lines.from_server(reply.whole_body() or b"")[0][0]

    async def shake_hands(self) -> "ChildSession":
        """For a client that doesn't. A server that refuses is taken to speak only 2026-07-28."""
        self._needs_meta = "error" in await self.ask("initialize", own_client.GREETING)
        if not self._needs_meta:
            self._write(jsonrpc.notification(_INITIALIZED))
        return self

    def _open_outbox(self, *, accepts_events: bool) -> Outbox:
        """For one HTTP request. The session is not idle until it is closed."""
        if self.closed:
            raise self.closed.copy()
        outbox = Outbox(self.link, self.process, self._outbox_closed, accepts_events=accepts_events)
        self._open.add(outbox)
        self.idle_since = None
        return outbox

    def _outbox_closed(self, outbox: Outbox) -> None:
        """The HTTP request is over, or its client has left."""
        self._open.discard(outbox)
        if outbox in self._get_streams:
            self._get_streams.remove(outbox)
        for request in self._requests.waiting() if outbox.unanswered else ():
            if request.outbox is outbox:
                self._requests.abandon(request)
                if self.stateless:  # There a disconnect is how a client cancels.
                    self._cancel(request)
        if not self._open:
            self.idle_since = time.perf_counter()

    def _send(self, message: Message, line: bytes, outbox: Outbox) -> None:
        """`line` is the message as the client wrote it."""
        if self.process.unwritten > limits.REQUEST_BYTES:
            raise self.link.failed("does not read its input. The request was not sent", 503)
        method = message.get("method")
        self._only_greeted &= method in _GREETINGS
        if not method:
            self._questions[id_key(message.get("id"))] = 0
        elif jsonrpc.request_id(message) is not None:
            line = self._requests.add(
                message, stdio_lines.as_stateless(line) if self._needs_meta else line, outbox
            )
        else:
            self._notified.append((time.perf_counter(), method))
            line = self._requests.cancel(message, line) if method == _CANCELLED else line
        if line:
            self.process.send(line + b"\n")

    def _write(self, message: Message) -> None:
        if "id" not in message:
            self._notified.append((time.perf_counter(), message["method"]))
        self.process.send(jsonrpc.dumps(message) + b"\n")

    def _cancel(self, request: ChildRequest) -> None:
        if request.method != "initialize":  # MCP forbids that.
            self._write(jsonrpc.notification(_CANCELLED, {"requestId": request.child_id}))

    # The child's side.

    def _from_child(self, lines: list[bytes]) -> None:
        """The lines that arrived together."""
        unreadable = []
        for line in () if self.closed else lines:
            messages = stdio_lines.from_server(line)
            for message, its_line in messages:
                self._take(message, its_line)
            if not messages and line.strip():
                unreadable.append(line)
                self._drop_stray_line()
        for guess in stdio_lines.damaged_messages(b"\n".join(unreadable)) if unreadable else ():
            if jsonrpc.is_reply(guess):
                # With any other id, it is a log of the server's talk with some other service.
                if "id" not in guess or self._requests.with_id(guess["id"]):
                    self._lose_reply(guess, _UNREADABLE)
            elif guess["method"] in _QUESTIONS:
                self._loop.call_later(self._grace, self._refuse_damaged_question, guess)

    @property
    def _shows_stderr(self) -> bool:
        """Many servers log their calls, and no argument or result may reach our log unasked."""
        return self._only_greeted or self.link.settings.log_stderr

    def _from_stderr(self, line: bytes) -> None:
        if self._on_stderr and self._shows_stderr:
            self._on_stderr(line)

    def _take(self, message: Message, line: bytes) -> None:
        has_outcome = "result" in message or "error" in message
        has_its_id = self._requests.with_id(message.get("id"))
        if "jsonrpc" in message:
            is_mcp = has_outcome or message.get("method") or has_its_id
        else:
            is_protocol_error = message.get("id") is None and member(message, "error", "code") in _RPC_ERRORS
            is_mcp = has_outcome and message.keys() <= _BARE_REPLY_KEYS and (has_its_id or is_protocol_error)
        if not is_mcp:  # A log line in JSON.
            self._drop_stray_line()
            return
        self._stray_lines = 0
        try:
            if jsonrpc.is_reply(message) and has_outcome:
                self._route_reply(message, line)
            elif jsonrpc.is_reply(message) or message.get("result") or message.get("error"):
                self._lose_reply(message, _UNREADABLE)
            else:
                self._route_other(message, line)
        except ValueError:  # It can't be given its client's id.
            self._lose_reply(message, _UNREADABLE)

    def _route_reply(self, reply: Message, line: bytes) -> None:
        if not (request := self._requests.with_id(reply.get("id"))):
            self._lose_reply(reply, "sent a reply without the id of its request")
            return
        if request.method == "initialize" and self.id:
            line = self._with_lock_hint(reply, line)
        self._requests.answer(request, request.for_client(reply, line))
        while self._notified and self._notified[0][0] < request.outbox.opened:  # It has read past these.
            self._notified.popleft()
        self.has_answered = True
        self.link.answered()
        if self.stateless:
            request.outbox.json_status = revisions.http_status(reply.get("error"))
            if isinstance(state := member(reply, "result", "requestState"), str):
                self.request_states.append(state)
        if request.method == "initialize" and self.id and not self.revision:
            self.revision = str(member(reply, "result", "protocolVersion"))
            if reply.get("error"):
                self.end()
        elif request.method == "tools/list" and self.stateless and b"x-mcp-header" in line:
            tools = member(reply, "result", "tools")
            for tool in tools if isinstance(tools, list) else ():
                self.header_schemas[str(member(tool, "name"))] = member(tool, "inputSchema")

    def _with_lock_hint(self, reply: Message, line: bytes) -> bytes:
        """For the reply to `initialize`."""
        error = reply.get("error")
        if not isinstance(error, dict) or error.get("code") in _WRONG_GREETING or not self._has_copy(self):
            return line
        self.may_be_locked_out = True
        text = f"{error.get('message')} (mcp-trim: {ONE_AT_A_TIME})"
        return jsonrpc.dumps(reply | {"error": error | {"message": text}})

    def _route_other(self, message: Message, line: bytes) -> None:
        """A notification, or a question for the client."""
        method, params = message["method"], message.get("params")
        progressing = self._requests.with_token(member(params, "progressToken"))
        if "id" in message:
            self._questions[id_key(message["id"])] = time.perf_counter()
        elif method == _CANCELLED and (withdrawn := id_key(member(params, "requestId"))) in self._questions:
            self._questions[withdrawn] = 0
        if method == _CANCELLED and id_key(member(params, "requestId")) not in self._questions:
            self._dropped_by_child(self._requests.with_id(member(params, "requestId")), message, line)
        elif method == "notifications/progress" and (progressing or not self.id):
            # Only a session with an id can have a task that outlives its request.
            self._to_stream_of(progressing, message, line)
        elif (subscription := member(params, "_meta", SUBSCRIPTION_ID)) is not None:
            self._to_stream_of(self._requests.with_id(subscription), message, line)
        elif self.stateless and method == "notifications/message":
            self._to_stream_of(self._requests.source_of_logs(self._grace), message, line)
        elif outbox := self._stream_for(message):
            outbox.put_event(line)
        elif "id" in message and (method == "ping" or not self.id or self._client_waits()):
            self._write(own_client.answer(message))  # The client can't be asked, and the child may wait.
            self._questions[id_key(message["id"])] = 0
        elif self.id:
            self._backlog.append(line)
            self._backlog_bytes += len(line)
            while self._backlog_bytes > limits.MB:
                self._backlog_bytes -= len(self._backlog.popleft())

    def _client_waits(self) -> bool:
        return not all(request.outbox.is_ours for request in self._requests.due_a_reply())

    @staticmethod
    def _to_stream_of(request: ChildRequest | None, message: Message, line: bytes) -> None:
        if request and request.is_waiting:
            request.outbox.put_event(request.for_client(message, line))

    def _dropped_by_child(self, request: ChildRequest | None, notification: Message, line: bytes) -> None:
        """This is how a server ends a subscription on stdio. Over HTTP it sends a result."""
        if request and request.is_waiting and request.method == "subscriptions/listen":
            self._to_stream_of(request, notification, line)
            result = {"resultType": "complete", "_meta": {SUBSCRIPTION_ID: request.client_id}}
            reply = {"jsonrpc": "2.0", "id": request.client_id, "result": result}
            self._requests.abandon(request, jsonrpc.dumps(reply))
        elif request:
            self._lose_reply({"id": request.child_id}, "cancelled the request")

    def _stream_for(self, message: Message) -> Outbox | None:
        """For a server's own request, a log line or a change notification, none of which names a call."""
        if self.stateless:  # In that revision a server sends no requests, and changes go to subscriptions.
            return None
        requests = [request for request in self._requests.due_a_reply() if request.outbox.accepts_events]
        calls = [request.outbox for request in requests if request.method in _CALLS]
        if "id" in message:
            streams = calls or self._get_streams or [request.outbox for request in requests]
        elif str(message["method"]).endswith(("/list_changed", "/updated")):
            streams = self._get_streams or calls
        else:
            streams = calls or self._get_streams
        return streams[-1] if streams else None

    def _send_backlog(self) -> None:
        """What still has no stream to go to returns to it."""
        lines, self._backlog, self._backlog_bytes = list(self._backlog), deque(), 0
        self._from_child(lines)

    # Faults, and the end.

    @property
    def _grace(self) -> float:
        return min(_GRACE_SECONDS, self.link.settings.connect_timeout)

    def _lose_reply(self, reply: Message, cause: str) -> None:
        seconds, seconds_in_doubt = self._grace, self.link.settings.connect_timeout
        if not reply:  # Only what looks like the start of one.
            seconds = seconds_in_doubt
        elif not self._requests.with_id(reply.get("id")):
            code = member(reply, "error", "code")
            is_empty = bool(reply.get("error")) or reply.get("result", True) in (None, {})
            if self._notified and is_empty and code != jsonrpc.PARSE_ERROR:
                # Many servers answer a notification. Only `initialized` finds them surely idle.
                if self._notified.popleft()[1] != _INITIALIZED:
                    return
                seconds = seconds_in_doubt
            elif is_empty and code in (None, jsonrpc.METHOD_NOT_FOUND):  # Perhaps such an answer, but late.
                seconds = seconds_in_doubt
        self._requests.note_lost_reply(reply.get("id"), cause, seconds, seconds_in_doubt)

    def _refuse_damaged_question(self, question: Message) -> None:
        if id_key(question["id"]) not in self._questions:
            text = "mcp-trim: the request is not one line of valid JSON"
            self._write(jsonrpc.error_reply(question, text, jsonrpc.PARSE_ERROR))

    def _drop_stray_line(self) -> None:
        """No request fails for it: many servers print a banner or a debug line, and answer much later."""
        self._stray_lines += 1
        if self.has_answered:
            if not self._stray_reported:
                self._stray_reported = True
                self._on_problem(f"It {_STRAY}, which was dropped. Make it log to stderr.")
        elif self._stray_lines == 1:
            self._loop.call_later(self.link.settings.connect_timeout, self._report_if_not_started)
        elif self._stray_lines > limits.STRAY_LINES:
            self.end(self.link.failed(f"{_STRAY}, without end. {_STRAY_FIX}"), patience=0)

    def _report_if_not_started(self) -> None:
        if not self.has_answered and not self.closed:
            self._on_problem(self._failure(f"has not answered yet. {_STRAY_FIX}").message)

    def _failure(self, cause: str, status: int = 502) -> UpstreamError:
        return self.link.failed(f"{_STRAY}, and {cause}" if self._stray_lines else cause, status)

    def _tick(self) -> None:
        """Every deadline is checked here, so that a call sets no timer of its own."""
        now, settings, process = time.perf_counter(), self.link.settings, self.process
        if process.silence > (self._grace if process.unfinished.endswith(b"}") else settings.connect_timeout):
            process.finish_line()
        process.check_input()
        for outbox in self._open:
            if outbox.unanswered and now - outbox.opened > settings.keepalive_seconds:
                outbox.start_streaming()
        for request, cause in self._requests.with_lost_replies():
            self._fail(
                request, self.link.failed(f"{cause}. The request may have run. Tell the server's author")
            )
        if settings.read_timeout:
            self._check_read_timeout(now, settings.read_timeout)
        is_idle = self.idle_since and now - self.idle_since > settings.idle_seconds
        if is_idle or (self.link.retired and not self._requests.due_a_reply() and not self.request_states):
            self.end()
        if not self.closed:
            self._loop.call_later(_TICK_SECONDS, self._tick)

    def _check_read_timeout(self, now: float, seconds: float) -> None:
        last_open_question = max(self._questions.values(), default=0)
        for request in self._requests.due_a_reply():
            if request.outbox.opened <= last_open_question:  # It may be waiting for a person.
                request.outbox.last_heard = now
            elif now - request.outbox.last_heard > seconds:
                self._fail(request, self._failure(SILENT, 504))
                self._cancel(request)

    def _fail(self, request: ChildRequest, error: UpstreamError) -> None:
        request.outbox.failure = error
        reply = jsonrpc.error_reply({"id": request.client_id}, f"mcp-trim: {error.message}")
        self._requests.abandon(request, jsonrpc.dumps(reply))

    def _exited(self, ended: asyncio.Future[str]) -> None:
        if self.closed:
            return
        when = " before it answered" if self._requests.waiting() else ""
        fix = "Its stderr may say why" + ("" if self._shows_stderr else ": set log_stderr to see that")
        fix = fix if self.has_answered else f"{fix}. {_STRAY_FIX}"
        if self.has_answered and when and self._has_copy(self):  # Some take their lock only at a call.
            fix = f"{fix}. {ONE_AT_A_TIME.removesuffix('.')}"
        error = self._failure(f"{ended.result()}{when}. {fix}")
        self._on_problem(error.message)
        self.on_exit(error.message)
        self.end(error)

    def end(self, error: UpstreamError | None = None, patience: float = GOODBYE_SECONDS) -> None:
        if self.closed:
            return
        self.closed = error or UpstreamError(ENDED, 404, is_ours=True)
        for request in self._requests.waiting():
            self._fail(request, self.closed)
        for outbox in self._get_streams:
            outbox.settle()
        self._backlog.clear()
        self.process.stop(patience)
