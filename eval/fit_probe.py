"""Training the binder's probe, for `fit_binder.py`. It needs the `models` extra."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from reach_router.matching.arguments.probe import Probe, with_neighbours

WIDTH = 128
EPOCHS = 10
BATCH = 48
DROPOUT = 0.3
LEARNING_RATE = 4e-3
DECAY = 0.1


class Sample(NamedTuple):
    pieces: np.ndarray
    slots: np.ndarray
    targets: np.ndarray  # by slot and piece: starts, holds, ends


def fit_probe(samples: list[Sample]) -> Probe:
    torch.manual_seed(0)
    samples = sorted(
        (sample for sample in samples if len(sample.slots)), key=lambda sample: len(sample.pieces)
    )
    batches = [padded(samples[first : first + BATCH]) for first in range(0, len(samples), BATCH)]
    size = samples[0].pieces.shape[1]
    # Training sees inputs of unit variance; the factors are folded into the weights at the end.
    scales = {"piece": size**0.5, "slot": size**0.5, "cosine": 10.0}
    weights = {
        "piece": torch.randn(3 * size, WIDTH) / (3 * size) ** 0.5,
        "piece_bias": torch.zeros(WIDTH),
        "slot": torch.randn(size, WIDTH) * 0.3 / size**0.5,
        "slot_bias": torch.ones(WIDTH),
        "out": torch.randn(WIDTH, 3) * 0.3 / WIDTH**0.5,
        "out_bias": torch.full((3,), -3.0),
        "cosine": torch.zeros(3, 3),
    }
    optimizer = torch.optim.AdamW(
        [weight.requires_grad_() for weight in weights.values()], weight_decay=DECAY
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=EPOCHS * len(batches)
    )
    for _ in range(EPOCHS):
        for index in torch.randperm(len(batches)).tolist():
            pieces, slots, cosines, targets, real = batches[index]
            seen = torch.relu(noisy(pieces) * scales["piece"] @ weights["piece"] + weights["piece_bias"])
            wanted = noisy(slots) * scales["slot"] @ weights["slot"] + weights["slot_bias"]
            odds = torch.einsum("bph,bsho->bspo", noisy(seen), wanted[..., None] * weights["out"])
            odds = odds + weights["out_bias"] + cosines * scales["cosine"] @ weights["cosine"]
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(odds[real], targets[real]).backward()
            optimizer.step()
            schedule.step()
    return Probe(
        {name: weight.detach().numpy() * np.float32(scales.get(name, 1)) for name, weight in weights.items()}
    )


def noisy(values: torch.Tensor) -> torch.Tensor:
    return functional.dropout(values, DROPOUT)


def padded(samples: list[Sample]) -> tuple[torch.Tensor, ...]:
    length, count = (
        max(len(sample.pieces) for sample in samples),
        max(len(sample.slots) for sample in samples),
    )
    size = samples[0].pieces.shape[1]
    pieces = np.zeros((len(samples), length, size), np.float32)
    slots = np.zeros((len(samples), count, size), np.float32)
    targets = np.zeros((len(samples), count, length, 3), np.float32)
    real = np.zeros((len(samples), count, length), bool)
    for row, sample in enumerate(samples):
        used_slots, used_pieces = len(sample.slots), len(sample.pieces)
        pieces[row, :used_pieces], slots[row, :used_slots] = sample.pieces, sample.slots
        targets[row, :used_slots, :used_pieces] = sample.targets
        real[row, :used_slots, :used_pieces] = True
    cosines = with_neighbours((slots @ pieces.transpose(0, 2, 1))[..., None])
    return tuple(map(torch.from_numpy, (with_neighbours(pieces), slots, cosines, targets, real)))
