"""All that the judge knows of a call, as numbers."""

import math
from collections import Counter

import numpy as np

from reach_router.language.grammar import grammar_of
from reach_router.language.lexicon import is_light
from reach_router.language.spans import mask
from reach_router.language.words import stem
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.offers.scored import HOPELESS
from reach_router.matching.arguments.slots import CHOICES
from reach_router.matching.judge.asides import asides
from reach_router.matching.judge.leftovers import Leftovers
from reach_router.matching.judge.rules import CLAUSE_ROLES
from reach_router.matching.network.network import ToolScore
from reach_router.matching.network.roles import Role
from reach_router.matching.retrieval.encoding import Vectors

_GUARDS = (
    "other_action", "no_action", "opposite_action", "question", "reported_action", "doubtful_order",
    "condition", "second_action", "negated_action", "hypothetical_action", "unbound_value", "negated_value",
)  # fmt: skip
_SOURCES = ("text", "meaning", "flag", "tagger", "date", "object", "entry")
_NO_ASIDE = -8.0  # log odds
_TEMPERATURE = 2.0  # the network is surer of its values than it is right on catalogues that it has not seen
_LIMITING = ("restriction", "negation", "hesitation", "inquiry")
_STOPPING = tuple(role for role in Role if role > Role.ASIDE)


def log_odds(chance: float) -> float:
    return math.log((chance + 1e-3) / (1.001 - min(chance, 1.0)))


def features_of(
    binding: Binding,
    leftovers: Leftovers,
    score: ToolScore | None,
    guarded: list[GuardHit],
    confidence: float,
    rival: float,
) -> Vectors:
    profile, offers = binding.view.profile, binding.best.offers
    codes = {finding.code for finding in guarded}
    unknown, reading, shown = unknown_words(binding), binding.reading, bool(profile.tool.examples)
    whole = binding.odds_of(binding.values)
    features = [
        log_odds(confidence), math.log(confidence + 1e-3), confidence == 1, math.log(rival + 1e-3),
        log_odds(whole), math.log(whole + 1e-3), min((min(offer.score, 8) for offer in offers), default=8),
        min(len(binding.values), 6), min(binding.lacking, 2), math.log1p(len(profile.slots)),
        reading.strict, math.log1p(len(profile.tool.examples)), binding.view.text.language == "zh",
        math.log1p(len(unknown)), any(word.istitle() for word in unknown), bool(reading.own_verbs),
        math.log1p(max((offer.end - offer.start for offer in offers if offer.source == "text"), default=0)),
        # Examples show a tool's words, so any other word counts for more, and most in a write.
        math.log1p(len(unknown)) * shown, math.log1p(len(unknown)) * shown * reading.strict,
        *(reading.strict and _is_cued(binding, role) for role in _LIMITING),
        any(_drops_a_unit(binding, offer) for offer in offers), _open_choices(binding),
        max([_NO_ASIDE, *(min(aside.odds, 2) for aside in asides(leftovers, binding.view.text.lower))]),
        *(code in codes for code in _GUARDS),
        *(any(offer.source == source for offer in offers) for source in _SOURCES),
    ]  # fmt: skip
    return np.array(
        [*features, *_value_features(binding), *_network_features(leftovers, score)], dtype=np.float32
    )


def _value_features(binding: Binding) -> list[float]:
    """How easily the values could have been swapped, or cut in the wrong place."""
    offers, view = binding.best.offers, binding.view
    kinds = Counter(slot.kind for slot in view.profile.slots)
    twins = [offer for offer in offers if offer.slot.kind not in CHOICES and kinds[offer.slot.kind] > 1]
    delimited = {(span.start, span.end) for span in view.request.values}
    return [
        log_odds(binding.odds_of(binding.values, _TEMPERATURE)),
        min(len(twins), 5),
        min(sum(not _is_named(binding, offer) for offer in twins), 4),
        min(sum(offer.source == "text" and (offer.start, offer.end) not in delimited for offer in offers), 3),
        min(sum(not slot.parameter.required for slot in binding.values), 4),
        any(slot.kind == "structure" for slot in binding.values),
    ]


def _is_named(binding: Binding, offer: Offer) -> bool:
    """Whether a word beside a value names its slot, or its end of a range or a move."""
    around = binding.view.around(offer.start, offer.end)
    is_mentioned = any(offer.slot in links for _, links in (*around.before, *around.after))
    return is_mentioned or bool(around.poles and offer.slot.pole)


def _is_cued(binding: Binding, role: str) -> bool:
    cues = binding.reading.cues_in(0, len(binding.view.text.lower), role)
    return any("courtesy" not in cue.value for cue in cues)


def _drops_a_unit(binding: Binding, offer: Offer) -> bool:
    spans = binding.view.request.values_in(offer.start, offer.end) if offer.source == "number" else []
    return offer.slot.unit is None and any(span.units and not span.units[0].currency for span in spans)


def _open_choices(binding: Binding) -> float:
    """The odds of the likeliest enum or flag that is left empty: its words are the easiest to miss."""
    open_ones = (
        offer for offer in binding.offers if offer.slot.kind in CHOICES and offer.slot not in binding.values
    )
    return min(max((offer.score for offer in open_ones), default=HOPELESS), 2)


def _network_features(leftovers: Leftovers, score: ToolScore | None) -> list[float]:
    if score is None or not leftovers.words:
        return [0.0] * (len(Role) + len(CLAUSE_ROLES) + 12)
    unquoted = leftovers.bound & [word.quotation is None for word in leftovers.words]
    chances = [
        *(leftovers.chances(role).max() for role in (Role.VALUE, Role.CHOICE, *_STOPPING)),
        *(leftovers.in_phrases(role).max() for role in CLAUSE_ROLES),
        (score.extra * leftovers.free).max(),
        (score.other * leftovers.free).max(),
        (score.other * leftovers.bound).max(),
        # A value that swallows a clause, or the words that say what to do.
        (leftovers.roles[:, Role.ASIDE :].sum(axis=1) * unquoted).max(),
        (leftovers.roles[:, Role.CALL] * unquoted).max(),
    ]
    as_values = leftovers.roles[leftovers.bound][:, [Role.VALUE, Role.CHOICE]].sum(axis=1)
    aside = math.log1p(float(leftovers.chances(Role.ASIDE).sum()))
    return [
        1.0,
        max(-8, min(score.fit, 10)),
        score.cosine,
        *score.shares,
        aside,
        float(leftovers.roles[leftovers.free, Role.CALL].min(initial=1)),
        float(as_values.mean()) if len(as_values) else 1.0,
        min(float((score.other * leftovers.free).sum()), 4),
        *(log_odds(float(one)) + 7 for one in chances),
    ]


def unknown_words(binding: Binding) -> list[str]:
    """As written: the words of the order itself that are no argument and that the tool has nowhere."""
    reading, plain = binding.reading, binding.view.text.plain
    known = binding.view.profile.vocabulary
    if binding.parse is None:
        return [word for word in reading.weighty_words(0, len(plain)) if stem(word) not in known]
    polite = sum(mask(cue.start, cue.end) for cue in reading.cues_in(0, len(plain), "courtesy"))
    return [
        plain[word.start : word.end] if index else word.english
        for index, (word, roles) in enumerate(zip(binding.parse.words, binding.parse.roles, strict=True))
        if roles[Role.ASIDE] < 0.5 and not reading.is_bound(word.start, word.end)
        if not polite & mask(word.start, word.end)
        and not grammar_of(word.english).needs_gloss
        and not is_light(word.english)
        and known.isdisjoint(word.stems)
    ]
