"""Many requests at once. The encoder runs on the other cores, while this thread does the rest."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime

from reach_router.decision import Caller, Decision
from reach_router.language.text import Text
from reach_router.retrieval.encoding import Encoding
from reach_router.routing import blas, intake
from reach_router.routing.snapshot import Snapshot

_AHEAD_A_CORE = 16  # encodings, which bounds the memory of a long batch


def route_many(
    snapshot: Snapshot, texts: Sequence[str], now: datetime | None, top_n: int, caller: Caller
) -> list[Decision]:
    for text in texts:
        intake.check_request(snapshot.settings, text, top_n)
    moment = intake.clock_at(snapshot.settings, now).now
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPoolExecutor(max(1, cores - 1), "reach-encoder") as pool, blas.one_thread:
        encodings = _encoded_ahead(snapshot, texts, pool, cores * _AHEAD_A_CORE)
        return [
            intake.route(snapshot, text, moment, top_n, None, caller, future.result() if future else None)
            for text, future in zip(texts, encodings, strict=True)
        ]


def _encoded_ahead(
    snapshot: Snapshot, texts: Sequence[str], pool: ThreadPoolExecutor, ahead: int
) -> Iterator[Future[Encoding] | None]:
    """Nothing for a request that a rule fits, which seldom needs the encoder."""
    started: deque[Future[Encoding] | None] = deque()
    for text in map(Text, texts):
        ruled = any(snapshot.rules.matches(text))
        started.append(None if ruled else pool.submit(snapshot.encoder.encode, text.plain))
        if len(started) > ahead:
            yield started.popleft()
    yield from started
