"""Whether a request needs a lookup, which lists to read for it, and the names that it then has."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from reach_router.catalog.kinds import Kind, reference_words, verbs_of
from reach_router.catalog.tables import LookupEntry
from reach_router.core.decision import Decision
from reach_router.language.glossary import glossed
from reach_router.language.words import split_name, stems
from reach_router.routing.references.attempt import BoundWords, FirstDecision, overlap
from reach_router.routing.references.directory import Grade
from reach_router.routing.references.mention import ThingMention, calls_of, kind_listed
from reach_router.routing.references.names import NameFinder
from reach_router.routing.references.wording import NameGuess

_PLAUSIBLE = 0.05  # of the leader's score
_SURE_OF_THE_TOOL = 0.8


def needs_a_lookup(attempt: FirstDecision) -> bool:
    lookups, decision = attempt.catalog.lookups, attempt.decision
    if not any(tool.id in lookups for tool in attempt.tools):
        return False
    if any(one.is_misread for one in attempt.bound):
        return True
    if decision.stage in ("rule", "template"):  # each of its words is accounted for
        return False
    if attempt.is_ready:
        return _may_be_passed_over(attempt)
    guesses = [one for one in attempt.guesses if not attempt.begins_a_text(one)] or attempt.guesses
    if (
        decision.status == "no_match"
        and len({one.marked for one in guesses}) > 1
        and not (attempt.learned or _says_a_tool(attempt))
    ):
        return False  # "the weather in Paris" is about something else, whatever Paris is
    is_likely = any(tool.id in lookups for tool in attempt.tools_above(_PLAUSIBLE))
    return any(one.marked or is_likely for one in guesses)


def _says_a_tool(attempt: FirstDecision) -> bool:
    own = (stems(split_name(tool.id)) for tool in attempt.tools if tool.id in attempt.catalog.lookups)
    return not set(stems(glossed(attempt.text.lower))).isdisjoint(chain.from_iterable(own))


def _may_be_passed_over(attempt: FirstDecision) -> bool:
    """A ready call may have ignored a name, searched for it, or taken the number in it for an id."""
    writes = any(call.tool.writes for call in attempt.calls)
    sources = {lookup.source for own in attempt.catalog.lookups.values() for lookup in own.values()}
    is_open = attempt.decision.tool in sources or any(attempt.is_looked_up(*one) for one in attempt.open)
    ids = [one for one in attempt.bound if attempt.is_looked_up(one.call, one.leaf)]
    if not (is_open or ids):
        return False
    # "Show customer Acme" is no search for Acme, though the list takes one.
    may_be_in_text = not writes and not searches(attempt)
    return any(
        (is_open and (may_be_in_text or not attempt.in_text(guess)))
        or ((guess.marked or writes) and not attempt.in_text(guess) and _touches(guess, ids, attempt))
        for guess in attempt.guesses
    )


def _touches(guess: NameGuess, ids: list[BoundWords], attempt: FirstDecision) -> bool:
    gaps = (attempt.text.lower[min(guess.end, one.end) : max(guess.start, one.start)] for one in ids)
    return any(not gap.strip() for gap in gaps)


def searches(attempt: FirstDecision) -> bool:
    return any(token.word in reference_words("searching") for token in attempt.pipeline.match.request.tokens)


def look_up(attempt: FirstDecision) -> NameFinder:
    """The likeliest tools' lists are read first, and others only for a name that those do not explain."""
    # "Delete Phoenix" is only safe once each thing that can be deleted is known not to have that name.
    verbs = {verb for call in attempt.calls if call.tool.writes for verb in verbs_of(call.tool)}
    rivals = [tool for tool in attempt.tools if verbs & verbs_of(tool) and not _says_its_noun(attempt)]
    lookups = attempt.lookups_of([*attempt.tools_above(_PLAUSIBLE), *rivals]) or attempt.lookups_of(
        attempt.tools
    )
    finder = NameFinder(attempt.wording, attempt.catalog, lookups)
    directories = attempt.pipeline.situation.directories
    if directories is None:
        return NameFinder(attempt.wording, attempt.catalog, lookups | attempt.lookups_of(attempt.tools))
    sought = [one for one in attempt.guesses if not attempt.begins_a_text(one)] or attempt.guesses
    finder.open(directories, sought)
    whole = [one for one in finder.matched if one.referents[0].grade in (Grade.SHORT, Grade.WHOLE)]
    if all(any(overlap(one, other) for other in whole) for one in sought if one.marked or not whole):
        return finder
    others = attempt.lookups_of(attempt.tools) if attempt.decision.confidence < _SURE_OF_THE_TOOL else {}
    wider = NameFinder(attempt.wording, attempt.catalog, lookups | others | dict(_owners(finder, attempt)))
    wider.open(directories, sought if finder.matched else attempt.guesses)
    return wider


def _says_its_noun(attempt: FirstDecision) -> bool:
    return any(attempt.wording.is_noun(token.word) for token in attempt.pipeline.match.request.tokens)


def _owners(finder: NameFinder, attempt: FirstDecision) -> Iterator[tuple[Kind, LookupEntry]]:
    """The lookups of the ids that the rows hold: a deal may be known by its customer."""
    linked = finder.linked_kinds()
    for lookup in (one for own in attempt.catalog.lookups.values() for one in own.values()) if linked else ():
        if (kind := kind_listed(lookup, attempt.catalog)) in linked:
            linked.remove(kind)
            yield kind, lookup


class NamedThings:
    """The names that a list has, and the words that are plainly names though none has them."""

    def __init__(self, attempt: FirstDecision, finder: NameFinder) -> None:
        self._attempt = attempt
        self.finder = finder
        self._is_lacking = any(
            leaf.required and attempt.is_looked_up(call, leaf) for call, leaf in attempt.open
        )

    @cached_property
    def mentions(self) -> list[ThingMention]:
        attempt, matched = self._attempt, self.finder.matched
        rest = [one for one in attempt.guesses if not any(overlap(one, other) for other in matched)]
        # Any unknown word may be the name that a call lacks, if there is no likelier one.
        is_any = self._is_lacking and not matched and not any(one.marked for one in rest)

        def is_a_name(guess: NameGuess) -> bool:
            if attempt.in_text(guess):
                return guess.marked and (self._is_lacking or not attempt.calls)
            pairs = ((guess, one) if guess.start < one.start else (one, guess) for one in matched)
            return guess.marked or is_any or any(self.finder.are_listed(*pair) for pair in pairs)

        found = (*matched, *map(self.finder.unmatched, filter(is_a_name, rest)))
        return sorted((one for one in found if one.referents), key=lambda one: one.start)

    def readings(self) -> Iterator[list[ThingMention]]:
        """Sets of mentions to replace together, the likeliest first."""
        attempt = self._attempt
        creates = any("create" in verbs_of(call.tool) for call in attempt.calls)
        outside = [one for one in self.mentions if not attempt.begins_a_text(one)]
        for named in (outside, [one for one in self.mentions if one in outside or one.referents[0].is_found]):
            qualified = self.finder.qualified(named)
            # 华信的商机 may be all of them, and "a Globex deal" a new one.
            is_loose = creates or (len(qualified) == len(named) and attempt.text.language == "zh")
            for way in (named, qualified) if is_loose else (qualified, named):
                yield from (self.finder.listed(way), way)

    def left_over(self, decision: Decision, used: list[ThingMention]) -> ThingMention | None:
        """A name that no argument has, beside one that was resolved: "archive Acme and Omar"."""
        request, taken = self._attempt.pipeline.match.request, [*self._attempt.bound_in(decision), *used]
        clauses = {request.clause_at(one.start) for one in used}
        writes = any(call.tool.writes for call in calls_of(decision, self._attempt.catalog))
        free = (one for one in self.mentions if not any(overlap(one, other) for other in taken))
        near = (one for one in free if request.clause_at(one.start) in clauses)
        return next((one for one in near if writes or one.referents[0].is_found), None)

    def pressing(self) -> list[ThingMention]:
        """Those that the first decision may not pass over, should no reading fit."""
        attempt = self._attempt
        marked = [one for one in attempt.guesses if one.marked]
        return [
            one
            for one in self.mentions
            if one.referents[0].is_found or any(overlap(one, guess) for guess in marked)
            if not attempt.in_text(one) or (self._is_lacking and not attempt.begins_a_text(one))
        ]
