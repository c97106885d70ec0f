"""One request bound to one tool: the arguments, and every doubt about them."""

import math
from collections.abc import Iterator
from typing import Any

from propcache.api import cached_property

from reach_router.catalog.schema import nest
from reach_router.core.decision import Issue, Origin
from reach_router.language.spans import mask
from reach_router.language.text import Token
from reach_router.language.words import stem
from reach_router.matching.arguments.assignment import Assignment, gist, odds_of_best, value_odds
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.guards.qualifiers import qualifier_findings
from reach_router.matching.arguments.guards.reading import Finding, Reading
from reach_router.matching.arguments.guards.values import value_findings
from reach_router.matching.arguments.guards.verbs import Action
from reach_router.matching.arguments.guards.wording import word_findings
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.semantics import Semantics
from reach_router.matching.arguments.slots import Slot

# The least probability of a value that needs no question, for a read and for a write.
_SURE = {False: 0.55, True: 0.8}
# The same for a whole call, to a tool without examples and to one with.
_SURE_CALL = {False: 0.8, True: 0.5}
_STRANGE_WORD = 0.2  # what each does to the odds of a tool without examples
_BEST_ODDS = 99.0  # a near miss can look as sure as a hit
_MOST_ISSUES = 12
_MOST_OPTIONS = 3

Habits = frozenset[tuple[str, str]]


class Binding:
    def __init__(
        self, scene: Scene, semantics: Semantics, action: Action, offers: list[Offer], beam: list[Assignment]
    ) -> None:
        self.scene = scene
        self.best = beam[0]
        self.values = self.best.values()
        self._semantics = semantics
        self._action = action
        self._offers = offers
        self._beam = beam

    @property
    def arguments(self) -> dict[str, Any]:
        return nest(
            {slot.parameter: self.values[slot] for slot in self.scene.profile.slots if slot in self.values}
        )

    @property
    def origins(self) -> dict[str, Origin]:
        origins = {}
        for slot in self.values:
            offers = [offer for offer in self.best.offers if slot in offer.values]
            start, end = self.scene.text.source(offers[0].start, offers[-1].end)
            words = self.scene.text.original[start:end]
            origins[slot.name] = Origin(words=words, start=start, end=end, source=offers[0].source)
        return origins

    @cached_property
    def reading(self) -> Reading:
        bound = 0
        for offer in (*self.best.offers, *self.best.struck):
            bound |= (
                offer.occupies if offer.source == "number" else offer.occupies | mask(offer.start, offer.end)
            )
        return Reading(self.scene, self._action, bound, len(self.values))

    def odds_of(self, values: dict[Slot, Any]) -> float:
        """The probability that the request states just these values."""
        masses = [math.exp(state.score - self.best.score) for state in self._beam]
        agreeing = (mass for mass, state in zip(masses, self._beam, strict=True) if state.values() == values)
        return sum(agreeing) / sum(masses)

    def fit(self) -> float:
        """From -1 to 1: how far the request's values and verbs speak for this tool."""
        reading, request = self.reading, self.scene.request
        sure = [offer for offer in self.best.offers if offer.doubt is None]
        evidence = sum(
            0.1 if offer.slot.kind == "text" else 0.2 if offer.slot.kind == "number" else 0.3
            for offer in sure
        )
        left = sum(not reading.is_bound(span.start, span.end) for span in request.values)
        lacking = sum(
            slot.parameter.required and not self.best.filled & slot.bit for slot in self.scene.profile.slots
        )
        ordered = [verb for verb in reading.verbs if verb.commands and verb.kinds]
        agreement = 0.0
        if any(verb.own for verb in ordered):
            agreement = 0.3 if reading.strict else 0.1
        elif ordered and (reading.strict or not any("read" in verb.kinds for verb in ordered)):
            agreement = -0.3
        return max(
            -1.0, min(1.0, min(evidence, 0.7) + agreement - 0.3 * min(left, 2) - 0.25 * min(lacking, 2))
        )

    def issues(self, habits: Habits, confidence: float = 1.0) -> list[Issue]:
        findings = [
            finding
            for finding in intent_findings(self.reading)
            if (finding.code, finding.trigger) not in habits
        ]
        if refusals := [finding for finding in findings if finding.code in REFUSALS]:
            return [self.issue(refusals[0])]
        findings += self._doubts()
        findings += value_findings(self.reading, self.best, self._offers)
        for offer in self.best.offers:
            findings += qualifier_findings(self.reading, offer)
        kept, explained = _once_a_stretch(findings)
        sure = _SURE[self.reading.strict]
        kept += (
            doubt for odds, doubt in self._certainties if odds < sure and not explained & _stretch(doubt)
        )
        for offer in (*self.best.offers, *self.best.struck):
            explained |= mask(offer.start, offer.end)
        for found in kept:
            explained |= _stretch(found)
        kept += word_findings(self.reading, explained | self.reading.bound, self._semantics)
        return [self.issue(finding) for finding in (kept or self._weakest_link(confidence))[:_MOST_ISSUES]]

    def _doubts(self) -> Iterator[Finding]:
        for offer in self.best.offers:
            if offer.doubt and offer.source == "joined":
                for slot, value in offer.values.items():
                    yield Finding(offer.doubt.code, offer.start, offer.end, "", slot.name, (value,))
            elif offer.doubt:
                yield Finding(
                    offer.doubt.code, offer.start, offer.end, "", offer.slot.name, offer.doubt.options
                )

    @cached_property
    def _certainties(self) -> list[tuple[float, Finding]]:
        """For each slot that some reading fills: the probability that it is right, and the doubt."""
        found = []
        for slot, odds in value_odds(self._beam).items():
            offer = self._likeliest_offer(slot)
            if slot in self.values:
                probability = next(p for p, value in odds if gist(value) == gist(self.values[slot]))
            else:
                probability = 1.0 if slot.parameter.required else 1 - sum(p for p, _ in odds)
            options = tuple(value for p, value in odds[:_MOST_OPTIONS] if p > 0.1 or value is odds[0][1])
            doubt = Finding("uncertain_value", offer.start, offer.end, "", slot.name, options)
            shaky = self.reading.strict and slot in self.values and self._is_shaky(offer)
            found.append((0.0 if shaky else probability, doubt))
        return found

    def _weakest_link(self, confidence: float) -> list[Finding]:
        """Tool and values may each be likely enough, and the call as a whole not."""
        profile = self.scene.profile
        if confidence == 1 or not (profile.slots or self.reading.strict):
            return []
        strange = [] if profile.tool.examples else self._strange_opening()
        odds = min(confidence / (1 - confidence), _BEST_ODDS) * _STRANGE_WORD ** min(len(strange), 2)
        of_tool, of_values = odds / (1 + odds), odds_of_best(self._beam)
        if of_tool * of_values >= _SURE_CALL[bool(profile.tool.examples)]:
            return []
        if of_values < of_tool and self._certainties:
            return [min(self._certainties, key=lambda pair: pair[0])[1]]
        start, end = (strange[0].start, strange[-1].end) if strange else (0, len(self.scene.text.lower))
        return [Finding("uncertain_tool", start, end)]

    def _strange_opening(self) -> list[Token]:
        """Words before the first value say what is asked for, and a near miss has others than the tool."""
        end = min((offer.start for offer in self.best.offers), default=len(self.scene.text.lower))
        weighty = set(self.reading.weighty_words(0, end))
        return [
            token
            for token in self.scene.request.tokens_in(0, end)
            if token.word in weighty and stem(token.word) not in self.scene.profile.vocabulary
        ]

    def _is_shaky(self, offer: Offer) -> bool:
        """Readings that a write never takes on their odds alone."""
        poles = self.scene.around(offer.start, offer.end).poles
        opposite = {"from": "to0", "to": "from0"}.get(offer.slot.pole or "")
        contrary = opposite in poles and f"{offer.slot.pole}0" not in poles and len(offer.values) == 1
        if contrary and (offer.slot.pole == "to" or self.scene.profile.partner(offer.slot)):
            return True
        if offer.source == "text":  # nothing introduces a remark that opens the request
            return offer.slot.sort == "prose" and not offer.slot.parameter.required and offer.start == 0
        guessed = offer.source == "flag" or (offer.source == "tagger" and offer.slot.kind == "enum")
        return guessed and self.reading.segment_at(offer.start).talk

    def _likeliest_offer(self, slot: Slot) -> Offer:
        return next(offer for state in self._beam for offer in state.offers if slot in offer.values)

    def issue(self, finding: Finding) -> Issue:
        text = self.scene.text
        return make_issue(
            finding.code,
            text.language,
            words=text.words(finding.start, finding.end).strip(),
            tool=self.scene.profile.tool.id,
            parameter=finding.parameter,
            options=finding.options,
        )


def _stretch(finding: Finding) -> int:
    """A lack of any verb is said of the whole text, and explains none of it."""
    return 0 if finding.code == "no_action" else mask(finding.start, finding.end)


def _once_a_stretch(findings: list[Finding]) -> tuple[list[Finding], int]:
    """The first and most telling finding on each stretch, or one for each parameter; and their mask."""
    kept: list[Finding] = []
    explained = 0
    for finding in findings:
        is_new = finding.parameter and not any(
            (other.code, other.parameter) == (finding.code, finding.parameter)
            for other in kept[-_MOST_ISSUES:]
        )
        if is_new or not explained & _stretch(finding):
            kept.append(finding)
            explained |= _stretch(finding)
    return kept, explained
