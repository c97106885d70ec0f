"""Reading secrets for the hosts that they are bound to, and keeping them out of all that comes back."""

import asyncio
import json
import re
from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import quote, quote_plus

from reach_router.core.execution_settings import Credential, read_credential
from reach_router.core.settings import Settings
from reach_router.execution.failure import CallFailed

REDACTED = "[redacted]"
_UNMISTAKABLE_LENGTH = 8  # a shorter secret is only replaced where it stands as a word
_MOST_SPELLINGS = 2_000
_TOKEN_LIFE_USED = 0.9  # the rest is a margin, so that no token expires on its way


@dataclass(frozen=True)
class Secret:
    """A credential's value, read for one use."""

    credential: Credential
    value: str = field(repr=False)

    @property
    def header(self) -> tuple[str, str]:
        if self.credential.type == "header":
            return self.credential.name or "", self.value
        if self.credential.type == "basic":
            return "Authorization", f"Basic {basic(self.credential.username or '', self.value)}"
        return "Authorization", f"Bearer {self.value}"


def basic(username: str, password: str) -> str:
    return b64encode(f"{username}:{password}".encode()).decode()


class Vault:
    """Gives connectors their credentials. Secrets are read at each use, so a rotated one needs no restart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tokens: dict[Credential, tuple[str, float]] = {}
        self._fetching: dict[Credential, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._spellings: dict[str, None] = {}
        self._pattern: re.Pattern[str] | None = None

    async def secret(self, name: str, url: str, settings: Settings) -> Secret:
        try:
            credential, value = read_credential(name, url, settings.credentials, self._folder)
        except ValueError as error:
            raise CallFailed("protocol", str(error), refused=True) from None
        self.hide(value)
        if credential.type == "basic":
            self.hide(basic(credential.username or "", value))
        if credential.type == "oauth2":
            value = await self._token(name, credential, value)
        return Secret(credential, value)

    def forget(self, secret: Secret) -> bool:
        """Drop a token that was rejected. True if a new one can be had."""
        if self._tokens.get(secret.credential, ("",))[0] == secret.value:
            del self._tokens[secret.credential]
        return secret.credential.type == "oauth2"

    def hide(self, value: str) -> None:
        known = value in self._spellings
        for spelling in (quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], value):
            self._spellings.pop(spelling, None)
            self._spellings[spelling] = None
        if known:
            return
        # Tokens come and go, so only the most recently used are kept.
        self._spellings = dict.fromkeys(list(self._spellings)[-_MOST_SPELLINGS:])
        self._pattern = re.compile("|".join(map(_as_pattern, sorted(self._spellings, key=len, reverse=True))))

    def scrub(self, value: Any) -> Any:
        if self._pattern is None:
            return value
        if isinstance(value, str):
            return self._pattern.sub(REDACTED, value)
        if isinstance(value, dict):
            return {self.scrub(key): self.scrub(inner) for key, inner in value.items()}
        return [self.scrub(item) for item in value] if isinstance(value, list) else value

    async def _token(self, name: str, credential: Credential, client_secret: str) -> str:
        from reach_router.execution.oauth import fetch_token  # imports the HTTP client

        async with self._fetching[credential]:
            token, renew_at = self._tokens.get(credential, ("", 0.0))
            if monotonic() >= renew_at:
                token, seconds = await fetch_token(name, credential, client_secret)
                self._tokens[credential] = token, monotonic() + _TOKEN_LIFE_USED * seconds
            self.hide(token)
            return token


def _as_pattern(spelling: str) -> str:
    escaped = re.escape(spelling)
    return escaped if len(spelling) >= _UNMISTAKABLE_LENGTH else rf"(?<![A-Za-z0-9]){escaped}(?![A-Za-z0-9])"
