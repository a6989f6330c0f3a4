"""The server that the conformance suite expects, on the official SDK: `fixture_server.py PORT [stdio]`.

The suite fixes the names of the tools, prompts and resources, and a few of their values.
"""

import asyncio
import json
import os
import socket
import socketserver
import sys
import warnings
from typing import Annotated

import mcp_types as types
from mcp import MCPError
from mcp.server.mcpserver import Audio, Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.prompts.base import UserMessage
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import Field

warnings.simplefilter("ignore")  # Logging, sampling and roots are deprecated, but older revisions need them.
server = MCPServer("conformance-fixture", version="1", log_level="CRITICAL")
PNG = Image(data=b"\x89PNG\r\n\x1a\n", format="png")


def tool(name):
    return server.tool(name, description="Used by the conformance suite.", structured_output=False)


def prompt(name):
    return server.prompt(name, description="Used by the conformance suite.")


def resource(uri, mime_type):
    return server.resource(uri, name=uri, description="Used by the conformance suite.", mime_type=mime_type)


def embedded(uri="test://embedded-resource"):
    contents = types.TextResourceContents(uri=uri, mime_type="text/plain", text="Embedded text.")
    return types.EmbeddedResource(resource=contents)


def form(**properties):
    return {"type": "object", "properties": properties}


# Content of each kind.

tool("test_simple_text")(lambda: "Plain text.")
tool("test_image_content")(lambda: PNG)
tool("test_audio_content")(lambda: Audio(data=b"RIFF", format="wav"))
tool("test_embedded_resource")(lambda: embedded())
tool("test_multiple_content_types")(lambda: ["Plain text.", PNG, embedded()])

resource("test://static-text", "text/plain")(lambda: "Plain text.")
resource("test://static-binary", "image/png")(lambda: PNG.data)
resource("test://watched-resource", "text/plain")(lambda: "Watched text.")
resource("test://template/{key}/data", "application/json")(lambda key: json.dumps({"id": key}))

prompt("test_simple_prompt")(lambda: "Plain text.")
prompt("test_prompt_with_arguments")(lambda arg1, arg2: f"Given {arg1} and {arg2}.")
prompt("test_prompt_with_embedded_resource")(lambda resourceUri: [UserMessage(embedded(resourceUri))])  # noqa: N803
prompt("test_prompt_with_image")(lambda: [UserMessage(PNG.to_image_content()), UserMessage("What is it?")])


@tool("test_error_handling")
def fail():
    raise ToolError("This tool always fails.")


@server.completion()
async def complete(_reference, argument, _context):
    return types.Completion(values=[f"{argument.value}is"])


async def accept(_context, _params):
    return types.EmptyResult()


for method, params_type in {
    "logging/setLevel": types.SetLevelRequestParams,
    "resources/subscribe": types.SubscribeRequestParams,
    "resources/unsubscribe": types.UnsubscribeRequestParams,
}.items():
    server._lowlevel_server.add_request_handler(method, params_type, accept)


# Schemas that must come through trimming. Each holds filler, so that the proxy does rewrite it.


@tool("test_routed_by_header")
def routed(
    region: Annotated[
        str, Field(description="region to process", json_schema_extra={"x-mcp-header": "Region"})
    ],
):
    return region


tool("json_schema_2020_12_tool")(lambda: "Accepted.")
server._tool_manager.get_tool("json_schema_2020_12_tool").parameters = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    **form(
        parcel={"type": "string", "description": "parcel to process"},
        address={"$ref": "#/$defs/address"},
        locker={"type": "integer"},
        express={"type": "boolean"},
    ),
    "$defs": {"address": {"$anchor": "addressDef", **form(postcode={"type": "string"})}},
    "allOf": [{"anyOf": [{"required": ["address"]}, {"required": ["locker"]}]}],
    "if": {"required": ["express"]},
    "then": {"required": ["address"]},
    "else": {"required": ["parcel"]},
    "additionalProperties": False,
}


# Messages in the middle of a call.


@tool("test_logging_tool")
@tool("test_tool_with_logging")
async def log_steps(ctx: Context):
    for step in ("started", "working", "finished"):
        await ctx.info(step)
        await asyncio.sleep(0.05)
    return "Logged."


@tool("test_tool_with_progress")
async def report_steps(ctx: Context):
    for done in (0, 50, 100):
        await ctx.report_progress(done, 100)
        await asyncio.sleep(0.05)
    return "Reported."


@tool("test_reconnection")
async def answer_on_a_later_stream(ctx: Context):
    await ctx.close_sse_stream()
    await asyncio.sleep(0.1)
    return "Resumed."


@tool("test_trigger_tool_change")
async def announce_tools(ctx: Context):
    await ctx.notify_tools_changed()
    return "Announced."


@tool("test_trigger_prompt_change")
async def announce_prompts(ctx: Context):
    await ctx.notify_prompts_changed()
    return "Announced."


# Questions to the client until 2025-11-25: requests on the call's own stream.


def user_says(text):
    return [types.SamplingMessage(role="user", content=types.TextContent(text=text))]


async def elicit(ctx, message, schema):
    answer = await ctx.session.elicit_form(message, schema, ctx.request_context.request_id)
    return f"The user chose {answer.action}: {answer.content}"


@tool("test_sampling")
async def sample(prompt: str, ctx: Context):
    call = ctx.request_context.request_id
    answer = await ctx.session.create_message(user_says(prompt), max_tokens=100, related_request_id=call)
    return answer.content.text


@tool("test_elicitation")
async def elicit_account(message: str, ctx: Context):
    return await elicit(ctx, message, form(username={"type": "string"}, email={"type": "string"}))


@tool("test_elicitation_sep1034_defaults")
async def elicit_with_defaults(ctx: Context):
    schema = form(
        name={"type": "string", "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    )
    return await elicit(ctx, "Check these.", schema)


@tool("test_elicitation_sep1330_enums")
async def elicit_choices(ctx: Context):
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Number {n}"} for n in (1, 2, 3)]
    schema = form(
        untitledSingle=plain,
        titledSingle={"type": "string", "oneOf": titled},
        legacyEnum={"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        untitledMulti={"type": "array", "items": plain},
        titledMulti={"type": "array", "items": {"anyOf": titled}},
    )
    return await elicit(ctx, "Choose.", schema)


# Questions to the client from 2026-07-28: a result that asks, and a second call that answers.


def question(field, kind="string"):
    params = types.ElicitRequestFormParams(
        message=f"{field}?", requested_schema=form(**{field: {"type": kind}})
    )
    return types.ElicitRequest(params=params)


SAMPLE = types.CreateMessageRequest(
    params=types.CreateMessageRequestParams(messages=user_says("Hi"), max_tokens=9)
)
ROOTS = types.ListRootsRequest()


def asking(questions, state=None):
    """A handler that asks until it has every answer. The SDK seals the state and refuses a changed one."""

    def handler(ctx: Context) -> str | types.InputRequiredResult:
        if questions.keys() <= (ctx.input_responses or {}).keys() and ctx.request_state == state:
            return f"state-ok: {ctx.input_responses}"
        return types.InputRequiredResult(input_requests=questions, request_state=state)

    return handler


tool("test_streaming_elicitation")(asking({"user_name": question("name")}))
prompt("test_input_required_result_prompt")(asking({"user_context": question("context")}))
for name, handler in {
    "elicitation": asking({"user_name": question("name")}),
    "sampling": asking({"capital_question": SAMPLE}),
    "list_roots": asking({"client_roots": ROOTS}),
    "request_state": asking({"confirm": question("ok", "boolean")}, "asked"),
    "tampered_state": asking({"confirm": question("ok", "boolean")}, "asked"),
    "multiple_inputs": asking(
        {"user_name": question("name"), "greeting": SAMPLE, "client_roots": ROOTS}, "asked"
    ),
}.items():
    tool(f"test_input_required_result_{name}")(handler)


@tool("test_input_required_result_multi_round")
def ask_twice(ctx: Context) -> str | types.InputRequiredResult:
    if ctx.request_state == "step2":
        return "Asked twice."
    step, field = ("step2", "color") if ctx.request_state else ("step1", "name")
    return types.InputRequiredResult(input_requests={step: question(field)}, request_state=step)


@tool("test_input_required_result_capabilities")
def ask_what_the_client_can_answer(ctx: Context) -> str | types.InputRequiredResult:
    questions = {"sampling": SAMPLE, "elicitation": question("name")}
    able = {
        key: value for key, value in questions.items() if getattr(ctx.client_capabilities, key) is not None
    }
    return asking(able)(ctx)


@tool("test_missing_capability")
def need_sampling(ctx: Context):
    if ctx.client_capabilities.sampling is None:
        needed = {"requiredCapabilities": {"sampling": {}}}
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "This tool needs sampling.", needed)
    return "The client can sample."


class Events(EventStore):
    """Lets a client resume a stream. An event's id is its place in the list."""

    def __init__(self):
        self._events = []

    async def store_event(self, stream_id, message):
        self._events.append((stream_id, message))
        return str(len(self._events) - 1)

    async def replay_events_after(self, last_event_id, send_callback):
        last = int(last_event_id)
        resumed = self._events[last][0]
        for place, (stream_id, message) in enumerate(self._events[last + 1 :], last + 1):
            if stream_id == resumed and message:
                await send_callback(EventMessage(message, str(place)))
        return resumed


def run_on_stdio(connection, _address, _listener):
    """In a process that was forked for this connection, which comes from stdio_stub.py."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for descriptor in (0, 1):
        os.dup2(connection.fileno(), descriptor)
    sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w")
    server.run()


if __name__ == "__main__" and "stdio" in sys.argv:
    socketserver.ForkingTCPServer.max_children = 999
    socketserver.ForkingTCPServer.allow_reuse_address = True
    socketserver.ForkingTCPServer(("127.0.0.1", int(sys.argv[1])), run_on_stdio).serve_forever()
elif __name__ == "__main__":
    server.run(
        "streamable-http", host="127.0.0.1", port=int(sys.argv[1]), event_store=Events(), retry_interval=100
    )
