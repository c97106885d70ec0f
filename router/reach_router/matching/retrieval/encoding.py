"""What an encoder is, and what one pass of it yields."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Role = Literal["query", "passage"]


@dataclass(frozen=True)
class Encoding:
    """The vector of a text, and those of its word pieces."""

    vector: Vectors  # of unit length
    token_vectors: Vectors  # a row for each word piece of the whole text, without special tokens
    offsets: list[tuple[int, int]]  # of each piece, in the text


class Encoder(Hashable, Protocol):
    """Turns a text into vectors."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the vectors would, so that it can key caches."""

    def encode(self, text: str, role: Role = "query") -> Encoding:
        """One text a pass: the vectors of a quantized model depend on the rest of a batch."""
