"""Values that the request states and the arguments do not hold."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from reach_router.language.lexicon import is_light, words
from reach_router.language.text import is_han
from reach_router.language.words import stem
from reach_router.matching.arguments.assignment import Assignment
from reach_router.matching.arguments.guards.reading import NEAR, Finding, Reading
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import Slot

_HINTING = 0.3  # on the scale of the similarity feature
_PLAUSIBLE = -1.0  # the score of an offer
_CONCEIVABLE = -3.0


def value_findings(reading: Reading, chosen: Assignment, offers: list[Offer]) -> Iterator[Finding]:
    values = chosen.values()
    by_stretch: dict[tuple[int, int], list[Offer]] = defaultdict(list)
    for offer in offers:
        if offer.doubt is None:
            by_stretch[offer.start, offer.end].append(offer)
    joined = ((offer.start, offer.end) for offer in offers if offer.source == "joined")
    for start, end in sorted({*_stated(reading), *joined}):
        readings = by_stretch[start, end]
        if reading.is_bound(start, end) or any(
            offer.negation is None and _is_held(offer, values) for offer in readings
        ):
            continue
        if finding := _Leftover(reading, chosen, readings, start, end).finding():
            yield finding
    yield from _unused_currencies(reading, values)
    if not reading.strict and reading.scene.profile.slots:
        yield from _exclusions(reading)
    if reading.strict:
        yield from _hinted_by_meaning(reading, chosen, offers)
        yield from _hinted_by_characters(reading, chosen)


def _stated(reading: Reading) -> Iterator[tuple[int, int]]:
    request = reading.request
    ignored = () if reading.strict else reading.scene.profile.lessons.ignored_kinds
    for span in request.values:
        if span.kind not in ignored:
            # An enum may take the "morning" of "tomorrow morning", which leaves the day to be bound.
            inner = reading.scene.terms_in(span.start, span.end) if span.kind == "when" else []
            end = len(request.text.lower[: inner[-1].start].rstrip()) if inner else span.end
            yield span.start, end if end > span.start else span.end
    for span in request.spans:
        outer = request.value_at(span.start) if span.kind == "number" and not span.weak else None
        if outer and outer.kind == "code":
            yield span.start, span.end
    yield from ((hit.start, hit.end) for hit in reading.scene.terms if _is_value(reading, hit.start, hit.end))


def _is_value(reading: Reading, start: int, end: int) -> bool:
    """An enum word that the tool also uses for itself, or a function word, may be just a word."""
    scene = reading.scene
    written = scene.text.lower[start:end]
    if is_light(written) or all(term.source == "description" for term in scene.terms_in(start, end)[0].value):
        return False
    ordinary = stem(written) in scene.profile.own_stems or stem(written) in scene.profile.example_stems
    return not ordinary or scene.negation_before(start, 1) is not None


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
        self._around = reading.scene.around(start, end)
        self._best = best = max(readings, key=lambda offer: offer.score, default=None)
        self._holder = next(
            (held for held in chosen.offers if best and held.slot_bits & best.slot_bits), None
        )

    def finding(self) -> Finding | None:
        if self._best is None and self._was_corrected():
            return None
        scene, start, end = self._reading.scene, self._start, self._end
        reach = 1 if scene.terms_in(start, end) else 0
        if negation := self._around.negation or scene.negation_before(start, reach):
            stretch = min(start, negation.start), max(end, negation.end)
            return Finding("negated_value", *stretch) if self._excludes(negation.value) else None
        if alternative := self._alternative():
            return alternative
        if self._is_implied() or self._is_background():
            return None
        return self._filter() or Finding("unbound_value", start, end)

    def _was_corrected(self) -> bool:
        around = self._reading.scene.around
        return any(
            cue.end <= held.start < cue.end + NEAR and around(held.start, held.end).correction == cue
            for cue in self._reading.cues_in(self._end, self._end + 16, "correction")
            for held in self._chosen.offers
        )

    def _excludes(self, roles: frozenset[str]) -> bool:
        if self._best and _is_held(self._best, self._chosen.values()):
            return True
        # "50, not 60" only repeats itself.
        if self._holder and "correction" not in roles and not self._holder.slot.parameter.many:
            return False
        in_talk = self._reading.segment_at(self._start).talk
        return not in_talk or (self._best is not None and not self._reading.strict)

    def _alternative(self) -> Finding | None:
        start, end, best, holder = self._start, self._end, self._best, self._holder
        cues_in = self._reading.cues_in
        cued = cues_in(start - 12, start, "alternative") or cues_in(end, end + 12, "alternative")
        if not (cued and best and holder):
            return None
        options = (holder.values[holder.slot], best.values[best.slot])
        in_order = options if holder.start < start else options[::-1]
        return Finding(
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
            and "to0" in reading.scene.around(holder.start, holder.end).poles
        )

    def _is_background(self) -> bool:
        """A value in talk counts only if it could well be an argument."""
        segment = self._reading.segment_at(self._start)
        if not segment.talk or self._best is None:
            return segment.talk
        if self._holder is None:
            return self._best.score <= _CONCEIVABLE
        competes = self._holder.slot.kind != "id" or self._reading.is_bound(segment.start, segment.end)
        return not competes or self._best.score <= _PLAUSIBLE

    def _filter(self) -> Finding | None:
        start, end, cues_in = self._start, self._end, self._reading.cues_in
        bounds = cues_in(start - NEAR, start, "min", "max")[-1:]
        bounds += cues_in(end, end + 8, "min_after", "max_after")
        if bounds and any(pole.startswith(("min", "max")) for pole in self._around.poles):
            return Finding("unsupported_filter", min(start, bounds[0].start), max(end, bounds[-1].end))
        return None


def _exclusions(reading: Reading) -> Iterator[Finding]:
    """A read that rules something out in words that are no value: "bills that are not settled"."""
    for cue in reading.cues_in(0, len(reading.scene.text.lower), "negation"):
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
            yield Finding("negated_value", cue.start, end)


def _describes_the_tool(reading: Reading, start: int, negation_end: int, end: int) -> bool:
    """A tool for "orders not shipped" takes those words."""
    following = reading.request.tokens_in(negation_end, end)[:1]
    phrase = reading.scene.text.lower[start : following[0].end] if following else ""
    said = reading.weighty_words(negation_end, start + len(phrase))
    return bool(said) and phrase in reading.scene.profile.tool.description.lower()


def _unused_currencies(reading: Reading, values: dict[Slot, Any]) -> Iterator[Finding]:
    """50 pounds must not become 50 of the tool's default currency."""
    if all(slot.sort != "currency" for slot in reading.scene.profile.slots):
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
            yield Finding("unbound_value", span.start, span.end)


def _hinted_by_meaning(reading: Reading, chosen: Assignment, offers: list[Offer]) -> Iterator[Finding]:
    """Talk that comes near a value of an open enum may be meant to give it."""
    for offer in offers:
        if offer.source != "meaning" or offer.negation or offer.features["meaning.similarity"] < _HINTING:
            continue
        if not chosen.filled & offer.slot_bits and not reading.is_bound(offer.start, offer.end):
            options = (offer.values[offer.slot],)
            yield Finding("uncertain_value", offer.start, offer.end, "", offer.slot.name, options)


def _hinted_by_characters(reading: Reading, chosen: Assignment) -> Iterator[Finding]:
    """The same for Chinese, where 坏了 comes near 摔坏."""
    profile = reading.scene.profile
    if reading.scene.text.lower.isascii():
        return
    for slot in profile.slots:
        if slot.kind != "enum" or chosen.filled & slot.bit or slot.parameter.required:
            continue
        phrases = profile.terms.phrases_of(slot, english=False)
        for token in reading.request.tokens:
            if reading.is_bound(token.start, token.end) or is_light(token.word):
                continue
            if token.word in words("subject"):
                continue
            new = {char for char in token.word if is_han(char) and not is_light(char)} - profile.characters
            values = [value for phrase, value in phrases.items() if 2 * len(new & set(phrase)) >= len(phrase)]
            if values:
                yield Finding("uncertain_value", token.start, token.end, "", slot.name, tuple(values[:1]))
