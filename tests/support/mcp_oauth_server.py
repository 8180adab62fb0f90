"""A server behind the SDK's own authorization server, whose user agrees at once: mcp_oauth_server.py PORT.

A refresh token works once. POST /expire ends the access tokens, and /expire?all the refresh tokens too.
The client "ours" is registered already, and returns to port 8976.
"""

import secrets
import sys
import time

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import Response

ORIGIN = f"http://127.0.0.1:{sys.argv[1]}"
OURS = OAuthClientInformationFull(
    client_id="ours",
    client_secret="the-apps-secret",
    redirect_uris=["http://localhost:8976/callback"],
    token_endpoint_auth_method="client_secret_post",
)
clients, codes, access, refresh = {"ours": OURS}, {}, {}, {}


def issue(client):
    token, renewal = secrets.token_hex(16), secrets.token_hex(16)
    access[token] = AccessToken(token=token, client_id=client.client_id, scopes=[], resource=f"{ORIGIN}/mcp")
    refresh[renewal] = RefreshToken(token=renewal, client_id=client.client_id, scopes=[])
    return OAuthToken(access_token=token, refresh_token=renewal, expires_in=3600)


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client_info):
        clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        given = params.model_dump(exclude={"state", "scopes"})
        codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del refresh[refresh_token.token]
        return issue(client)

    async def load_access_token(self, token):
        return access.get(token)

    async def revoke_token(self, token):
        access.clear()
        refresh.clear()


server = MCPServer(
    "tracker",
    log_level="ERROR",
    auth_server_provider=Provider(),
    auth=AuthSettings(
        issuer_url=ORIGIN,
        resource_server_url=f"{ORIGIN}/mcp",
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=True),
        revocation_options=RevocationOptions(enabled=True),
    ),
)


@server.tool()
def whoami() -> str:
    """Give away the caller's token."""
    return f"Your token is {get_access_token().token}."


@server.custom_route("/expire", methods=["POST"])
async def expire(request):
    access.clear()
    if "all" in request.query_params:
        refresh.clear()
    return Response()


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
