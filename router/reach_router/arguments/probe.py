"""A small network over the default encoder's token vectors: where a value of any parameter starts and ends.

It reads a parameter from the vector of its name and description, so it needs no examples of the tool.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from reach_router.retrieval.encoding import Encoder, Vectors

FILE = "probe.npz"
# The network belongs to one encoder. It knows that one, under any name or folder, by this text's vector.
CALLING_CARD = "Book a table for two in Lisbon on Friday"
_SAME_ENCODER = 0.95


class Probe:
    def __init__(self, arrays: dict[str, Vectors]) -> None:
        self.arrays = arrays

    def log_odds(self, pieces: Vectors, slots: Vectors) -> Vectors:
        """By slot and piece, from unit vectors: that a value starts there, holds it, and ends there."""
        weights = self.arrays
        seen = np.maximum(with_neighbours(pieces) @ weights["piece"] + weights["piece_bias"], 0)
        wanted = slots @ weights["slot"] + weights["slot_bias"]
        odds: Vectors = (wanted[:, None, :] * seen) @ weights["out"] + weights["out_bias"]
        return odds + with_neighbours((slots @ pieces.T)[..., None]) @ weights["cosine"]


def with_neighbours(rows: Vectors) -> Vectors:
    """Each row of the last two axes, between the one before it and the one after."""
    edge = np.zeros_like(rows[..., :1, :])
    padded = np.concatenate([edge, rows, edge], axis=-2)
    return np.concatenate([padded[..., :-2, :], rows, padded[..., 2:, :]], axis=-1)


@cache
def probe_for(encoder: Encoder) -> Probe | None:
    """Fitted by `eval/fit_binder.py`."""
    with (files(__package__) / FILE).open("rb") as file, np.load(file) as stored:
        arrays = {name: stored[name].astype(np.float32) for name in stored.files}
    card = encoder.encode(CALLING_CARD).vector
    return (
        Probe(arrays)
        if card.shape == arrays["card"].shape and card @ arrays["card"] > _SAME_ENCODER
        else None
    )
