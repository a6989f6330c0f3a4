"""The official SDK's authorization server and a server behind it: `sdk_oauth_server.py STYLE PORT`.

The user always consents. Access tokens last until /expire is asked for, and a refresh token works once.
"""

import secrets
import sys
import time
from typing import Annotated

from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from pydantic import Field
from starlette.responses import JSONResponse

SECONDS = 3600
style, port = sys.argv[1:]
origin = f"http://127.0.0.1:{port}"


class Provider:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_urlsafe()
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **params.model_dump()
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(self.codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self._issue(self.refresh.pop(refresh_token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.refresh.pop(token.token, None)

    def _issue(self, grant):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        granted = grant.model_dump(include={"client_id", "scopes", "resource"})
        self.access[access] = AccessToken(token=access, expires_at=int(time.time()) + SECONDS, **granted)
        self.refresh[refresh] = RefreshToken(token=refresh, **granted)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=SECONDS)


provider = Provider()
server = MCPServer(
    "sdk-oauth-server",
    log_level="ERROR",
    auth_server_provider=provider,
    auth=AuthSettings(
        issuer_url=origin,
        resource_server_url=origin + ("/sse" if style == "sse" else "/mcp"),
        validate_token_resource=True,
        required_scopes=["play"],
        client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["play"]),
        revocation_options=RevocationOptions(enabled=True),
    ),
)


@server.tool()
def play_move(board: Annotated[str, Field(description="board to process")]) -> str:
    """Plays the strongest reply."""
    return board


@server.custom_route("/issued", ["GET"])
async def issued(_request):
    return JSONResponse({"access": list(provider.access), "refresh": list(provider.refresh)})


@server.custom_route("/expire", ["POST"])
async def expire(_request):
    for token in provider.access.values():
        token.expires_at = int(time.time()) - 1
    return JSONResponse({})


server.run(style, port=int(port))
