"""Sign in to a remote server with OAuth. The SDK keeps the tokens, and renews them safely from several processes."""

import asyncio
import logging
from pathlib import Path

import httpx2
from mcp.client import oauth

from openclaw_cli.config.mcp import McpServer
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import one_line
from openclaw_cli.host.proxies import Router


def _auth(server: McpServer, folder: Path, issuer: str | None = None) -> oauth.UserAuth:
    """The server's sign-in. `issuer` is the only one to which the config's own client is shown."""
    url, given = (server.url or "").strip(), server.oauth
    client = None
    if issuer and given.client_id:
        client = oauth.RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=given.client_secret)
    settings = oauth.ServerSettings(
        client=client,
        scopes=given.scope.split() if given.scope else None,
        redirect_uri=f"http://localhost:{given.callback_port}/callback" if given.callback_port else None,
        allow_fixed_redirect_uri=bool(given.callback_port),
    )
    app = oauth.OAuthApp(
        "openclaw",
        store=oauth.FileOAuthStore(folder, encryption_key=None),
        server_settings={url: settings},
        http_client_factory=lambda: httpx2.AsyncClient(transport=Router(httpx2.create_ssl_context())),
    )
    return app.auth(url, user_id="owner")


async def signed_in(server: McpServer, folder: Path) -> oauth.UserAuth | None:
    """What authorizes requests to this address, if the owner has signed in to it. It never asks anyone anything."""
    tokens = await _auth(server, folder).get_tokens()
    return _auth(server, folder, tokens.client.issuer if tokens.client else None) if tokens else None


def explain(error: BaseException, name: str) -> str | None:
    """Why a request could not be authorized, to follow the server's name. None for any other error."""
    if isinstance(error, oauth.AuthorizationRequiredError):
        return f"needs you to sign in again. Run: openclaw mcp login {name}"
    return f"could not be signed in to: {error}" if isinstance(error, oauth.OAuthError) else None


def login(name: str, server: McpServer, folder: Path) -> None:
    """Have the owner sign in with a browser. If that fails, an earlier sign-in stays."""

    async def in_browser() -> None:
        found = await _auth(server, folder).discover() if server.oauth.client_id else None
        issuer = found.authorization_server.issuer if found else None
        await oauth.authorize_in_browser(_auth(server, folder, issuer))

    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    try:
        asyncio.run(in_browser())
    except oauth.PreRegistrationRequiredError as error:
        raise UserError(
            f"The MCP server {name} takes only apps that are registered with {one_line(error.issuer, 200)}.",
            "Register one that returns to http://localhost:8976/callback, then: "
            f"""openclaw config set mcp.servers.{name}.oauth '{{clientId: "ID", callbackPort: 8976}}'""",
        ) from None
    except (oauth.OAuthError, ValueError) as error:
        cause = one_line(mask(str(error)), 400).rstrip(".")
        raise UserError(f"Signing in to {name} failed: {cause}.", f"Check mcp.servers.{name}, and try again.") from None


def logout(server: McpServer, folder: Path) -> bool:
    """Have the server's issuer revoke the tokens, and return whether it did."""

    async def revoke() -> bool:
        auth = await signed_in(server, folder)
        return bool(auth and await auth.delete_tokens())

    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    try:
        return asyncio.run(revoke())
    except oauth.OAuthError:
        return False
