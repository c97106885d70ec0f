"""From evidence to probabilities: which contender is meant, and whether any is."""

import tomllib
from importlib.resources import files
from math import exp, log

import numpy as np
from numpy.typing import NDArray

from reach_router.retrieval.index import SIGNALS, Evidence

Scores = NDArray[np.float64]

# What a perfect fit of the request's values to a schema adds to the log odds of each question.
FIT_IN_CHOICE = 2.0
FIT_IN_SCOPE = 1.0

SCOPE_SIGNALS = (*SIGNALS, "nearest", "lead", "few_tools")

_TABLES = tomllib.loads((files(__package__) / "weights.toml").read_text(encoding="utf-8"))
_CHOICE = np.array([_TABLES["choice"][signal] for signal in SIGNALS])
_SCOPE = np.array([_TABLES["scope"][signal] for signal in SCOPE_SIGNALS])


def bareness(texts: int) -> float:
    """1 for a tool with only a name and a description, and toward 0 as it gains examples."""
    return float((texts - 1) ** -0.5)


def regimes(texts: int, fluency: float) -> list[float]:
    """Weights are given for four extreme cases. A tool and a request are a blend of them."""
    bare = bareness(texts)
    return [(1 - bare) * fluency, bare * fluency, (1 - bare) * (1 - fluency), bare * (1 - fluency)]


def choice_logits(evidence: Evidence) -> Scores:
    blends = [regimes(texts, evidence.probe.fluency) for texts in evidence.sizes.tolist()]
    logits: Scores = np.vecdot(evidence.signals @ _CHOICE, blends)
    return logits


def scope_logit(evidence: Evidence, leader: int, share: float, nearest: float, tools: int) -> float:
    """The log odds that any contender is right, going by the leader, which has `share` of the choice."""
    few = tools**-0.5
    signals = [*evidence.signals[leader].tolist(), nearest, log(share / (1.001 - share)), few]
    blend = regimes(int(evidence.sizes[leader]), evidence.probe.fluency)
    return float(np.array(signals) @ _SCOPE @ [part * size for size in (1 - few, few) for part in blend])


def least_confidence(texts: int, tools: int) -> float:
    """The more that is known of a tool, and the fewer it competes with, the surer a right answer is."""
    return float(0.15 + 0.5 * (1 - bareness(texts)) ** 3 + 0.25 * bareness(texts) * tools**-0.5)


def softmax(logits: Scores) -> Scores:
    odds = np.exp(logits - logits.max())
    shares: Scores = odds / odds.sum()
    return shares


def sigmoid(logit: float) -> float:
    return 1 / (1 + exp(min(-logit, 50)))
