"""From evidence to the probability that each contender is the tool that is meant."""

from functools import lru_cache

import numpy as np

from reach_router.matching.dense import fitted
from reach_router.matching.retrieval.encoding import Vectors
from reach_router.matching.retrieval.index import ToolSignals

# The confidence that a tool needs, at 100 examples, at 7 and with none, by 1 / √(texts - 1).
_BARENESS = (0.1, 0.35, 1.0)
_LEAST_CONFIDENCE = (0.50, 0.42, 0.23)  # each costs about three points of accuracy on development rows
_LONE_TOOL_SURCHARGE = (0.0, 0.0, 0.2)


def features_of(evidence: ToolSignals, tools: int) -> Vectors:
    """A row for each contender: its signals, how far each is behind the best, and its setting."""
    signals = evidence.signals
    sizes = np.array(evidence.sizes, dtype=np.float32)[:, None]
    bareness = (sizes - 1) ** -0.5
    setting = np.full(
        (len(signals), 3), (evidence.chinese, tools**-0.5, np.log(len(signals))), dtype=np.float32
    )
    behind = signals - signals.max(axis=0)
    return np.concatenate([signals, behind, behind * bareness, bareness, np.log(sizes), setting], axis=1)


def logits_of(features: Vectors, examined: Vectors | None = None) -> Vectors:
    """Log odds against no tool at all. `examined` is what the network and binding add."""
    if examined is None:
        return fitted(__package__, "ranker")(features)
    return fitted(__package__, "reranker")(np.concatenate([features, examined], axis=1))


def probabilities(logits: Vectors) -> list[float]:
    top = max(float(logits.max()), 0.0)
    odds = np.exp(logits - top)
    chances: list[float] = (odds / (odds.sum() + np.exp(-top))).tolist()
    return chances


@lru_cache(maxsize=1024)
def least_confidence(texts: int, tools: int) -> float:
    """The more that is known of a tool, and the fewer it competes with, the surer a right answer is."""
    bareness = (texts - 1) ** -0.5
    bars = (np.interp(bareness, _BARENESS, bar) for bar in (_LEAST_CONFIDENCE, _LONE_TOOL_SURCHARGE))
    return float(next(bars) + next(bars) * tools**-0.5)
