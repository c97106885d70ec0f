"""The words of a request that became no argument, with what the network takes them to do."""

import numpy as np
from numpy.typing import NDArray

from reach_router.language.spans import mask
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.network.roles import Role
from reach_router.matching.network.schemas import covered
from reach_router.matching.retrieval.encoding import Vectors

_REACH = 2  # words on either side
_SAME_PHRASE = 0.4  # a neighbour with this share of a word's probability belongs with it


class Leftovers:
    """Empty where the network did not run."""

    def __init__(self, binding: Binding) -> None:
        parse = binding.parse
        self.words = parse.words if parse else []
        self.roles = parse.roles if parse else np.zeros((0, len(Role)), dtype=np.float32)
        taken = binding.reading.bound
        for offer in binding.best.offers:
            taken |= 0 if offer.source == "object" else mask(offer.start, offer.end)
        plain = binding.view.text.plain
        polite = _harmless_cues(binding) if parse else []
        self.bound = np.array([bool(taken & mask(word.start, word.end)) for word in self.words], dtype=bool)
        spoken = np.array(
            [any(map(str.isalnum, plain[word.start : word.end])) for word in self.words], dtype=bool
        )
        # The rest of a URL is accounted for by the parts that were taken from it.
        opened = {
            id(word.literal)
            for word, bound in zip(self.words, self.bound, strict=True)
            if bound and word.literal
        }
        self.free = (
            spoken
            & ~self.bound
            & np.array([id(word.literal) not in opened for word in self.words], dtype=bool)
        )
        self.free &= ~np.array(
            [any(start <= word.start < end for start, end in polite) for word in self.words], dtype=bool
        )
        request = binding.view.request
        self._clauses = np.array([request.clause_at(word.start).start for word in self.words], dtype=np.int64)

    def chances(self, *roles: Role) -> Vectors:
        """For each word, the probability that it has one of the roles. Zero for a mark or an argument."""
        found: Vectors = self.roles[:, roles].sum(axis=1) * self.free
        return found

    def free_by_clause(self) -> list[NDArray[np.intp]]:
        """The indices of each clause's words that are no argument."""
        starts = dict.fromkeys(self._clauses[self.free].tolist())
        return [np.flatnonzero(self.free & (self._clauses == start)) for start in starts]

    def in_phrases(self, role: Role) -> Vectors:
        """For a role that takes several words: its probability among each word's neighbours in a clause."""
        at = np.arange(len(self.words))
        near = (np.abs(at[:, None] - at) <= _REACH) & (self._clauses[:, None] == self._clauses) & self.free
        weights = 1 - self.roles[:, Role.VALUE]  # a condition may hold values of its own
        found: Vectors = near @ self.roles[:, role] / (near @ weights).clip(1) * self.free
        return found

    def within(self, start: int, end: int, roles: tuple[Role, ...]) -> float:
        """The same for the likeliest word of some part of the text, arguments included."""
        return float(self.roles[covered(self.words, start, end)][:, roles].sum(axis=1).max(initial=0))

    def around(self, start: int, end: int, role: Role) -> float:
        """The mean probability of a role among the other words of a clause."""
        own = covered(self.words, start, end)
        others = np.isin(self._clauses, self._clauses[own]) & (self.free | self.bound)
        others[own] = False
        return float(self.roles[others, role].mean()) if others.any() else 0.0

    def phrase(self, chances: Vectors) -> tuple[int, int]:
        """Where the likeliest word stands, with the neighbours that belong with it."""
        first = last = int(chances.argmax())
        near = chances >= _SAME_PHRASE * chances[first]
        while first > 0 and near[max(0, first - 2) : first].any():
            first -= 1
        while near[last + 1 : last + 3].any():
            last += 1
        return self.words[first].start, self.words[last].end


def _harmless_cues(binding: Binding) -> list[tuple[int, int]]:
    """Courtesies, and the "no wait, make that" before a corrected value."""
    cues = binding.reading.cues
    places = [(cue.start, cue.end) for cue in cues if "courtesy" in cue.value]
    if any("correction" in cue.value for cue in cues):
        for offer in binding.best.offers:
            if offer.slot.kind != "text" and (last := binding.view.correction_before(offer.start)):
                near = binding.reading.cues_in(last.start - 12, last.end, "correction")
                places += [(cue.start, offer.start) for cue in near]
    return places
