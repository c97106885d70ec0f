"""The network says where each slot is stated. Here those places become offers of typed values."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from rapidfuzz.distance import OSA

from reach_router.language.lexicon import section
from reach_router.language.text import fold
from reach_router.language.words import split_name, stems
from reach_router.matching.arguments.offers.offer import Doubt, Offer
from reach_router.matching.arguments.offers.pairs import pair_offers, related_pair
from reach_router.matching.arguments.offers.written import object_offers, written_offer
from reach_router.matching.arguments.slots import CHOICES, TEMPORAL, Slot, truth_values
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.network.network import Parse, SlotScores
from reach_router.matching.network.pieces import is_known_word
from reach_router.matching.network.roles import Role
from reach_router.matching.network.schemas import SlotTexts, covered

Place = tuple[int, int, float]  # the first word, the last word and the score

# All scores are log odds against the slot not being stated.
HOPELESS = -5.0
_SYNONYM = 3.0  # the least for a project's own synonym, which must work untrained
_DECLARED = 1.5  # and for any other value that needs no model to be seen
_STATED_WHOLE = 4.0  # for each key of inline JSON that names a slot
_FILLS_BOTH = 3.0  # added to the score of acme/api as one value, where it can be two
_LEFT_OVER = 1.0  # about the least for a date, which is seldom idle, and makes a question if it is left over
_UNREADABLE = -2.0  # added where a slot is stated in words that give it no value
_PLACES_A_SLOT, _PLACES_A_LIST = 8, 60
_SLACK = 2  # words by which a place may reach past a number or date
_SHORTEST_TYPO = 5
_STOPS = (".", ",", "?", "!", "。")


class Scored:
    """The offers for one request and one tool."""

    def __init__(
        self, view: ToolView, parse: Parse, texts: SlotTexts, scores: SlotScores, typed: list[Offer]
    ) -> None:
        self._view, self._words, self._roles = view, parse.words, parse.roles
        self._texts, self._scores, self._typed = texts, scores, typed
        self._rows = {slot: row for row, slot in enumerate(texts.slots)}
        self._members: dict[int, list[int]] = defaultdict(list)
        for index, (row, _) in enumerate(texts.members):
            self._members[row].append(index)

    def offers(self, slots: Iterable[Slot]) -> Iterator[Offer]:
        wanted = set(slots)
        for offer in self._typed:
            if offer.slot in wanted and (
                self._rows.get(offer.slot) not in self._members or offer.source == "synonym"
            ):
                yield replace(offer, score=self._typed_score(offer))
        for offer in object_offers(self._view):
            yield replace(offer, score=_STATED_WHOLE * len(offer.values))
        yield from (offer for offer in (*self._pairs(), *self._plain()) if offer.values.keys() <= wanted)
        yield from (
            offer
            for slot in self._rows
            if slot in wanted and slot.kind == "enum"
            for offer in self._typos(slot)
        )
        for slot, row in self._rows.items():
            if slot in wanted and (places := self._places(slot, row)):
                yield from (
                    self._chosen(slot, row, places) if row in self._members else self._written(slot, places)
                )

    def _pairs(self) -> Iterator[Offer]:
        related = related_pair(self._view.profile) if "/" in self._view.text.plain else None
        for offer in pair_offers(self._view) if related else ():
            if tuple(offer.values) == related and not self._prefers_the_reverse(offer):
                as_one = max(self._score_at(slot, offer.start, offer.end) for slot in offer.values)
                yield replace(offer, score=max(as_one, 0) + _FILLS_BOTH)

    def _prefers_the_reverse(self, pair: Offer) -> bool:
        """A schema only hints at which half is which, so the network may know better."""
        slash = self._view.text.plain.index("/", pair.start)
        halves = (pair.start, slash), (slash + 1, pair.end)
        in_order, reverse = (
            sum(self._score_at(slot, *half) for slot, half in zip(pair.values, order, strict=True))
            for order in (halves, halves[::-1])
        )
        return reverse > max(in_order, 0)

    def _plain(self) -> Iterator[Offer]:
        """Values whose slot is plain without the network: an id right after its name, and JSON that fits."""
        for span in self._view.request.values:
            mentions = (
                self._view.around(span.start, span.end).before if span.kind in ("number", "code") else []
            )
            named = {slot for gap, links in mentions if not gap for slot in links if "name" in links[slot]}
            for slot in self._view.profile.slots:
                is_id = (
                    slot in named
                    and (slot.kind == "id" or slot.sort == "identifier")
                    and slot.kind != "number"
                )
                if is_id or (span.kind == "json" and slot.kind == "structure"):
                    offer = written_offer(self._view, slot, span.start, span.end)
                    offer.score = _DECLARED + min(self._score_at(slot, span.start, span.end), 0) / 20
                    is_told = self._roles[covered(self._words, span.start, span.end), Role.ASIDE].mean() > 0.5
                    yield from [] if offer.doubt or is_told else [offer]

    def _score_at(self, slot: Slot, start: int, end: int) -> float:
        """Of the best place within these words."""
        own = covered(self._words, start, end)
        if slot not in self._rows or own.start >= own.stop:
            return HOPELESS
        return max(float(self._scores.places[self._rows[slot]][own, own].max()), HOPELESS)

    def _places(self, slot: Slot, row: int) -> list[Place]:
        scores = self._scores.places[row].ravel()
        likely = np.flatnonzero(scores > HOPELESS)
        most = _PLACES_A_LIST if slot.parameter.many or slot.kind == "structure" else _PLACES_A_SLOT
        best = likely[np.argsort(-scores[likely], kind="stable")[:most]].tolist()
        return [(at // len(self._words), at % len(self._words), float(scores[at])) for at in best]

    def _extent(self, first: int, last: int) -> tuple[int, int]:
        """With both marks of a quotation, if it has one of them, and without a stop after a literal."""
        mark, request = self._words[last], self._view.request
        if first < last and self._view.text.plain[mark.start : mark.end] in _STOPS:
            last -= bool(request.value_at(mark.start - 1)) and not request.value_at(mark.start)
        opening, closing = self._words[first], self._words[last]
        start, end = opening.start, closing.end
        if opening.quotation and end > opening.quotation.end - 1:
            start = opening.quotation.start
        if closing.quotation and start <= closing.quotation.start:
            end = closing.quotation.end
        return start, end

    def _typed_score(self, offer: Offer) -> float:
        own = covered(self._words, offer.start, offer.end)
        slack = 0 if offer.slot.kind in ("text", "id") else _SLACK
        near = slice(max(0, own.start - slack), own.stop), slice(own.start, own.stop + slack)
        scores = [
            float(np.logaddexp.reduce(self._scores.places[self._rows[slot]][near], axis=None))
            if slot in self._rows
            else HOPELESS
            for slot in offer.values
        ]
        score = sum(scores)
        if len(scores) > 1 and offer.source == "date":  # both ends come with a period, whichever is named
            score = max(score, max(scores) + 1)
        told = float(self._roles[own, Role.ASIDE].mean())
        if offer.source == "date" and (
            told < 0.5 or sum(one.start < one.end for one in self._view.request.clauses) == 1
        ):
            return max(score, _LEFT_OVER + score / 20)
        if offer.source in ("date", "number"):
            return score
        is_declared = offer.source in ("synonym", "currency") or offer.slot not in self._rows
        least = _SYNONYM if offer.source == "synonym" else _DECLARED
        return max(score, least + min(score, 0) / 20) if is_declared and told < 0.5 else score

    def _typed_at(self, slot: Slot, start: int, end: int) -> list[Offer]:
        return [
            offer for offer in self._typed if slot in offer.values and offer.start < end and start < offer.end
        ]

    def _written(self, slot: Slot, places: list[Place]) -> Iterator[Offer]:
        for first, last, score in places:
            start, end = self._extent(first, last)
            is_list = slot.parameter.many and self._view.text.plain[start] in "[("
            if (
                slot.kind in ("number", "enum", *TEMPORAL)
                and self._typed_at(slot, start, end)
                and not is_list
            ):
                continue
            offer = written_offer(self._view, slot, start, end)
            if slot.kind in TEMPORAL and not self._view.text.plain[start:end].replace(".", "").isdigit():
                offer = Offer({slot: None}, start, end, "date", Doubt("incomplete_date"))
            elif slot.kind == "text" and offer.source == "text" and self._typed_at(slot, start, end):
                exact = (
                    one for one in self._typed_at(slot, start, end) if (one.start, one.end) == (start, end)
                )
                if any(one.source in ("currency", "unit") for one in exact):
                    continue
            offer.score = score + (_UNREADABLE if offer.doubt else 0)
            yield offer

    def _chosen(self, slot: Slot, row: int, places: list[Place]) -> Iterator[Offer]:
        """One offer for each member, at its best place, with the odds of all its places."""
        indices = self._members[row]
        values = [*(self._texts.members[index][1] for index in indices), None]
        logits = np.vstack([self._scores.members[indices], self._scores.no_member[row]])
        found: dict[Any, list[tuple[float, int, int]]] = defaultdict(list)
        for first, last, score in places:
            own = logits[:, first : last + 1].mean(axis=1)
            own[[self._is_still_awaited(value, first, last) for value in values]] = -math.inf
            shares = np.exp(own - np.logaddexp.reduce(own)).tolist()
            start, end = self._extent(first, last)
            meant = self._declared_at(slot, start, end)
            for value, share in zip(values, shares, strict=True) if meant is None else [(meant, 1.0)]:
                if share > 0.01:
                    found[value].append((math.exp(min(score, 50)) * share, start, end))
        for value, weighed in found.items():
            offer = self._member_offer(slot, value, *max(weighed)[1:])
            offer.score = math.log(sum(odds for odds, _, _ in weighed))
            # A reason that is none of the listed ones is only talk, where none is required.
            is_talk = offer.values[slot] is None and slot.states_a_reason and not slot.parameter.required
            yield from [] if is_talk else [offer]

    def _typos(self, slot: Slot) -> Iterator[Offer]:
        """The network cannot know a word that is misspelt."""
        for word in self._words:
            is_odd = word.english.isalpha() and not word.quotation and not is_known_word(word.english)
            if is_odd and not self._view.terms_in(word.start, word.end):
                value = self._declared_at(slot, word.start, word.end)
                yield from (
                    []
                    if value is None
                    else [Offer({slot: value}, word.start, word.end, "typo", score=_DECLARED)]
                )

    def _declared_at(self, slot: Slot, start: int, end: int) -> Any:
        """The value of a project's synonym in these words, or of a typo of one."""
        if declared := [
            one for one in self._typed_at(slot, start, end) if one.source in ("synonym", "currency")
        ]:
            return declared[0].values[slot] if len(declared) == 1 else None
        if truth := truth_values(slot.parameter):
            return truth[False] if self._negates(slot, start, end) else None
        written = self._view.text.lower[start:end]
        odd = [word for word in written.split() if not is_known_word(word)]  # "filed" is no typo of "failed"
        close = {
            value
            for phrase, value in (self._view.profile.terms.phrases_of(slot).items() if odd else ())
            for typed in (written, *odd)
            if len(phrase) >= _SHORTEST_TYPO and phrase[0] == typed[0]
            if OSA.distance(phrase, typed) <= 1 + len(typed) // 9
        }
        return close.pop() if len(close) == 1 and slot.kind == "enum" else None

    def _negates(self, slot: Slot, start: int, end: int) -> bool:
        """ "Without the history" makes `include_history` false, as it does not make `skip_history`."""
        own = self._words[covered(self._words, start, end)]
        named = (word for word in own if not word.stems.isdisjoint(slot.name_stems[-1:]))
        return not _is_negative(slot) and any(
            self._view.negation_before(word.start, reach=1) for word in named
        )

    def _is_denied(self, slot: Slot, start: int, end: int) -> bool:
        """Whether the words for a flag that seems true hold a "not", or follow one."""
        cues = self._view.cues_in(start, end)
        is_negated = any("negation" in cue.value for cue in cues) or self._view.negation_before(
            start, reach=1
        )
        return bool(is_negated) and not _is_negative(slot)

    def _is_still_awaited(self, value: Any, first: int, last: int) -> bool:
        """ "Awaiting payment" is near `paid`, and no guess tells which state comes before that."""
        states, name = section("states"), str(value).lower()
        if not name.endswith(tuple(states["participle_endings"])) or not name.isalpha():
            return False
        near = self._words[max(0, first - 2) : last + 1]
        said = self._view.text.lower[near[0].start : near[-1].end]
        return any(re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", said) for word in states["turning"])

    def _member_offer(self, slot: Slot, value: Any, start: int, end: int) -> Offer:
        typed = self._typed_at(slot, start, end)
        if agreeing := [one for one in typed if one.values[slot] == value]:
            first, last = (
                (agreeing[0].start, agreeing[0].end) if agreeing[0].source == "synonym" else (start, end)
            )
            return Offer({slot: value}, first, last, agreeing[0].source)
        if slot.kind not in CHOICES or (slot.kind == "boolean" and value is not None):
            truth = truth_values(slot.parameter) or {}
            is_denied = value == truth.get(True) and self._is_denied(slot, start, end)
            return Offer(
                {slot: value},
                start,
                end,
                "flag",
                Doubt("uncertain_value", tuple(truth.values())) if is_denied else None,
            )
        if value is not None and self._declared_at(slot, start, end) == value:
            return Offer({slot: value}, start, end, "typo")
        # Where someone keeps synonyms, other words are theirs to add, and not ours to guess.
        is_curated = self._view.profile.terms.has_synonyms(slot) and not self._is_inflection(
            value, start, end
        )
        turned = bool(typed) and len(slot.parameter.enum) > 2  # "not shipped" is no one other status
        if value is None or is_curated or turned or self._view.misleads(slot, value, start, end):
            code = "unbound_value" if slot.sort == "currency" else "unexplained_words"
            return Offer({slot: None}, start, end, "meaning", Doubt(code, tuple(slot.parameter.enum)))
        return Offer({slot: value}, start, end, "meaning")

    def _is_inflection(self, value: Any, start: int, end: int) -> bool:
        return stems(fold(str(value)).replace("_", " ")) == stems(self._view.text.lower[start:end])


def _is_negative(flag: Slot) -> bool:
    return not set(section("concepts", "flags")["reversing"]).isdisjoint(split_name(flag.name).split())
