"""From a presented key to its holder, without a query for each request."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from reach_router.core.errors import StorageError
from reach_router.interfaces.server.replies import Refusal
from reach_router.storage import keys
from reach_router.storage.database import Database
from reach_router.storage.keys import Key

_FRESH_SECONDS = 1.0  # how long a revocation may go unseen
_PATIENCE_SECONDS = 2.0
_OUTAGE_SECONDS = 300.0  # how long a known key outlasts the database
_MOST_LOOKUPS = 1_024


class Keyring:
    """A short-lived cache of who holds each key. For the event loop's thread only."""

    def __init__(self, database: Callable[[], Database]) -> None:
        self._database = database
        self._known: dict[str, tuple[Key, float]] = {}  # by digest, with when it was read
        self._lookups: dict[str, tuple[asyncio.Future[Key | None], float]] = {}
        self._threads = ThreadPoolExecutor(2, "reach-keys")

    async def holder(self, authorization: str) -> Key:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal("unauthorized", "send a key as `Authorization: Bearer KEY`")
        digest = keys.digest_of(secret.strip())
        key = await self._find(digest) if digest else None
        if key is None:
            raise Refusal("unauthorized", "the key is not known; `reach keys create` makes one")
        if key.state != "active":
            raise Refusal("unauthorized", f"the key is {key.state}")
        return key

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _find(self, digest: str) -> Key | None:
        key, read_at = self._known.get(digest, (None, 0.0))
        if key and monotonic() - read_at < _FRESH_SECONDS:
            return key
        lookup, began = self._lookups.get(digest) or self._look_up(digest)
        if key is None or monotonic() - read_at > _OUTAGE_SECONDS:
            return await asyncio.shield(lookup)
        try:
            return await asyncio.wait_for(asyncio.shield(lookup), began + _PATIENCE_SECONDS - monotonic())
        except (StorageError, TimeoutError):
            return key

    def _look_up(self, digest: str) -> tuple[asyncio.Future[Key | None], float]:
        if len(self._lookups) >= _MOST_LOOKUPS and digest not in self._known:
            raise Refusal("overloaded", "too many keys wait to be checked", retry_after=1)
        began = monotonic()

        def remember(lookup: asyncio.Future[Key | None]) -> None:
            del self._lookups[digest]
            if lookup.cancelled() or lookup.exception():
                return
            if key := lookup.result():
                self._known[digest] = key, began
            else:
                self._known.pop(digest, None)

        loop = asyncio.get_running_loop()
        lookup = loop.run_in_executor(self._threads, lambda: keys.find(self._database(), digest))
        lookup.add_done_callback(remember)
        self._lookups[digest] = lookup, began
        return lookup, began
