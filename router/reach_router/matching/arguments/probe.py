"""A small network over the default encoder's token vectors: where a value of any parameter starts and ends.

It reads a parameter from the vector of its name and description, so it needs no examples of the tool.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from reach_router.matching.retrieval.encoding import Encoder, Vectors

FILE = "probe.npz"
# The network belongs to one encoder. It knows that one, under any name or folder, by this text's vector.
CALLING_CARD = "Book a table for two in Lisbon on Friday"
_SAME_ENCODER = 0.95


class Probe:
    def __init__(self, arrays: dict[str, Vectors]) -> None:
        self.arrays = arrays

    def wanted(self, slots: Vectors) -> Vectors:
        """For each slot, the weights by which it reads a piece. They are the same for every request."""
        weights = self.arrays
        wanted: Vectors = (slots @ weights["slot"] + weights["slot_bias"])[..., None] * weights["out"]
        return wanted

    def log_odds(self, pieces: Vectors, slots: Vectors, wanted: Vectors) -> Vectors:
        """By slot and piece, from unit vectors: that a value starts there, holds it, and ends there."""
        weights = self.arrays
        seen = np.maximum(with_neighbours(pieces) @ weights["piece"] + weights["piece_bias"], 0)
        odds: Vectors = seen @ wanted + weights["out_bias"]
        return odds + with_neighbours((slots @ pieces.T)[..., None]) @ weights["cosine"]


def with_neighbours(rows: Vectors) -> Vectors:
    """Each row of the last two axes, between the one before it and the one after."""
    width = rows.shape[-1]
    joined = np.zeros((*rows.shape[:-1], 3 * width), rows.dtype)
    joined[..., 1:, :width] = rows[..., :-1, :]
    joined[..., width:-width] = rows
    joined[..., :-1, -width:] = rows[..., 1:, :]
    return joined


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
