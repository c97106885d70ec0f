"""Many requests at once. The encoder runs on the other cores, while this thread does the rest."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial

from reach_router.core.decision import Caller, Decision
from reach_router.core.parallel import AHEAD_A_CORE, core_count
from reach_router.language.literals import find_literals
from reach_router.language.text import Text
from reach_router.matching.retrieval.encoding import Encoding
from reach_router.routing import blas, intake
from reach_router.routing.situation import ALONE, Situation
from reach_router.routing.snapshot import Snapshot


class _Pass:
    def __init__(self, encode: Callable[[], dict[str, Encoding]], pool: ThreadPoolExecutor) -> None:
        self._encode = encode
        self.future = pool.submit(encode)

    def make_here(self) -> None:
        """Unless the pool has begun it."""
        if self.future.cancel():
            self.future = Future()
            self.future.set_result(self._encode())


def route_many(
    snapshot: Snapshot,
    texts: Sequence[str],
    now: datetime | None,
    top_n: int,
    caller: Caller,
    situation: Situation = ALONE,
) -> list[Decision]:
    for text in texts:
        intake.check_request(snapshot.settings, text, top_n)
    moment = intake.clock_at(snapshot.settings, now).now
    cores = core_count()
    with ThreadPoolExecutor(max(1, cores - 1), "reach-encoder") as pool, blas.one_thread:
        encodings = _encodings(snapshot, texts, pool, cores * AHEAD_A_CORE)
        return [
            intake.route(snapshot, text, moment, top_n, None, caller, encoding, situation)
            for text, encoding in zip(texts, encodings, strict=True)
        ]


def _encodings(
    snapshot: Snapshot, texts: Sequence[str], pool: ThreadPoolExecutor, ahead: int
) -> Iterator[dict[str, Encoding] | None]:
    """Nothing for a request that a rule fits, which seldom needs the encoder."""
    started: deque[_Pass | None] = deque()
    for text in map(Text, texts):
        ruled = any(snapshot.rules.matches(text))
        started.append(None if ruled else _Pass(partial(_encode, snapshot, text), pool))
        if len(started) > ahead:
            yield _take_first(started)
    while started:
        yield _take_first(started)


def _encode(snapshot: Snapshot, text: Text) -> dict[str, Encoding]:
    ranked = snapshot.retriever.query(text, find_literals(text)).encoded
    return {ranked: snapshot.encoder.encode(ranked)}


def _take_first(started: deque[_Pass | None]) -> dict[str, Encoding] | None:
    """Where the encoder is the slower part, this thread makes later passes instead of waiting."""
    if (first := started.popleft()) is None:
        return None
    for later in filter(None, reversed(started)):
        if first.future.done():
            break
        later.make_here()
    return first.future.result()
