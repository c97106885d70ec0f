"""Values and words of the request that the arguments do not express."""

from collections.abc import Iterator

from reach_router.arguments.assignment import Assignment
from reach_router.arguments.guards.reading import Finding, Reading, Segment
from reach_router.arguments.guards.verbs import is_typo_of
from reach_router.arguments.offers.offer import Offer
from reach_router.arguments.semantics import Semantics
from reach_router.arguments.slots import HIGH_POLES, LOW_POLES
from reach_router.language.lexicon import is_light, made_of, words
from reach_router.language.text import Token, is_han
from reach_router.language.units import DURATIONS
from reach_router.language.words import stem
from reach_router.preparse.spans import mask

_NEAR = 30  # characters
_SAME_MEANING = 0.62
_MOST_WORDS_COMPARED = 4  # each costs a pass of the encoder
_HINTING = 0.3  # on the scale of the similarity feature
_PLAUSIBLE = -1.0  # the score of an offer


def value_findings(reading: Reading, chosen: Assignment, offers: list[Offer]) -> Iterator[Finding]:
    scene = reading.scene
    ignored = scene.profile.lessons.ignored_kinds if not reading.strict else ()
    stated = [(span.start, span.end) for span in scene.request.values if span.kind not in ignored]
    stated += [
        (span.start, span.end)
        for span in scene.request.spans
        if span.kind == "number" and not span.weak and _in_code(reading, span.start)
    ]
    stated += [(hit.start, hit.end) for hit in scene.terms if _is_stated(reading, hit.start, hit.end, offers)]
    values = chosen.values()
    by_start: dict[int, list[Offer]] = {}
    for offer in offers:
        by_start.setdefault(offer.start, []).append(offer)
    for start, end in sorted(set(stated)):
        rivals = [offer for offer in by_start.get(start, ()) if offer.end == end and offer.doubt is None]
        repeated = any(_repeats(offer, values) and offer.negation is None for offer in rivals)
        if (
            not reading.is_bound(start, end)
            and not repeated
            and (finding := _unbound(reading, chosen, rivals, start, end))
        ):
            yield finding
    yield from _unused_currencies(reading)
    if reading.strict:
        yield from _hinted_choices(reading, chosen, offers)
    for offer in chosen.offers:
        yield from _qualified(reading, offer)


def word_findings(reading: Reading, explained: int, semantics: Semantics) -> Iterator[Finding]:
    """A write must account for every word of its order; a read for the words that narrow it."""
    if not reading.scene.profile.slots and not reading.strict:
        return
    for cue in reading.cues:
        if (
            not reading.strict
            or cue.value.isdisjoint({"restriction", "negation", "approximation", "alternative"})
            or "courtesy" in cue.value
        ):
            explained |= mask(cue.start, cue.end)
    for verb in reading.verbs:
        if verb.own or verb.key in words("neutral_verb"):
            explained |= mask(verb.start, verb.end) | verb.particle
    compared = 0
    for segment in reading.segments:
        unknown = []
        for token in reading.request.tokens_in(segment.start, segment.end):
            word = "".join(char for at, char in enumerate(token.word, token.start) if not explained >> at & 1)
            if (
                word
                and _matters(reading, segment, token, word)
                and not _is_known(reading, token, word, semantics)
            ):
                compared += 1
                if compared > _MOST_WORDS_COMPARED or not _means_the_same(reading, token, semantics):
                    unknown.append(token)
        if reading.strict and segment.talk and _hesitates(reading, segment):
            yield Finding("unexplained_words", segment.start, segment.end)
        elif unknown:
            yield Finding("unexplained_words", unknown[0].start, unknown[-1].end)


def _hesitates(reading: Reading, segment: Segment) -> bool:
    """Talk after the order that opens with "but" or "actually" may be taking it back."""
    if reading.bound >> segment.start or not any(verb.start < segment.start for verb in reading.own_verbs):
        return False
    cues = reading.cues_in(segment.start, min(segment.end, segment.start + _NEAR), "hesitation")
    return bool(cues) and not reading.weighty_words(segment.start, cues[0].start)


def _in_code(reading: Reading, position: int) -> bool:
    outer = reading.request.value_at(position)
    return outer is not None and outer.kind == "code"


def _is_stated(reading: Reading, start: int, end: int, offers: list[Offer]) -> bool:
    """An enum word that the tool also uses for itself, or a function word, may be just a word."""
    written = reading.scene.text.lower[start:end]
    declared = any(term.source != "description" for term in reading.scene.terms_in(start, end)[0].value)
    ordinary = stem(written) in reading.scene.profile.own_stems | reading.scene.profile.example_stems
    return (
        declared and not is_light(written) and not (ordinary and not reading.scene.negation_before(start, 1))
    )


def _repeats(offer: Offer, values: dict[object, object]) -> bool:
    return all(
        value == values.get(slot) or (isinstance(held := values.get(slot), list) and value in held)
        for slot, value in offer.values.items()
    )


def _unbound(
    reading: Reading, chosen: Assignment, rivals: list[Offer], start: int, end: int
) -> Finding | None:
    scene = reading.scene
    around = scene.around(start, end)
    best = max(rivals, key=lambda offer: offer.score, default=None)
    holder = next((held for held in chosen.offers if best and held.slot_bits & best.slot_bits), None)
    if (
        any(
            cue.end <= held.start < cue.end + _NEAR and scene.around(held.start, held.end).correction == cue
            for cue in reading.cues_in(end, end + 16, "correction")
            for held in chosen.offers
            if holder is None or held is holder
        )
        and best is None
    ):
        return None  # a slip that fitted no slot, and was corrected
    if negation := around.negation or scene.negation_before(start, 1 if scene.terms_in(start, end) else 0):
        # "50, not 60" only repeats itself.
        if holder and "correction" not in negation.value and not holder.slot.parameter.many:
            return None
        if not reading.segment_at(start).talk or (best and not reading.strict):
            return Finding("negated_value", min(start, negation.start), max(end, negation.end))
        return None
    if reading.cues_in(start - 12, start, "alternative") or reading.cues_in(end, end + 12, "alternative"):
        if best and holder:
            options = (holder.values[holder.slot], best.values[best.slot])
            first, last = min(start, holder.start), max(end, holder.end)
            return Finding(
                "alternative",
                first,
                last,
                "",
                holder.slot.name,
                options if holder.start < start else options[::-1],
            )
    segment = reading.segment_at(start)
    span = reading.request.value_at(start)
    if span and span.kind == "number":
        counts_list = any(
            isinstance(held, list) and len(held) == span.value for held in chosen.values().values()
        )
        # In "from 12 to 18" a tool that sets a value has no use for the old one.
        outdated = holder and "from0" in around.poles and "update" in reading.action.kinds
        if counts_list or (holder and outdated and "to0" in scene.around(holder.start, holder.end).poles):
            return None
    if segment.talk:
        open_slot = best is not None and holder is None and best.score > _PLAUSIBLE - 2
        second_id = (
            holder is not None
            and (reading.is_bound(segment.start, segment.end) or holder.slot.kind != "id")
            and best is not None
            and best.score > _PLAUSIBLE
        )
        if not open_slot and not second_id:
            return None
    bounds = reading.cues_in(start - _NEAR, start, "min", "max")[-1:] + reading.cues_in(
        end, end + 8, "min_after", "max_after"
    )
    if bounds and any(pole.startswith(("min", "max")) for pole in around.poles):
        return Finding("unsupported_filter", min(start, bounds[0].start), max(end, bounds[-1].end))
    return Finding("unbound_value", start, end)


def _hinted_choices(reading: Reading, chosen: Assignment, offers: list[Offer]) -> Iterator[Finding]:
    """Talk that comes near a value of an open enum, as 坏了 does to 摔坏, may be meant to give it."""
    scene = reading.scene
    for offer in offers:
        near = (
            offer.source == "meaning"
            and offer.features["meaning.similarity"] >= _HINTING
            and offer.negation is None
        )
        if near and not chosen.filled & offer.slot_bits and not reading.is_bound(offer.start, offer.end):
            yield Finding(
                "uncertain_value", offer.start, offer.end, "", offer.slot.name, (offer.values[offer.slot],)
            )
    for slot in scene.profile.slots if not scene.text.lower.isascii() else ():
        if slot.kind != "enum" or chosen.filled & slot.bit or slot.parameter.required:
            continue
        phrases = scene.profile.terms.phrases_of(slot, english=False)
        for token in reading.request.tokens:
            new = {
                char
                for char in token.word
                if is_han(char) and char not in scene.profile.characters and not is_light(char)
            }
            values = [value for phrase, value in phrases.items() if 2 * len(new & set(phrase)) >= len(phrase)]
            if values and not reading.is_bound(token.start, token.end) and not is_light(token.word):
                yield Finding("uncertain_value", token.start, token.end, "", slot.name, tuple(values[:1]))


def _unused_currencies(reading: Reading) -> Iterator[Finding]:
    """50 pounds must not become 50 of the tool's default currency."""
    profile = reading.scene.profile
    if any(slot.sort == "currency" for slot in profile.slots):
        for span in reading.request.spans:
            if span.kind == "currency" and not span.weak and not reading.is_bound(span.start, span.end):
                if reading.is_bound(span.start - 2, span.end + 2) and not reading.segment_at(span.start).talk:
                    yield Finding("unbound_value", span.start, span.end)


def _qualified(reading: Reading, offer: Offer) -> Iterator[Finding]:
    """Words that change what a bound value means."""
    slot, scene = offer.slot, reading.scene
    start, end = offer.start, offer.end
    if reading.strict or not slot.parameter.many:
        for cue in reading.cues_in(end, end + _NEAR, "alternative"):
            if (
                cue.start <= end + 2
                and not reading.segment_at(cue.start).talk
                and (reading.strict or slot.kind != "text")
            ):
                yield Finding("alternative", start, reading.segment_at(cue.start).end, "", slot.name)
    if slot.kind != "number":
        return
    before = [cue for cue in reading.cues_in(start - _NEAR, start) if scene.gap(cue.end, start) == 0][-1:]
    after = [
        cue for cue in reading.cues_in(end, end + _NEAR) if not scene.text.lower[end : cue.start].strip(" -")
    ][:1]
    poles = {pole.removesuffix("_after").rstrip("0") for pole in scene.around(start, end).poles}
    unmet = ("min" in poles and slot.pole not in LOW_POLES) or (
        "max" in poles and slot.pole not in HIGH_POLES and slot.sort != "limit"
    )
    bounding = [cue for cue in before if cue.value & {"min", "max"}] + [
        cue for cue in after if cue.value & {"min_after", "max_after"}
    ]
    # "over 60 months" gives a term, and bounds nothing.
    is_term = slot.sort == "duration" or (slot.unit is not None and slot.unit.dimension in DURATIONS)
    # "Take it up to 24" gives a target.
    is_target = "update" in reading.action.kinds and "to" in poles
    if (
        unmet
        and bounding
        and len(poles & {"min", "max"}) == 1
        and not is_target
        and (not is_term or "max" in poles or reading.phrase(bounding[0]) not in words("function"))
    ):
        yield Finding(
            "unsupported_filter",
            min(start, bounding[0].start),
            max(end, bounding[-1].end),
            reading.phrase(bounding[0]),
        )
    if not reading.strict or scene.profile.partner(slot):
        return
    for cue in [cue for cue in before if "approximation" in cue.value] + [
        cue for cue in after if "approximation_after" in cue.value
    ]:
        yield Finding(
            "approximate_value", min(start, cue.start), max(end, cue.end), reading.phrase(cue), slot.name
        )
    segment = reading.segment_at(start)
    changes = reading.cues_in(max(segment.start, start - 2 * _NEAR), start, "relative", "to")[-1:]
    sets = "update" in reading.action.kinds and not set(slot.name_stems) & set(
        map(stem, words("change_name"))
    )
    changes = [
        cue
        for cue in changes
        if sets and "relative" in cue.value and not any("to" in other.value for other in before)
    ]
    for cue in changes + [cue for cue in after if "relative_after" in cue.value]:
        yield Finding(
            "relative_value", min(start, cue.start), max(end, cue.end), reading.phrase(cue), slot.name
        )


def _matters(reading: Reading, segment: Segment, token: Token, word: str) -> bool:
    request = reading.request
    if (
        not word[0].isalnum()
        or request.value_at(token.start)
        or reading.scene.terms_in(token.start, token.end)
    ):
        return False
    index = reading.scene.text.token_range(token.start, token.end).start
    previous = request.tokens[index - 1] if index else None
    if segment.talk:
        # In "she has 2 kids", the 2 counts something that the tool knows nothing of.
        number = previous and request.value_at(previous.start)
        counts = bool(
            number and number.kind == "number" and len(number.digits or "") < 4 and not number.units
        )
        return (
            counts
            and previous is not None
            and reading.is_bound(previous.start, previous.end)
            and not is_light(word)
            and reading.strict
        )
    if reading.strict:
        return not is_light(word) or bool(
            reading.cues_in(token.start, token.end, "restriction", "negation", "alternative")
        )
    if is_light(word):
        return False
    capital = (
        reading.scene.text.plain[token.start].isupper()
        and previous is not None
        and previous.word not in ".!?:"
    )
    return capital or (bool(reading.scene.profile.tool.examples) and _narrows(reading, index))


def _narrows(reading: Reading, index: int) -> bool:
    """Whether a word stands where filters do: "cancelled orders", "orders with free shipping", 加急的订单."""
    request, profile = reading.request, reading.scene.profile
    token = request.tokens[index]
    clause = request.clause_at(token.start)
    after = [
        at
        for at in range(index + 1, min(index + 3, len(request.tokens)))
        if request.tokens[at].start < clause.end
    ]
    modifies = (
        bool(after)
        and request.stems[after[0]] in profile.own_stems
        and not is_light(request.tokens[after[0]].word)
    )
    if is_han(token.word[0]):
        return len(token.word) > 1 and (
            modifies or any(request.tokens[at].word in words("narrowing") for at in after)
        )
    if any(verb.commands for verb in reading.verbs_in(token.start, token.end)):
        return False
    before = [
        other.word for other in request.tokens[max(0, index - 3) : index] if other.start >= clause.start
    ]
    before = [word for word in before if word not in words("determiner") | words("stating")]
    return modifies or token.word.endswith(("ed", "est")) or bool(before and before[-1] in words("narrowing"))


def _is_known(reading: Reading, token: Token, word: str, semantics: Semantics) -> bool:
    profile = reading.scene.profile
    if is_light(word):  # a restriction counts unless the tool's examples use it too
        return stem(word) in profile.example_stems and not reading.cues_in(
            token.start, token.end, "negation", "alternative"
        )
    if is_han(word[0]):
        if made_of(
            word, lambda part: part in profile.vocabulary or is_light(part) or part in profile.characters
        ):
            return True
        # A word that shares half its characters with the tool's is a variant, unless it is the verb's object.
        is_object = reading.scene.text.lower[token.start - 1 : token.start] in words("narrowing")
        foreign = any(not verb.own for verb in reading.verbs_in(token.start, token.end))
        shared = sum(char in profile.characters and not is_light(char) for char in word)
        return (
            2 * shared >= len(word)
            and word[0] not in words("negating_prefix")
            and not (reading.strict and (is_object or foreign))
        )
    if stem(word) in profile.vocabulary or any(
        len(word) > 3 and sorted(word) == sorted(other) for other in words("function")
    ):
        return True
    known = (*profile.spellings, *words("function"), *words("light"))
    return not semantics.is_common_word(token) and any(
        len(other) > 2 and is_typo_of(word, other) for other in known
    )


def _means_the_same(reading: Reading, token: Token, semantics: Semantics) -> bool:
    if (
        not token.word.isascii()
        or is_light(token.word)
        or token.word.startswith(tuple(words("negating_prefix")))
    ):
        return False
    own = sorted(word for word in reading.scene.profile.spellings if not is_light(word))
    return semantics.nearest_of(token, own[:40]) >= _SAME_MEANING
