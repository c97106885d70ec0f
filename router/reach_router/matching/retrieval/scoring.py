"""From evidence to probabilities: which contender is meant, and whether any is."""

import tomllib
from functools import lru_cache
from importlib.resources import files
from math import exp, log

import numpy as np
from numpy.typing import NDArray

from reach_router.matching.retrieval.index import SIGNALS, Evidence

Scores = NDArray[np.float64]

# What a perfect fit of the request's values to a schema adds to the log odds of each question.
FIT_IN_CHOICE = 4.0
FIT_IN_SCOPE = 2.5

# Weights are given for tools with many, few and no examples, and interpolated by 1 / √(texts - 1).
_BARENESS = (0.1, 0.35, 1.0)
_LEAST_CONFIDENCE = (0.48, 0.38, 0.19)
_LONE_TOOL_SURCHARGE = (0.0, 0.0, 0.2)

# Below these, the request has next to nothing in common with the tool, which counts against it steeply.
_FAR, _UNWORDED = 0.35, 0.2

_WEIGHTS = tomllib.loads((files(__package__) / "weights.toml").read_text(encoding="utf-8"))
_CHOICE = np.array([_WEIGHTS["choice"][signal] for signal in SIGNALS])
_SCOPE_SIGNALS = (*SIGNALS, "nearest", "far", "unworded", "lead", "few_tools")
_SCOPE = np.array([[_WEIGHTS[size][signal] for signal in _SCOPE_SIGNALS] for size in ("scope", "lone_scope")])
_WORDS = SIGNALS.index("words")

# However alike the rest of the words are, "delete the invoice" is not for a tool that creates or lists them.
_CONTRADICTIONS = [SIGNALS.index("opposite_action"), SIGNALS.index("alters_a_read")]
_MOST_IF_CONTRADICTED = 0.15


def choice_logits(evidence: Evidence) -> Scores:
    weights = [_choice_weights(texts, evidence.probe.fluency) for texts in evidence.sizes]
    logits: Scores = np.vecdot(evidence.signals, weights)
    return logits


def in_scope(
    evidence: Evidence, leader: int, share: float, nearest: float, tools: int, extra: float
) -> float:
    """The probability that any contender is right, going by the leader, which has `share` of the choice."""
    signals = evidence.signals[leader].tolist()
    far, unworded = max(_FAR - nearest, 0), max(log(_UNWORDED / (0.02 + signals[_WORDS])), 0)
    signals += [nearest, far, unworded, log(share / (1.001 - share)), tools**-0.5]
    logit = float(_scope_weights(evidence.sizes[leader], evidence.probe.fluency, tools) @ signals) + extra
    ceiling = _MOST_IF_CONTRADICTED if any(signals[place] for place in _CONTRADICTIONS) else 1.0
    return min(1 / (1 + exp(min(-logit, 50))), ceiling)


@lru_cache(maxsize=1024)
def least_confidence(texts: int, tools: int) -> float:
    """The more that is known of a tool, and the fewer it competes with, the surer a right answer is."""
    richness = _richness(texts)
    return float(richness @ _LEAST_CONFIDENCE + richness @ _LONE_TOOL_SURCHARGE * tools**-0.5)


def softmax(logits: list[float]) -> list[float]:
    highest = max(logits)
    odds = [exp(logit - highest) for logit in logits]
    total = sum(odds)
    return [part / total for part in odds]


def _richness(texts: int) -> Scores:
    return np.array([np.interp((texts - 1) ** -0.5, _BARENESS, corner) for corner in np.eye(len(_BARENESS))])


def _blend(texts: int, fluency: float) -> Scores:
    return np.outer([fluency, 1 - fluency], _richness(texts)).ravel()


@lru_cache(maxsize=1024)
def _choice_weights(texts: int, fluency: float) -> Scores:
    weights: Scores = _CHOICE @ _blend(texts, fluency)
    return weights


@lru_cache(maxsize=1024)
def _scope_weights(texts: int, fluency: float, tools: int) -> Scores:
    few = tools**-0.5
    weights: Scores = np.array([1 - few, few]) @ (_SCOPE @ _blend(texts, fluency))
    return weights
