"""Values that the request states and the arguments do not hold."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from reach_router.language.lexicon import is_light, words
from reach_router.language.words import stem
from reach_router.matching.arguments.assignment import Assignment
from reach_router.matching.arguments.guards.reading import NEAR, GuardHit, Reading
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot


def value_findings(reading: Reading, chosen: Assignment, offers: list[Offer]) -> Iterator[GuardHit]:
    values = chosen.values()
    by_span: dict[tuple[int, int], list[Offer]] = defaultdict(list)
    for offer in offers:
        if offer.doubt is None:
            by_span[offer.start, offer.end].append(offer)
    for start, end in sorted(set(_stated(reading))):
        readings = by_span[start, end]
        is_repeated = (
            any(_is_held(offer, values) for offer in readings)
            and not reading.view.around(start, end).negation
        )
        if reading.is_bound(start, end) or is_repeated:
            continue
        if finding := _Leftover(reading, chosen, readings, start, end).finding():
            yield finding
    yield from _unused_currencies(reading, values)
    if not reading.strict and reading.view.profile.slots:
        yield from _exclusions(reading)


def _stated(reading: Reading) -> Iterator[tuple[int, int]]:
    request = reading.request
    ignored = () if reading.strict else reading.view.profile.example_stats.ignored_kinds
    for span in request.values:
        if span.kind not in ignored:
            # An enum may take the "morning" of "tomorrow morning", which leaves the day to be bound.
            inner = reading.view.terms_in(span.start, span.end) if span.kind == "when" else []
            end = len(request.text.lower[: inner[-1].start].rstrip()) if inner else span.end
            yield span.start, end if end > span.start else span.end
    for span in request.spans:
        outer = request.value_at(span.start) if span.kind == "number" and not span.weak else None
        if outer and outer.kind == "code":
            yield span.start, span.end
    yield from ((hit.start, hit.end) for hit in reading.view.terms if _is_value(reading, hit.start, hit.end))


def _is_value(reading: Reading, start: int, end: int) -> bool:
    """An enum word that the tool also uses for itself, or a function word, may be just a word."""
    view = reading.view
    written = view.text.lower[start:end]
    if is_light(written) or all(term.source == "description" for term in view.terms_in(start, end)[0].value):
        return False
    ordinary = stem(written) in view.profile.own_stems or stem(written) in view.profile.example_stems
    return not ordinary or view.negation_before(start, 1) is not None


def _is_held(offer: Offer, values: dict[Slot, Any]) -> bool:
    return all(
        value == values.get(slot) or (isinstance(held := values.get(slot), list) and value in held)
        for slot, value in offer.values.items()
    )


class _Leftover:
    """One unbound value: its best reading, and the chosen offer that holds that reading's slot."""

    def __init__(
        self, reading: Reading, chosen: Assignment, readings: list[Offer], start: int, end: int
    ) -> None:
        self._reading = reading
        self._chosen = chosen
        self._start, self._end = start, end
        self._around = reading.view.around(start, end)
        self._best = best = max(readings, key=lambda offer: offer.score, default=None)
        self._holder = next(
            (held for held in chosen.offers if best and held.slot_bits & best.slot_bits), None
        )

    def finding(self) -> GuardHit | None:
        if self._was_corrected():
            return None
        view, start, end = self._reading.view, self._start, self._end
        reach = 1 if view.terms_in(start, end) else 0
        if negation := self._around.negation or view.negation_before(start, reach):
            span = min(start, negation.start), max(end, negation.end)
            return GuardHit("negated_value", *span) if self._excludes(negation.value) else None
        if alternative := self._alternative():
            return alternative
        if self._is_implied() or self._is_background():
            return None
        return self._filter() or GuardHit("unbound_value", start, end)

    def _was_corrected(self) -> bool:
        """Right after it comes a correction, or its slot's value comes after one."""
        view = self._reading.view
        cued = ((held, view.correction_before(held.start)) for held in self._chosen.offers)
        return any(
            cue and self._end <= cue.start and (cue.start <= self._end + 16 or held is self._holder)
            for held, cue in cued
        )

    def _excludes(self, roles: frozenset[str]) -> bool:
        if self._best and _is_held(self._best, self._chosen.values()):
            return True
        # "50, not 60" only repeats itself.
        if self._holder and "correction" not in roles and not self._holder.slot.parameter.many:
            return False
        in_talk = self._reading.segment_at(self._start).talk
        return not in_talk or (self._best is not None and not self._reading.strict)

    def _alternative(self) -> GuardHit | None:
        start, end, best, holder = self._start, self._end, self._best, self._holder
        cues_in = self._reading.cues_in
        cued = cues_in(start - 12, start, "alternative") or cues_in(end, end + 12, "alternative")
        if not (cued and best and holder):
            return None
        options = (holder.values[holder.slot], best.values[best.slot])
        in_order = options if holder.start < start else options[::-1]
        return GuardHit(
            "alternative", min(start, holder.start), max(end, holder.end), "", holder.slot.name, in_order
        )

    def _is_implied(self) -> bool:
        """A number that counts a bound list, or the old value in "from 12 to 18"."""
        reading, holder = self._reading, self._holder
        span = reading.request.value_at(self._start)
        if span is None or span.kind != "number":
            return False
        if any(isinstance(held, list) and len(held) == span.value for held in self._chosen.values().values()):
            return True
        return (
            holder is not None
            and "update" in reading.action.kinds
            and "from0" in self._around.poles
            and "to0" in reading.view.around(holder.start, holder.end).poles
        )

    def _is_background(self) -> bool:
        """A value in talk counts only if it could well be an argument."""
        segment = self._reading.segment_at(self._start)
        if not segment.talk or self._best is None:
            return segment.talk
        return (
            self._holder is not None
            and self._holder.slot.kind == "id"
            and not self._reading.is_bound(*segment[:2])
        )

    def _filter(self) -> GuardHit | None:
        start, end, cues_in = self._start, self._end, self._reading.cues_in
        bounds = cues_in(start - NEAR, start, "min", "max")[-1:]
        bounds += cues_in(end, end + 8, "min_after", "max_after")
        if bounds and any(pole.startswith(("min", "max")) for pole in self._around.poles):
            return GuardHit("unsupported_filter", min(start, bounds[0].start), max(end, bounds[-1].end))
        return None


def _exclusions(reading: Reading) -> Iterator[GuardHit]:
    """A read that rules something out in words that are no value: "bills that are not settled"."""
    for cue in reading.cues_in(0, len(reading.view.text.lower), "negation"):
        segment = reading.segment_at(cue.start)
        before = list(reading.request.words_in(max(segment.start, cue.start - NEAR), cue.start))
        # "I can't find them" and "aren't there any" ask for them.
        if segment.talk or not before or not words("speaker").isdisjoint(before[-3:]):
            continue
        asks = any(verb.own and verb.commands for verb in reading.verbs_in(segment.start, segment.end))
        if not asks and not reading.is_bound(segment.start, segment.end):
            continue
        end = min(segment.end, cue.end + NEAR)
        if _describes_the_tool(reading, cue.start, cue.end, end):
            continue
        if reading.weighty_words(cue.end, end) and not reading.is_bound(cue.end, cue.end + 2):
            yield GuardHit("negated_value", cue.start, end)


def _describes_the_tool(reading: Reading, start: int, negation_end: int, end: int) -> bool:
    """A tool for "orders not shipped" takes those words."""
    following = reading.request.tokens_in(negation_end, end)[:1]
    phrase = reading.view.text.lower[start : following[0].end] if following else ""
    said = reading.weighty_words(negation_end, start + len(phrase))
    return bool(said) and phrase in reading.view.profile.tool.description.lower()


def _unused_currencies(reading: Reading, values: dict[Slot, Any]) -> Iterator[GuardHit]:
    """50 pounds must not become 50 of the tool's default currency."""
    if all(slot.sort != "currency" for slot in reading.view.profile.slots):
        return
    held = {str(value).upper() for value in values.values()}
    for span in reading.request.spans:
        if (
            span.kind != "currency"
            or span.weak
            or span.value in held
            or reading.is_bound(span.start, span.end)
        ):
            continue
        if reading.is_bound(span.start - 2, span.end + 2) and not reading.segment_at(span.start).talk:
            yield GuardHit("unbound_value", span.start, span.end)
