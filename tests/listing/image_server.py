"""A server on the official SDK: `image_server.py bare|described [PORT]`. Without a port it uses stdio."""

import sys
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("images", log_level="ERROR")

if sys.argv[1] == "bare":

    @server.tool()
    def deal_image(image_url: str, width: int) -> str:
        """Scales a picture, keeping its proportions, and returns a link to the copy."""
        return f"{image_url}?w={width}"

else:

    @server.tool()
    def deal_image(
        image_url: Annotated[str, Field(description="Public HTTPS link to a PNG or JPEG file")],
        width: Annotated[int, Field(description="Target width in pixels")],
    ) -> str:
        """Scales a picture, keeping its proportions, and returns a link to the copy."""
        return f"{image_url}?w={width}"


if sys.argv[2:]:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
