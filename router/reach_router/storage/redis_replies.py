"""The replies behind references, in Redis. Each agent's list of them outlives them, to say which expired."""

import json
from hashlib import sha256
from time import time
from typing import Any

from reach_router.core.decision import Caller
from reach_router.core.errors import StorageError
from reach_router.storage.redis import PREFIX, Redis
from reach_router.storage.replies import StoredReply
from reach_router.storage.sealing import Seal
from reach_router.storage.tables import REMEMBERED

_EXPIRED_REMEMBERED = 10_000  # of each agent
_EXPIRED = StoredReply(tool="", view="", ttl_seconds=0, reply=None)


def keep(redis: Redis, reference: str, owner: Caller, kept: StoredReply, most: int, seal: Seal) -> None:
    listing, key = _keys(reference, owner)
    sealed = seal.close(kept)

    def store(client: Any) -> None:
        steps = client.pipeline()
        steps.set(key, sealed)
        _renew(steps, listing, key, kept.ttl_seconds)
        steps.zremrangebyscore(listing, 0, time() - REMEMBERED.total_seconds())
        steps.zremrangebyrank(listing, 0, -1 - most - _EXPIRED_REMEMBERED)
        # More than the one that this reply displaces, in case the limit was lowered.
        if surplus := steps.zrevrange(listing, most, most + 9).execute()[-1]:
            client.unlink(*surplus)

    redis.run(store)


def use(
    redis: Redis, reference: str, caller: Caller, seal: Seal, ttl: float | None = None
) -> StoredReply | None:
    """The caller's own reply, with its time renewed, or from now on with another `ttl`."""
    listing, key = _keys(reference, caller)

    def read(client: Any) -> StoredReply | None:
        stored, listed = client.pipeline().get(key).zscore(listing, key).execute()
        if stored is None:
            return None if listed is None else _EXPIRED
        try:
            kept = StoredReply(*seal.open(stored))
        except StorageError:  # it is from before the key
            return _EXPIRED
        steps = client.pipeline()
        if ttl:
            kept = kept._replace(ttl_seconds=ttl)
            steps.set(key, seal.close(kept), xx=True)
        _renew(steps, listing, key, kept.ttl_seconds).execute()
        return kept

    return redis.run(read)


def _renew(steps: Any, listing: str, key: str, seconds: float) -> Any:
    steps.pexpire(key, max(1, round(1000 * seconds))).zadd(listing, {key: time() + seconds})
    return steps.expire(listing, round(seconds + REMEMBERED.total_seconds()))


def _keys(reference: str, owner: Caller) -> tuple[str, str]:
    agent = [owner.tenant, owner.agent]
    return (
        f"{PREFIX}:replies:{_digest(agent)}",
        f"{PREFIX}:reply:{_digest([agent, owner.conversation, reference])}",
    )


def _digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:32]
