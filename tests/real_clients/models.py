"""A scripted model behind the three APIs that the real clients speak. It records each request."""

import json
from typing import NamedTuple

from aiohttp import web


class Call(NamedTuple):
    tool: str  # As the client shows it to the model. `Client.tool_name` spells it.
    arguments: dict


def _events(messages, named=False):
    heads = [f"event: {each['type']}\n" if named else "" for each in messages]
    return "".join(f"{head}data: {json.dumps(each)}\n\n" for head, each in zip(heads, messages, strict=True))


def _stream(text):
    return web.Response(text=text, content_type="text/event-stream")


def _text(content):
    """The text in a tool's result, however the client has wrapped it."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        inner = [content[key] for key in ("text", "content", "output", "error") if key in content]
        return _text(inner) if inner else json.dumps(content)
    try:
        parsed = json.loads(content)
    except (TypeError, ValueError):
        return str(content)
    return _text(parsed) if isinstance(parsed, dict) and "content" in parsed else content


class Model:
    """`script` is a generator function. It yields each turn's calls, and is sent their results as texts."""

    def __init__(self, script=None):
        self.requests = []  # The bodies of those that carried tools.
        self.results = []  # Of all the script's calls, in order.
        self.failure = None  # What the script raised.
        self._script = script(self) if script else None
        self._waiting = 0

    @property
    def tools(self):
        """The definitions in the latest request: {name: {"name", "description", "inputSchema"}}."""
        return self.tools_in(self.requests[-1])

    def tools_in(self, body):
        return {
            name: {"name": name, "description": description, "inputSchema": schema}
            for name, description, schema in self._definitions(body)
        }

    async def answer(self, request):
        if request.method != "POST" or not request.path.endswith(self.path):
            raise web.HTTPNotFound
        body = await request.json()
        if not body.get("tools"):  # A side request, such as for the conversation's title.
            return self._reply([])
        self.requests.append(body)
        return self._reply(self._next_calls(body))

    def _next_calls(self, body):
        results = (
            [_text(result) for result in self._results(body)][-self._waiting :] if self._waiting else None
        )
        self.results += results or []
        calls = []
        try:
            calls = [Call(*call) for call in self._script.send(results)] if self._script else []
        except StopIteration:
            pass
        except Exception as error:
            self.failure = error
        self._waiting = len(calls)
        return calls

    def _call_id(self, number):
        return f"call_{len(self.requests)}_{number}"


class OpenAiModel(Model):
    path = "/chat/completions"

    def _definitions(self, body):
        functions = [tool["function"] for tool in body["tools"]]
        return [(each["name"], each.get("description"), each["parameters"]) for each in functions]

    def _results(self, body):
        return [message["content"] for message in body["messages"] if message["role"] == "tool"]

    def _reply(self, calls):
        if not calls and self.requests and "submit_and_exit" in self.tools:  # How Cline's runs end.
            calls = [Call("submit_and_exit", {"summary": "The script has ended.", "verified": True})]
        functions = [{"name": call.tool, "arguments": json.dumps(call.arguments)} for call in calls]
        made = [
            {"index": n, "id": self._call_id(n), "type": "function", "function": function}
            for n, function in enumerate(functions)
        ]
        delta = {"role": "assistant", **({"tool_calls": made} if made else {"content": "Done."})}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if made else "stop"}
        chunks = [{"id": "1", "model": "mock", "choices": [c]} for c in ({"index": 0, "delta": delta}, end)]
        return _stream(_events(chunks) + "data: [DONE]\n\n")


class GeminiModel(Model):
    path = ":streamGenerateContent"

    def _definitions(self, body):
        functions = [each for tool in body["tools"] for each in tool.get("functionDeclarations", ())]
        return [
            (each["name"], each.get("description"), each.get("parametersJsonSchema")) for each in functions
        ]

    def _results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]

    def _reply(self, calls):
        parts = [{"functionCall": {"name": call.tool, "args": call.arguments}} for call in calls]
        content = {"role": "model", "parts": parts or [{"text": "Done."}]}
        return _stream(_events([{"candidates": [{"content": content, "finishReason": "STOP"}]}]))


class AnthropicModel(Model):
    path = "/v1/messages"

    def _definitions(self, body):
        return [(each["name"], each.get("description"), each.get("input_schema")) for each in body["tools"]]

    def _results(self, body):
        contents = [message["content"] for message in body["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [block for block in blocks if block["type"] == "tool_result"]
        results.sort(key=lambda block: [int(number) for number in block["tool_use_id"].split("_")[1:]])
        return [block["content"] for block in results]

    def _reply(self, calls):
        blocks = [
            (
                {"type": "tool_use", "id": self._call_id(n), "name": call.tool, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
            )
            for n, call in enumerate(calls)
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
        usage = {"input_tokens": 1, "output_tokens": 1}
        head = {"id": f"msg_{len(self.requests)}", "role": "assistant", "model": "mock", "content": []}
        events = [{"type": "message_start", "message": {**head, "type": "message", "usage": usage}}]
        for index, (block, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        end = {"stop_reason": "tool_use" if calls else "end_turn"}
        events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
        return _stream(_events(events, named=True))
