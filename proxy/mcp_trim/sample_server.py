"""A made-up MCP server with the usual kinds of filler, for `mcp-trim demo` and the compose file.

/mcp serves every tool, and /mcp/NAME one group.
"""

import itertools
from typing import Any

import click
from aiohttp import web

from mcp_trim.protocol import jsonrpc, revisions
from mcp_trim.protocol.tools import Tool

_REVISIONS = revisions.WITH_HANDSHAKE[1:]  # The first has another transport.


def _tool(name: str, description: str, properties: dict[str, Any], **keywords: object) -> Tool:
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1], **keywords}
    return {"name": name, "description": description, "inputSchema": schema}


def _gateway_tool(verb: str, game: str) -> Tool:
    """From a generator that knows each parameter's name and nothing else."""
    names = ("board", "game_state", "player", "move_history")
    properties = {name: {"type": "string", "description": f"{name} to process"} for name in names}
    properties["time_limit"] = {"type": "integer", "description": "Thinking time in milliseconds"}
    return _tool(f"{verb}_{game}_position", f"{verb.title()}s a {game} position.", properties)


def _python_tool(name: str, summary: str, extra: str, meaning: str) -> Tool:
    """From a Python function: a title for every name, and the parameters described in the docstring."""
    docstring = f"""{summary}

    Args:
        image_url: Address of the picture, http or https
        {extra}: {meaning}
        output_name: The output name

    Returns:
        Path of the new file
    """
    properties = {
        "image_url": {"title": "Image Url", "type": "string"},
        extra: {"title": extra.title(), "type": "integer"},
        "output_name": {
            "anyOf": [{"type": "string"}, {"type": "null"}],
            "default": None,
            "title": "Output Name",
        },
    }
    return _tool(name, docstring, properties, title=f"{name}Arguments")


def _api_tool(verb: str, thing: str) -> Tool:
    """From an OpenAPI document: clauses that repeat the schema, and the same text on every tool."""
    properties = {
        f"{thing}Id": {"type": "string", "description": f"The ID of the {thing} to {verb}."},
        "workspace": {"type": "string", "description": "Short name from the address bar, such as acme-labs"},
        "detail": {
            "type": "string",
            "description": "How much of the history comes back. One of: none, recent, all. (default: recent)",
            "enum": ["none", "recent", "all"],
            "default": "recent",
        },
    }
    responses = "\n\n### Responses:\n\n**200**: Successful Response\nContent-Type: application/json"
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    return _tool(f"{verb}_{thing}", f"{verb.title()} one {thing}.{responses}", properties, **dialect)


def note_tool(verb: str, summary: str) -> Tool:
    """Written by a person: no filler, and more documentation than most requests need."""
    manual = (
        " A notebook is named by its path, such as work/2026/plans, and letter case counts."
        " Notes in the bin are left out unless `binned` is true. Every change is kept for 30 days,"
        " and a notebook that is shared with you can be read but not changed."
        " At most 200 notes are handled in one call; narrow the filter for more."
    )
    texts = {
        "notebook": "Path from the top folder, with / between the names. A trailing /* takes all below it.",
        "filter": "Words that must all appear. Quote a phrase, and use tag:NAME or before:2026-03-31.",
        "order": "Field to sort by, with a leading - for descending order: title, created, edited or size.",
    }
    properties = {name: {"type": "string", "description": text} for name, text in texts.items()}
    return _tool(f"{verb}_notes", summary + manual, properties | {"binned": {"type": "boolean"}})


_NOTE_ACTIONS = {
    "search": "Finds notes by their words.",
    "read": "Returns the text of notes as Markdown.",
    "count": "Counts the notes that match.",
    "export": "Saves notes as one PDF file.",
    "archive": "Moves notes out of the way.",
    "restore": "Brings notes back from the archive.",
    "pin": "Keeps notes at the top of their notebook.",
    "merge": "Joins notes into one, the oldest first.",
}
GROUPS = {
    "games": [
        _gateway_tool(verb, game)
        for game, verb in itertools.product(("chess", "go", "shogi", "reversi"), ("score", "solve", "render"))
    ],
    "images": [
        _python_tool(
            "resize_image", "Resize an image and keep its proportions.", "width", "Pixels, at most 4000"
        ),
        _python_tool("rotate_image", "Rotate an image.", "angle", "Degrees, clockwise"),
        _python_tool("blur_image", "Blur a whole image.", "radius", "Pixels; 8 hides small print"),
        _python_tool("compress_image", "Save an image as JPEG.", "quality", "From 1 (smallest) to 95 (best)"),
    ],
    "tracker": [
        _api_tool(verb, thing)
        for thing, verb in itertools.product(("ticket", "project", "sprint"), ("get", "archive", "restore"))
    ],
    "notes": [note_tool(verb, summary) for verb, summary in _NOTE_ACTIONS.items()],
}


def reply_to(request: jsonrpc.Message, tools: list[Tool]) -> jsonrpc.Message:
    result: dict[str, Any]
    match request.get("method"), jsonrpc.member(request, "params", "name"):
        case "initialize", _:
            wanted = jsonrpc.member(request, "params", "protocolVersion")
            result = {
                "protocolVersion": wanted if wanted in _REVISIONS else _REVISIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "mcp-trim-sample", "version": "1"},
            }
        case "ping", _:
            result = {}
        case "tools/list", _:
            result = {"tools": tools}
        case "tools/call", name if any(tool["name"] == name for tool in tools):
            arguments = jsonrpc.dumps(jsonrpc.member(request, "params", "arguments")).decode()
            result = {"content": [{"type": "text", "text": f"The sample server got {name} with {arguments}"}]}
        case "tools/call", _:
            return jsonrpc.error_reply(request, "No such tool", jsonrpc.INVALID_PARAMS)
        case _:
            return jsonrpc.error_reply(request, "No such method", jsonrpc.METHOD_NOT_FOUND)
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


async def _handle(request: web.Request) -> web.Response:
    tools = GROUPS.get(request.match_info.get("group", "")) or list(itertools.chain(*GROUPS.values()))
    messages = jsonrpc.messages(await request.read())
    if len(messages) != 1:
        raise web.HTTPBadRequest(text="Send one JSON-RPC message.")
    if not {"id", "method"} <= messages[0].keys():
        return web.Response(status=202)
    return web.Response(body=jsonrpc.dumps(reply_to(messages[0], tools)), content_type="application/json")


def sample_app() -> web.Application:
    app = web.Application()
    app.add_routes([web.post("/mcp", _handle), web.post("/mcp/{group}", _handle)])
    return app


@click.command(help=__doc__)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True)
def main(host: str, port: int) -> None:
    web.run_app(sample_app(), host=host, port=port)


if __name__ == "__main__":
    main()
