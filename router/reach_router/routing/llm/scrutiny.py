"""An LLM's call, cut down to what the request supports, with every doubt that the LLM may not clear."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from reach_router.core.decision import Issue
from reach_router.language.lexicon import is_light
from reach_router.language.text import fold
from reach_router.language.words import stem
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.grounding import ground, is_default, lists_names
from reach_router.matching.arguments.guards.hedges import hedge_findings, swallows_a_demand, unknown_words
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.rule_slots import says_more
from reach_router.matching.arguments.slots import CHOICES, Slot
from reach_router.matching.arguments.stated_call import FIRM, StatedCall, ToolRequest
from reach_router.matching.judge.judge import Judge
from reach_router.matching.rules import extents

# The LLM is there to judge unusual wording. A write that it judged is confirmed by a person.
_CLEARED = frozenset({"unexplained_words", "no_action"})
_SURE = 0.8  # the probability from which an LLM may not pass over a value that the binder found


class Scrutiny:
    """Finds what is in doubt about a proposed call."""

    def __init__(
        self, tool_request: ToolRequest, arguments: dict[str, Any], local: Binding, local_issues: list[Issue]
    ) -> None:
        """`local` is the binder's own reading for the same tool, with the rules that it breaks."""
        self._tool_request = tool_request
        self._local = local
        self._local_issues = local_issues
        grounding = ground(tool_request.span_reader, arguments, list(self._vouched()))
        spurious = [offer for offer in grounding.offers if self._is_no_value(offer)]
        offers = [offer for offer in grounding.offers if offer not in spurious]
        unplaced = {slot: value for slot, value in grounding.unplaced.items() if not is_default(slot, value)}
        inferred = self._inferred(unplaced, StatedCall(tool_request, offers, {}))
        self._dropped = [slot for slot in unplaced if slot not in inferred] + [one.slot for one in spurious]
        self.infers = bool(inferred)
        self.call = StatedCall(tool_request, offers, grounding.assembled | inferred)

    def issues(self) -> list[Issue]:
        binding = self.call.binding
        found = map(binding.issue, [*Judge(binding, None).all_findings(), *self._names_left_out()])
        issues = [issue for issue in self._local_issues if issue.code in FIRM]
        issues += filter(self._stands, found)
        own = [GuardHit("ungrounded_value", 0, 0, "", slot.name) for slot in self._dropped]
        own += (found for found in self._passed_over() if found.code in FIRM or not issues)
        issues += map(self.call.binding.issue, own)
        return list({(issue.code, issue.words, issue.parameter): issue for issue in issues}.values())

    def _vouched(self) -> Iterator[Offer]:
        """The binder's own readings. Two that agree on a choice leave no doubt about it."""
        for offer in self._local.best.offers:
            if offer.slot.kind not in CHOICES:
                yield offer
            elif offer.source != "meaning" or not lists_names(offer.slot):
                yield Offer(offer.values, offer.start, offer.end, offer.source)

    def _is_no_value(self, offer: Offer) -> bool:
        """Any words validate as a string: "12 and delete it" does, and so does "the user"."""
        request, profile, slot = self._tool_request.request, self._tool_request.profile, offer.slot
        if slot.kind not in ("text", "id") or self._tool_request.span_reader.span_at(offer.start, offer.end):
            return False
        if offer in self._local.best.offers:
            return swallows_a_demand(request, offer)
        own = profile.own_stems | set(slot.name_stems)
        empty = all(is_light(word) or stem(word) in own for word in request.words_in(offer.start, offer.end))
        if empty or says_more(slot, [offer.values[slot]], request, offer.start, offer.end):
            return True
        return self._holds_the_order(offer)

    def _holds_the_order(self, offer: Offer) -> bool:
        """Weak models copy the whole request into a value."""
        start, end = extents(self._tool_request.request.text)[0]
        if offer.start <= start and end <= offer.end and offer.slot.sort != "prose":
            return True
        verbs = self._local.reading.own_verbs
        return any(verb.commands and offer.start <= verb.start < offer.end for verb in verbs)

    def _inferred(self, unplaced: dict[Slot, Any], call: StatedCall) -> dict[Slot, Any]:
        """A choice may be put in other words, if the request has words left over for each."""
        choices = {
            slot: value
            for slot, value in unplaced.items()
            if slot.kind in CHOICES and not lists_names(slot) and slot not in call.values
        }
        count = sum(len(value) if slot.parameter.many else 1 for slot, value in choices.items())
        spare = unknown_words(call.binding.reading, 0, len(self._tool_request.request.text.lower))
        spare = [word for word in spare if not self._holds_a_name(word)]
        contradicts = any(slot in self._local.values and self._is_sure(slot) for slot in choices)
        return choices if count <= len(spare) and not contradicts else {}

    def _is_sure(self, slot: Slot) -> bool:
        return self._local.certainty(slot) >= _SURE and all(
            issue.parameter != slot.name for issue in self._local_issues
        )

    def _stands(self, issue: Issue) -> bool:
        if issue.code == "unexplained_words":
            return self._holds_a_name(issue.words)
        if issue.code == "uncertain_value":
            return self._tool_request.profile.by_name[issue.parameter or ""].kind not in CHOICES
        if issue.code == "other_action":
            return not self._tool_request.profile.tool.writes
        return issue.code not in _CLEARED

    def _names_left_out(self) -> Iterator[GuardHit]:
        reading = self.call.binding.reading
        for token in self._tool_request.request.tokens:
            if not reading.segment_at(token.start).talk and unknown_words(reading, token.start, token.end):
                yield GuardHit("unexplained_words", token.start, token.end)

    def _holds_a_name(self, words: str) -> bool:
        request = self._tool_request.request
        return any(
            request.text.plain[token.start : token.end].istitle() and not is_light(token.word)
            for previous, token in pairwise(request.tokens)
            if token.word in fold(words).split() and previous.word not in ".!?:"
        )

    def _passed_over(self) -> Iterator[GuardHit]:
        """What the call leaves out although it changes the request: a hedge, or a value that was found."""
        yield from hedge_findings(self.call.binding.reading)
        for offer in self._local.best.offers:
            if offer.slot not in self.call.values and self._is_sure(offer.slot) and not self._moved(offer):
                yield GuardHit("unbound_value", offer.start, offer.end)

    def _moved(self, found: Offer) -> bool:
        """Whether the call gives these words to another parameter, and not as part of a longer text."""
        return any(
            offer.occupies & found.occupies
            and (offer.source != "text" or offer.end - offer.start <= found.end - found.start)
            for offer in self.call.binding.best.offers
        )
