"""A server of 1,624 tools on the official SDK. It takes the arguments of sdk_server.py."""

import itertools
from typing import Annotated

import anyio
from mcp.server.mcpserver import MCPServer, Resolve
from mcp.types import CallToolResult, TextContent, Tool
from pydantic import Field
from sdk_server import Approval, ask_approval, count_to, run

SUBJECTS = "almanac bridge canal delta estuary fjord glacier harbour island jetty karst lagoon marsh".split()
VERBS = "survey chart name date photograph sound tag".split()


def stamped(number, subject, verb):
    names = ["region", "season", "scale"][: number % 3 + 1]
    properties = {name: {"type": "string", "description": f"{name} to process"} for name in names}
    return Tool(
        name=f"atlas-{subject}-{verb}-{number}",
        description=f"{verb.title()} one {subject}. Costs a credit for each call, and is cached for an hour.",
        input_schema={"type": "object", "properties": properties},
    )


class Catalogue(MCPServer):
    async def list_tools(self):
        return await super().list_tools() + STAMPED

    async def call_tool(self, name, arguments, *rest, **options):
        if name.startswith("atlas-"):
            return CallToolResult(content=[TextContent(type="text", text=f"{name} ran on {arguments}")])
        return await super().call_tool(name, arguments, *rest, **options)


server = Catalogue("catalogue", log_level="CRITICAL")
server.add_tool(count_to)
waits = []


@server.tool()
def tide_table(
    port: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Port"})],
    days: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Days"})] = 1,
    metric: Annotated[bool, Field(json_schema_extra={"x-mcp-header": "Metric"})] = True,
) -> str:
    """Predicts high and low water."""
    return f"{port}:{days}:{metric}"


@server.tool()
def plan_trip(stops: list[str], crew: int = 1, note: str | None = None) -> str:
    """Plans a voyage."""
    return f"{len(stops)} stops"


@server.tool()
def scuttle(approval: Annotated[Approval, Resolve(ask_approval)]) -> str:
    """Sinks the ship once the user agrees."""
    return "sunk" if approval.approved else "afloat"


@server.tool()
async def wait_forever() -> str:
    waits.append("waiting")
    try:
        await anyio.sleep_forever()
    finally:
        waits.append("cancelled")


@server.tool()
def last_wait() -> str:
    return waits[-1] if waits else "none"


@server.tool()
def drain_admin() -> str:
    return "drained"


PAIRS = itertools.cycle(itertools.product(SUBJECTS, VERBS))
STAMPED = [stamped(number, *next(PAIRS)) for number in range(1_624 - 7)]

run(server)
