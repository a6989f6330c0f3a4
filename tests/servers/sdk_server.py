"""A server on the official SDK: `sdk_server.py stdio`, or `sse|streamable-http|json|stateless PORT`."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel, Field

server = MCPServer("sdk-server", log_level="ERROR")


class Approval(BaseModel):
    approved: bool


def ask_approval():
    return Elicit("Really?", Approval)


@server.tool()
def play_move(
    board: Annotated[str, Field(description="board to process")],
    depth: Annotated[int, Field(description="Half-moves to look ahead")] = 3,
) -> str:
    """Plays the strongest reply."""
    return f"{board}:{depth}"


@server.tool()
async def count_to(last: int, ctx: Context) -> str:
    """Counts from 1, and reports each step."""
    for step in range(1, last + 1):
        await ctx.report_progress(step, last)
    return "counted"


@server.tool()
def resign(approval: Annotated[Approval, Resolve(ask_approval)]) -> str:
    """Gives up the game once the user agrees."""
    return "resigned" if approval.approved else "playing on"


def run(server):
    match sys.argv[1:]:
        case ["stdio"]:
            server.run()
        case ["sse", port]:
            server.run("sse", port=int(port))
        case [style, port]:
            options = {"json_response": style == "json", "stateless_http": style == "stateless"}
            server.run("streamable-http", port=int(port), **options)


if __name__ == "__main__":
    run(server)
