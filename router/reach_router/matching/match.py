"""One request against one catalogue: retrieval, then the network and binding for the contenders."""

import math

import numpy as np

from reach_router.language.request import Request
from reach_router.matching.arguments.binder import Binder
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.judge.leftovers import Leftovers
from reach_router.matching.network import network
from reach_router.matching.network.network import ToolScore
from reach_router.matching.network.roles import Role
from reach_router.matching.passes import Passes
from reach_router.matching.retrieval.encoding import Encoding, Vectors
from reach_router.matching.retrieval.query import Query
from reach_router.matching.retrieval.retriever import Ranking, Retriever

# Binding is the dearest step, so only the likeliest few are bound: those within so many log odds of the best.
_MOST_BOUND = 3
_WORTH_BINDING = 3.0
_RETRIEVAL_WEIGHT = 0.5  # beside the network's fit, in choosing those
_BINDING_FEATURES = 9


class Match:
    """Ranks and binds on demand, and does neither twice."""

    def __init__(self, retriever: Retriever, binder: Binder, passes: Passes) -> None:
        self._retriever = retriever
        self._binder = binder
        self._passes = passes
        self._query: Query | None = None
        self._bindings: dict[str, Binding] = {}
        self._scores: dict[str, ToolScore] = {}

    @property
    def request(self) -> Request:
        return self._passes.request

    def encode(self) -> Encoding:
        return self._passes.encode(self._ranked_text().encoded)

    def rank(self, top_n: int) -> Ranking:
        return self._retriever.rank(self._ranked_text(), self.encode(), top_n, self.examine)

    def _ranked_text(self) -> Query:
        whole = self._passes.whole
        self._query = self._query or self._retriever.query(whole.text, whole.literals)
        return self._query

    def binding(self, tool_id: str) -> Binding:
        if tool_id not in self._bindings:
            self._bindings[tool_id] = self._binder.bind(tool_id, self._passes)
        return self._bindings[tool_id]

    def score(self, tool_id: str) -> ToolScore | None:
        """Nothing for a tool that the network is not asked about."""
        return None if self._binder.is_well_shown(tool_id) else self._score([tool_id])[0]

    def _score(self, tool_ids: list[str]) -> list[ToolScore]:
        if new := [tool_id for tool_id in tool_ids if tool_id not in self._scores]:
            texts = [self._binder.knowledge(tool_id).text for tool_id in new]
            scores = network.score_tools(self._passes.parse, texts, self._binder.schemas)
            self._scores.update(zip(new, scores, strict=True))
        return [self._scores[tool_id] for tool_id in tool_ids]

    def examine(self, tool_ids: list[str], logits: Vectors) -> Vectors | None:
        """The reranker's features: how well each tool suits the request, and accounts for its values."""
        if self._binder.is_well_shown(tool_ids[int(logits.argmax())]) or not self._passes.parse.words:
            return None
        scores = self._score(tool_ids)
        read = np.array(
            [(one.fit, one.cosine, *one.shares, one.extra.max(), one.other.max()) for one in scores]
        )
        promise = read[:, 0] + _RETRIEVAL_WEIGHT * logits
        bound = np.zeros((len(tool_ids), _BINDING_FEATURES))
        for place in np.argsort(-promise, kind="stable")[:_MOST_BOUND]:
            if promise[place] >= promise.max() - _WORTH_BINDING:
                bound[place] = _binding_features(self.binding(tool_ids[place]))
        chosen = bound[:, :1]
        behind = (bound[:, 1:] - bound[chosen[:, 0] > 0, 1:].mean(axis=0)) * chosen
        roles = self._passes.parse.roles
        said = [
            *roles[:, Role.ASIDE :].max(axis=0),
            min(float(roles[:, Role.CALL].sum()), 8),
            math.log(len(roles)),
        ]
        tools = [self._binder.knowledge(tool_id).profile.tool for tool_id in tool_ids]
        kinds = [(bool(tool.leaves), tool.writes and "effect" in tool.model_fields_set) for tool in tools]
        first = np.stack([logits, logits - logits.max()], axis=1)
        columns = [read, read - read.max(axis=0), bound, behind, first, kinds, [said] * len(tools)]
        return np.concatenate(columns, axis=1, dtype=np.float32)


def _binding_features(binding: Binding) -> list[float]:
    offers = binding.best.offers
    unbound = Leftovers(binding).chances(Role.VALUE)
    return [
        1.0,
        min(len(binding.values), 5),
        min(binding.lacking, 3),
        min(sum(offer.doubt is not None for offer in offers), 2),
        min(sum(min(offer.score, 8) for offer in offers), 30),
        min((min(offer.score, 8) for offer in offers), default=4),
        binding.odds_of(binding.values),
        float(unbound.max(initial=0)),
        min(float(unbound.sum()), 4),
    ]
