"""What a tool's examples and schema say about a word or phrase, and what that is worth before any fit.

Six examples cannot teach that a value seldom starts inside a word, or often follows the word that led to
it before. So a fit starts from the weights here, which hold for any parameter, and pays for leaving them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from reach_router.catalog.schema import Parameter
from reach_router.language.lexicon import words
from reach_router.language.words import split_name, stems
from reach_router.matching.arguments.tagger.samples import Sample
from reach_router.matching.arguments.tagger.sentence import Phrase

# Where a unit stands, seen from a span.
ROLES = ("second before", "before", "first", "inside", "last", "after", "second after")

FEATURE_PRIOR: dict[str, dict[str, float]] = {
    "function": {"first": -1.0, "last": -2.0},
    "light": {"first": -0.5, "last": -0.5},
    "mark": {"first": -1.0, "last": -1.0},
    "break": {"inside": -1.0},
    "continues": {"first": -2.5},
    "is continued": {"last": -1.5},
    "opens quote": {"first": 3.5, "inside": -2.0},
    "closes quote": {"last": 3.5, "inside": -2.0},
    "part:nr": {"inside": 1.0},  # the segmenter's tags for the names of people
    "part:ns": {"inside": 1.0},  # and of places
    "capital": {"before": -1.0, "first": 0.5, "inside": 1.5, "after": -1.0},
    "digit": {"before": -0.5, "inside": 1.0, "after": -1.0},
}
CUE_PRIOR: dict[str, dict[str, float]] = {
    "in a value": {"inside": 1.2},
    "outside values": {"inside": -0.5, "after": 0.8},
    "shape of a value": {"first": 0.6, "inside": 0.6, "last": 0.8},
    "led to a value": {"second before": 1.5, "before": 1.5},
    "followed a value": {"after": 0.4},
    "began a value": {},
    "ended a value": {"last": 1.0},
    "in the name": {"second before": 1.0, "before": 0.5},
    "in the description": {"inside": -0.3},
}
PHRASE_PRIOR = {"known": 0.0, "declared": 6.0}
SPAN_PRIOR = -2.5

_SCHEMA = frozenset({-1})  # as a source: it is no example, so it is never left out


class CueCounts:
    """Cues by feature or phrase. Each remembers the examples that it came from.

    A sample is fitted without the cues that only it gave. Otherwise every value would be a known one in
    training, and no new value would ever be found.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        parameters: Sequence[Parameter],
        declared: dict[str, dict[Phrase, Any]],
    ) -> None:
        self._sources: dict[str | Phrase, dict[tuple[str, int], set[int]]] = defaultdict(dict)
        labels = {parameter.name: label for label, parameter in enumerate(parameters)}
        for sample in samples:
            for key, cue, label in _shown_by(sample, labels):
                self._note(key, cue, label, sample.sources)
        for label, parameter in enumerate(parameters):
            for phrase in declared[parameter.name]:
                self._note(phrase, "declared", label, _SCHEMA)
            for word in stems(split_name(parameter.name)):
                self._note(f"stem:{word}", "in the name", label, _SCHEMA)
            for word in stems(parameter.description):
                if word not in words("function"):
                    self._note(f"stem:{word}", "in the description", label, _SCHEMA)

    def __iter__(self) -> Iterator[str | Phrase]:
        return iter(self._sources)

    def cues(self, key: str | Phrase, without: frozenset[int] = frozenset()) -> list[tuple[str, int]]:
        """Each cue, with the index of its parameter."""
        noted = self._sources.get(key)
        return [cue for cue, sources in noted.items() if not sources <= without] if noted else []

    def _note(self, key: str | Phrase, cue: str, label: int, sources: frozenset[int]) -> None:
        self._sources[key].setdefault((cue, label), set()).update(sources)


def _shown_by(sample: Sample, labels: dict[str, int]) -> Iterator[tuple[str | Phrase, str, int]]:
    units = sample.sentence.framed_units()
    outside = dict(enumerate(units[1:-1]))
    for mention in sample.mentions:
        label = labels[mention.parameter]
        yield sample.phrase(mention), "known", label
        yield units[mention.first], "led to a value", label
        yield units[mention.first + 1], "began a value", label
        yield units[mention.stop], "ended a value", label
        yield units[mention.stop + 1], "followed a value", label
        for index in range(mention.first, mention.stop):
            yield outside.pop(index), "in a value", label
            yield sample.sentence.shape(index), "shape of a value", label
    for unit in outside.values():
        yield from ((unit, "outside values", label) for label in labels.values())
