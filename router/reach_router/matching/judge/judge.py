"""The one place where a retrieved call is found ready, or not."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reach_router.core.settings import RoutingSettings
from reach_router.language.spans import mask
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.intent import REFUSALS, intent_findings
from reach_router.matching.arguments.guards.qualifiers import qualifier_findings
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.guards.values import value_findings
from reach_router.matching.dense import fitted
from reach_router.matching.judge import rules
from reach_router.matching.judge.features import features_of
from reach_router.matching.judge.leftovers import Leftovers
from reach_router.matching.judge.values import suspect_values
from reach_router.matching.judge.writes import strange_words
from reach_router.matching.network.network import ToolScore
from reach_router.matching.network.roles import Role
from reach_router.matching.retrieval.encoding import Vectors

_ABOUT_THE_VERB = ("other_action", "no_action")
_MOST_FINDINGS = 12
_MOST_OPTIONS = 3
_WORTH_OFFERING = 0.03  # the probability of another value
_WORTH_NAMING = 0.1  # and that of a word's role


class Judgement(NamedTuple):
    """The chance that the call is right, and what keeps it from being ready: nothing, if it is."""

    chance: float
    findings: list[GuardHit]
    is_refused: bool = False  # no answer can make it a call


def guard_findings(binding: Binding) -> list[GuardHit]:
    """What the cue words show, but for wording that the tool's own examples use too."""
    reading, habits = binding.reading, binding.knowledge.habits
    findings = [found for found in intent_findings(reading) if (found.code, found.trigger) not in habits]
    findings += value_findings(reading, binding.best, binding.offers)
    return findings + [found for offer in binding.best.offers for found in qualifier_findings(reading, offer)]


class Judge:
    """Weighs one binding. `confidence` is the tool's probability, and `rival` the runner-up's."""

    def __init__(
        self, binding: Binding, score: ToolScore | None, confidence: float = 1.0, rival: float = 0.0
    ) -> None:
        self._binding, self._score = binding, score
        self._confidence, self._rival = confidence, rival
        self._leftovers = Leftovers(binding)
        self._guarded = guard_findings(binding)

    def broken_rules(self) -> list[GuardHit]:
        binding, leftovers, score = self._binding, self._leftovers, self._score
        found = [finding for finding in self._guarded if rules.is_rule(finding, binding, leftovers, score)]
        learned = list(rules.learned_findings(binding, leftovers, score)) if score else []
        learned += (*rules.lacking_its_start(binding), *rules.unread_words(binding), *strange_words(binding))
        learned += suspect_values(binding)
        if refusals := [finding for finding in (*found, *learned) if finding.code in REFUSALS]:
            return refusals[:1]
        is_about_a_value = [finding.code in ("unbound_value", "unsupported_filter") for finding in found]
        first = [finding for finding, later in zip(found, is_about_a_value, strict=True) if not later]
        ordered = [
            *first,
            *rules.doubts_of_values(binding),
            *rules.cut_findings(binding),
            *found,
            *learned,
        ]
        return list(_once_each(ordered))[:_MOST_FINDINGS]

    def all_findings(self) -> list[GuardHit]:
        """For a call whose words someone else chose, and which has no chance to be weighed against them."""
        refusals = [finding for finding in self._guarded if finding.code in REFUSALS]
        found = [*rules.doubts_of_values(self._binding), *self._guarded, *rules.unread_words(self._binding)]
        return refusals[:1] or list(_once_each(found))[:_MOST_FINDINGS]

    def features(self) -> Vectors:
        return features_of(
            self._binding, self._leftovers, self._score, self._guarded, self._confidence, self._rival
        )

    def verdict(self, settings: RoutingSettings) -> Judgement:
        broken = self.broken_rules()
        # "Can deleting be undone?" is about no one thing, so there is no call to offer.
        is_general = not self._binding.values and any(finding.code == "question" for finding in broken)
        if broken and (is_general or broken[0].code in REFUSALS):
            return Judgement(0.0, broken, is_refused=True)
        chance = 1 / (1 + math.exp(-float(fitted(__package__, "judge")(self.features()[None])[0])))
        cut = (
            settings.min_write_chance if self._binding.view.profile.tool.writes else settings.min_read_chance
        )
        if not broken:
            return Judgement(chance, [] if chance >= cut else self._doubts(chance, cut))
        # An answer may mend a value. It must not, by the way, confirm a tool that is in doubt.
        mendable = all(finding.parameter for finding in broken)
        return Judgement(
            0.0, [*broken, self._about_the_call()] if mendable and self._confidence < cut else broken
        )

    def _doubts(self, chance: float, cut: float) -> list[GuardHit]:
        """The one thing most in doubt, and the whole call too if settling a value would not be enough."""
        binding = self._binding
        slot = min(binding.alternatives, key=binding.certainty, default=None)
        certainty = binding.certainty(slot) if slot else 1.0
        values = (
            [value for odds, value in binding.alternatives[slot] if odds >= _WORTH_OFFERING] if slot else []
        )
        if slot is None or len(values) < 2 or certainty > math.sqrt(chance):
            return [self._about_the_call()]
        offer = binding.likeliest_offer(slot)
        options = tuple(value for value in values if value is not None)[:_MOST_OPTIONS]
        doubt = GuardHit("uncertain_value", offer.start, offer.end, "", slot.name, options)
        return [doubt] if chance / certainty >= cut else [doubt, self._about_the_call()]

    def _about_the_call(self) -> GuardHit:
        leftovers, score = self._leftovers, self._score
        if about_the_verb := [finding for finding in self._guarded if finding.code in _ABOUT_THE_VERB]:
            return about_the_verb[0]
        if score and leftovers.words:
            suspects = {
                "uncertain_tool": score.other * leftovers.free,
                "unexplained_words": score.extra * leftovers.free
                + leftovers.chances(Role.VALUE, Role.CHOICE) / 2,
                "doubtful_order": leftovers.chances(*(role for role in Role if role > Role.ASIDE)),
            }
            code = max(suspects, key=lambda name: suspects[name].max())
            if suspects[code].max() >= _WORTH_NAMING:
                place = leftovers.phrase(suspects[code])
                if (
                    code == "uncertain_tool"
                    and self._binding.reading.strict
                    and self._binding.reading.own_verbs
                ):
                    code = "unexplained_words"  # the action is the tool's, and what it is done to may not be
                return (
                    rules.narrowing_finding(self._binding, *place)
                    if code == "unexplained_words"
                    else GuardHit(code, *place)
                )
        return GuardHit("uncertain_tool", 0, len(self._binding.view.text.lower))


def _once_each(findings: Iterable[GuardHit]) -> Iterator[GuardHit]:
    """The first and most telling finding on any words, or one for each parameter."""
    explained, asked = 0, set()
    for finding in findings:
        own = mask(finding.start, finding.end)
        if not explained & own or (finding.parameter and (finding.code, finding.parameter) not in asked):
            yield finding
            explained |= own
            asked.add((finding.code, finding.parameter))
