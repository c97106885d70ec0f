"""Fitting one of the ranker's or the judge's models."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as fn

from reach_router.matching.dense import FURTHEST, Dense

_ROUNDS = 120
_MEMBERS = 3  # fits that are averaged, which smooths what the hidden layer does between the rows


def fit_choice(
    rows: Sequence[NDArray[np.float32]],
    right: Sequence[int],
    hidden: int,
    decay: float,
) -> Dense:
    """Each request has a row for each choice, and `right` is one of them or -1 for none.

    With one row each, this is a yes-or-no model. `decay` pulls the hidden layer towards a linear model.
    """
    flat = np.concatenate(rows)
    centre, scale = flat.mean(axis=0), 1 / (flat.std(axis=0) + 0.05)
    features = torch.from_numpy(((flat - centre) * scale).clip(-FURTHEST, FURTHEST))
    sizes = np.array([len(own) for own in rows])
    places = torch.from_numpy(np.arange(sizes.max() + 1) < sizes[:, None])
    absent = torch.where(places, 0.0, -1e4)
    absent[:, -1] = 0  # the choice of none
    target = torch.tensor(right) % places.shape[1]
    members = [_fit(features, places, absent, target, hidden, decay, seed) for seed in range(_MEMBERS)]
    linear, inner, bias, out, constant = zip(*members, strict=True)
    joined = np.concatenate(inner, axis=1), np.concatenate(bias), np.concatenate(out) / _MEMBERS
    return Dense(centre, scale, np.mean(linear, axis=0), *joined, np.mean(constant, axis=0))


def _fit(features, places, absent, target, hidden, decay, seed):
    torch.manual_seed(seed)
    width = features.shape[1]
    fitted = [
        torch.zeros(width),
        torch.randn(width, hidden) * 0.05,
        torch.randn(hidden) * 0.5,
        torch.randn(hidden) * 0.1,
        torch.zeros(1),
    ]
    linear, inner, bias, out, constant = (tensor.requires_grad_() for tensor in fitted)
    optimizer = torch.optim.LBFGS(fitted, max_iter=_ROUNDS, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = features @ linear + torch.tanh(features @ inner + bias) @ out + constant
        total = fn.cross_entropy(absent.masked_scatter(places, logits), target)
        total = total + decay * (inner.square().sum() + 0.1 * out.square().sum() + linear.square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    return [tensor.detach().numpy() for tensor in fitted]
