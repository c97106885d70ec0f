"""Examples as training samples: each labelled value is looked for in its text."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reach_router.catalog.schema import value_at
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.language.numerals import find_numerals
from reach_router.language.text import Text
from reach_router.language.words import split_name
from reach_router.matching.arguments.tagger.sentence import Phrase, Sentence, phrase_of

WIDEST = 40  # units in a value


class Mention(NamedTuple):
    """A value, and its units from `first` up to `stop`."""

    first: int
    stop: int
    parameter: str
    value: Any


@dataclass(frozen=True)
class Sample:
    """One example, with the places of its labelled values."""

    sentence: Sentence
    mentions: list[Mention]  # in the order of the text
    unplaced: frozenset[str]  # parameters with a value that is worded in some unknown way
    sources: frozenset[int]  # the examples that it was made from

    def phrase(self, mention: Mention) -> Phrase:
        return self.sentence.units[mention.first : mention.stop]


def declared_wordings(tool: Tool, meanings: Sequence[Meaning]) -> dict[str, dict[Phrase, Any]]:
    """For each parameter, what its enum and its synonyms say that a phrase means."""
    declared: dict[str, dict[Phrase, Any]] = {
        name: {phrase: value for value in leaf.enum for phrase in _spellings(value)}
        for name, leaf in tool.leaves.items()
    }
    for meaning in meanings:
        declared.setdefault(meaning.parameter, {})[phrase_of(meaning.phrase)] = meaning.value
    return declared


def read_examples(tool: Tool, declared: dict[str, dict[Phrase, Any]]) -> list[Sample]:
    samples = []
    for index, example in enumerate(tool.examples):
        sentence = Sentence(Text(example.text))
        if example.arguments is None or not len(sentence):
            continue
        choices = []
        for name, leaf in tool.leaves.items():
            labelled = value_at(example.arguments, leaf)
            for value in labelled if isinstance(labelled, list) else [labelled]:
                if value is not None:
                    choices.append((name, _mentions(sentence, name, value, declared[name])))
        samples.append(Sample(sentence, *_place(choices), frozenset({index})))
    return samples


def swap_values(samples: Sequence[Sample]) -> Iterator[Sample]:
    """Each sample again with the values of others, so that values and their contexts are learned apart."""
    pool = defaultdict(list)
    for sample in samples:
        for mention in sample.mentions:
            start, end = sample.sentence.extent(mention.first, mention.stop - 1)
            pool[mention.parameter].append((sample.sentence.text.plain[start:end], mention, sample.sources))
    chance = random.Random(0)
    for sample in samples:
        old = sample.sentence
        written, copied, grown, sources, mentions = "", 0, 0, sample.sources, []
        for mention in sample.mentions:
            wording, other, origin = chance.choice(pool[mention.parameter])
            start, end = old.extent(mention.first, mention.stop - 1)
            written += old.text.plain[copied:start] + wording
            copied = end
            first = mention.first + grown
            mentions.append(other._replace(first=first, stop=first + other.stop - other.first))
            grown = mentions[-1].stop - mention.stop
            sources |= origin
        sentence = Sentence(Text(written + old.text.plain[copied:]))
        # A new value may have fused with the word beside it.
        if sentence.units != old.units and len(sentence) == len(old) + grown:
            yield Sample(sentence, mentions, sample.unplaced, sources)


def _spellings(value: Any) -> list[Phrase]:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return []
    forms = (value, split_name(value)) if isinstance(value, str) else (str(value),)
    return [phrase for phrase in map(phrase_of, forms) if phrase]


def _mentions(sentence: Sentence, parameter: str, value: Any, declared: dict[Phrase, Any]) -> list[Mention]:
    """The places where a value may stand, the likeliest first."""
    phrases = _spellings(value) + [phrase for phrase, meant in declared.items() if meant == value]
    places = {
        (first, first + len(phrase))
        for phrase in phrases
        for first, unit in enumerate(sentence.units)
        if (unit,) == phrase[:1] and sentence.units[first : first + len(phrase)] == phrase
    }
    if type(value) in (int, float) or (isinstance(value, str) and value.isdigit() and not places):
        for numeral in find_numerals(sentence.text):
            units = sentence.within(numeral.start, numeral.end)
            if units and numeral.value is not None and _is_number(float(numeral.value), value):
                places.add((units.start, units.stop))

    def unlikeliness(place: tuple[int, int]) -> tuple[int, int, int]:
        first, stop = place
        cuts = ("continues" in sentence.features[first]) + ("is continued" in sentence.features[stop - 1])
        return cuts, first - stop, first

    ranked = sorted(places, key=unlikeliness)
    return [Mention(first, stop, parameter, value) for first, stop in ranked if stop - first <= WIDEST]


def _is_number(number: float, value: Any) -> bool:
    return bool(value == (f"{number:.0f}" if isinstance(value, str) and number.is_integer() else number))


def _place(choices: list[tuple[str, list[Mention]]]) -> tuple[list[Mention], frozenset[str]]:
    """Long values choose first, since a short one may also occur inside them."""
    placed: list[Mention] = []
    unplaced = set()
    for name, mentions in sorted(choices, key=lambda choice: [one.first - one.stop for one in choice[1][:1]]):
        free = (
            mention
            for mention in mentions
            if all(mention.stop <= other.first or other.stop <= mention.first for other in placed)
        )
        if mention := next(free, None):
            placed.append(mention)
        else:
            unplaced.add(name)
    return sorted(placed, key=lambda mention: mention.first), frozenset(unplaced)
