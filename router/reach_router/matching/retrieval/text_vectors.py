"""The sentence vectors of all of a catalogue's texts, numbered tool after tool."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reach_router.matching.retrieval.encoding import Vectors
from reach_router.matching.retrieval.postings import Indices

# More stay where they are, in half precision: slower to read, and a third of the memory.
_MOST_COPIED = 40_000


class TextVectors:
    """Gives them by tool or by number."""

    def __init__(self, by_tool: Sequence[NDArray[Any]]) -> None:
        sizes = np.array(list(map(len, by_tool)))
        self._starts = sizes.cumsum() - sizes
        self._all = np.concatenate(by_tool, dtype=np.float32) if sizes.sum() <= _MOST_COPIED else None
        self.by_tool = by_tool if self._all is None else np.split(self._all, self._starts[1:])

    def rows(self, numbers: Indices) -> Vectors:
        if self._all is not None:
            return self._all[numbers]
        tools = self._starts.searchsorted(numbers, side="right") - 1
        places = zip(tools.tolist(), (numbers - self._starts[tools]).tolist(), strict=True)
        return np.array([self.by_tool[tool][row] for tool, row in places]).astype(np.float32)
