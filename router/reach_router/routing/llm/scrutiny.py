"""An LLM's call, held against the request, with every doubt that the LLM may not clear."""

from collections.abc import Iterator
from itertools import filterfalse, pairwise
from typing import Any

from reach_router.catalog.schema import value_at
from reach_router.core.decision import Issue
from reach_router.language.lexicon import is_light
from reach_router.language.text import fold
from reach_router.language.words import stem
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.grounding import (
    ground,
    has_other_figures,
    is_default,
    lists_names,
    same_value,
    takes_a_name,
    words_behind,
)
from reach_router.matching.arguments.guards.hedges import hedge_findings, swallows_a_demand, unknown_words
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.rule_slots import says_more
from reach_router.matching.arguments.slots import CHOICES, Slot
from reach_router.matching.arguments.stated_call import FIRM, StatedCall, ToolRequest
from reach_router.matching.judge.judge import Judge
from reach_router.matching.rules import extents

# The LLM is there to judge unusual wording. A write that it judged is confirmed by a person.
_CLEARED = frozenset({"unexplained_words", "no_action"})
NO_ORDER = frozenset({"question", "reported_action", "doubtful_order"})
_LEFT_OVER = frozenset({"unbound_value", "unexplained_words", "unsupported_filter"})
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
        stated = StatedCall(tool_request, offers, {})
        inferred = self._inferred(unplaced, stated)
        unplaced |= {offer.slot: offer.values[offer.slot] for offer in spurious}
        self._behind = {
            slot: words_behind(stated.binding.reading, slot, value)
            for slot, value in unplaced.items()
            if slot not in inferred
        }
        self._unstated = {slot: value_at(arguments, slot.parameter) for slot in self._behind}
        # What has words behind it is shown as part of the call. The rest is left out, and asked about.
        self._reworded = {
            slot: value
            for slot, value in self._unstated.items()
            if self._behind[slot] or same_value(local.values.get(slot), value)
            # One figure among a structure's many is easily overlooked.
            if slot.kind != "structure" or not has_other_figures(tool_request.request, value)
        }
        self.infers = bool(inferred)
        self.call = StatedCall(tool_request, offers, grounding.assembled | inferred | self._reworded)

    def issues(self) -> list[Issue]:
        binding = self.call.binding
        findings = [*Judge(binding, None).all_findings(), *self._names_left_out()]
        found = map(binding.issue, filterfalse(self._is_behind_a_value, findings))
        issues = [issue for issue in self._local_issues if issue.code in FIRM | NO_ORDER]
        issues += filter(self._stands, found)
        passed_over = filterfalse(self._is_behind_a_value, self._passed_over())
        issues += [binding.issue(found) for found in passed_over if found.code in FIRM or not issues]
        unique = {(issue.code, issue.words, issue.parameter): issue for issue in issues}
        return [*self._about_the_unstated(), *unique.values()]

    def _about_the_unstated(self) -> Iterator[Issue]:
        language = self._tool_request.request.text.language
        for slot, value in self._unstated.items():
            issue = make_issue("ungrounded_value", language, parameter=slot.name, options=[value])
            yield (
                issue.model_copy(update={"parameter": None, "options": []})
                if slot in self._reworded
                else issue
            )

    def _is_behind_a_value(self, finding: GuardHit) -> bool:
        """Words that the LLM made a value of are in doubt already, and do not also "fit no parameter"."""
        places = (place for found in self._behind.values() for place in found)
        return finding.code in _LEFT_OVER and any(
            finding.start < end and start < finding.end for start, end in places
        )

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
        if takes_a_name(slot):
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
            is_kept = offer.slot in self.call.values or offer.slot in self._unstated
            if not is_kept and self._is_sure(offer.slot) and not self._moved(offer):
                yield GuardHit("unbound_value", offer.start, offer.end)

    def _moved(self, found: Offer) -> bool:
        """Whether the call gives these words to another parameter, and not as part of a longer text."""
        return any(
            offer.occupies & found.occupies
            and (offer.source != "text" or offer.end - offer.start <= found.end - found.start)
            for offer in self.call.binding.best.offers
        )
