"""OAuth 2's client credentials grant (RFC 6749, section 4.4)."""

from http import HTTPStatus
from urllib.parse import quote_plus

import aiohttp
from pydantic import BaseModel, Field, ValidationError

from reach_router.core.execution_settings import Credential
from reach_router.execution.connectors.streams import read_at_most
from reach_router.execution.credentials import basic
from reach_router.execution.failure import CallFailed

_LARGEST_REPLY = 100_000


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[ -~]+$")
    expires_in: float | None = None


async def fetch_token(name: str, credential: Credential, secret: str) -> tuple[str, float]:
    """The token and its lifetime in seconds. Nothing that the server says is passed on."""
    form = {"grant_type": "client_credentials"}
    form |= credential.model_dump(include={"scope", "audience"}, exclude_none=True)
    headers = {"Accept": "application/json"}
    client_id = credential.client_id or ""
    if credential.client_auth == "body":
        form |= {"client_id": client_id, "client_secret": secret}
    else:
        headers["Authorization"] = f"Basic {basic(quote_plus(client_id), quote_plus(secret))}"
    server = f"the token server of the credential {name!r}"
    try:
        async with aiohttp.request(
            "POST", credential.token_url or "", data=form, headers=headers, allow_redirects=False
        ) as response:
            body = await read_at_most(response.content, _LARGEST_REPLY)
    except (aiohttp.ClientError, OSError, ValueError):
        raise CallFailed("network", f"{server} cannot be reached") from None
    if response.status != HTTPStatus.OK:
        passing = (
            response.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            or response.status == HTTPStatus.TOO_MANY_REQUESTS
        )
        raise CallFailed("network" if passing else "protocol", f"{server} answered {response.status}")
    try:
        grant = _Grant.model_validate_json(body or b"")
    except ValidationError:
        raise CallFailed("protocol", f"{server} gave no access token") from None
    return grant.access_token, 3600 if grant.expires_in is None else grant.expires_in
