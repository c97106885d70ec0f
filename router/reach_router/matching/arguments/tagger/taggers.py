"""The taggers of a catalogue: fitted on first use, and kept on disk."""

import threading
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.language.lexicon import words
from reach_router.language.text import Text
from reach_router.matching.arguments.tagger.decoding import probabilities
from reach_router.matching.arguments.tagger.model import Model
from reach_router.matching.arguments.tagger.sentence import Sentence
from reach_router.matching.retrieval.encoding import Encoder, Encoding
from reach_router.matching.retrieval.store import ArrayCache, digest

_METHOD = 3  # raise it when a change to this package would change a fitted model
_LEAST_PROBABILITY = 0.05


class TaggedSpan(NamedTuple):
    """That `text.plain[start:end]`, exactly, is the value of a parameter or one of its items."""

    parameter: str
    start: int
    end: int
    probability: float
    value: Any | None = None  # where the examples, the enum or a synonym say what these words stand for


class Tagging(NamedTuple):
    """The spans that a tagger proposes for one request."""

    proposals: list[TaggedSpan]  # the likeliest first; they may overlap
    support: Mapping[str, int]  # in how many examples each parameter was found, if in any


class Taggers:
    """Tags a request for any tool that has labelled examples."""

    def __init__(self, catalog: Catalog, encoder: Encoder, cache_dir: Path | None) -> None:
        self._catalog = catalog
        self._encoder = encoder
        self._path = cache_dir / "taggers.sqlite" if cache_dir else None
        self._models: dict[str, Model | None] = {}
        self._locks: dict[str, threading.Lock] = {}

    def inherit(self, tool_id: str, previous: "Taggers") -> None:
        if tool_id in previous._models:
            self._models[tool_id] = previous._models[tool_id]

    def tag(self, tool_id: str, text: Text, encoding: Encoding) -> Tagging | None:
        """`encoding` is that of `text.plain`. Nothing where no example of the tool has `arguments`."""
        if (model := self.model_of(tool_id)) is None:
            return None
        return Tagging(_propose(model, self._catalog[tool_id], text, encoding), model.support)

    def model_of(self, tool_id: str) -> Model | None:
        if tool_id not in self._models:
            with self._locks.setdefault(tool_id, threading.Lock()):
                if tool_id not in self._models:
                    self._models[tool_id] = self._load(self._catalog[tool_id])
        return self._models[tool_id]

    def _load(self, tool: Tool) -> Model | None:
        if all(example.arguments is None for example in tool.examples):
            return None
        meanings = self._catalog.meanings.get(tool.id, ())
        prefix = digest(tool.id, self._encoder.fingerprint)
        key = prefix + digest(
            _METHOD,
            tool.parameters,
            [(example.text, example.arguments) for example in tool.examples],
            list(meanings),
            sorted(words("function")),
            sorted(words("light")),
        )
        with closing(ArrayCache(self._path, {})) as store:
            if arrays := store.get(key):
                return Model.from_arrays(arrays)
            from reach_router.matching.arguments.tagger.fitting import fit  # SciPy is slow to import

            model = fit(tool, meanings, self._encoder)
            store.keep_only(prefix, [key])
            store.put(key, model.to_arrays())
        return model


def _propose(model: Model, tool: Tool, text: Text, encoding: Encoding) -> list[TaggedSpan]:
    if not model.parameters or not len(sentence := Sentence(text)):
        return []
    arrays = [tool.leaves[name].many for name in model.parameters]
    proposals = []
    for choice, share in probabilities(model.scores(sentence, encoding), len(sentence), arrays).items():
        if share >= _LEAST_PROBABILITY:
            parameter = model.parameters[choice.label]
            value = model.values.get((parameter, sentence.units[choice.first : choice.last + 1]))
            start, end = sentence.extent(choice.first, choice.last)
            proposals.append(TaggedSpan(parameter, start, end, min(share, 1.0), value))
    return sorted(proposals, key=lambda proposal: -proposal.probability)
