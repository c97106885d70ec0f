"""A linear score for each offer: its own features and those of its context, times fitted weights."""

import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import repeat
from operator import mul

from reach_router.language.lexicon import words
from reach_router.language.words import stems
from reach_router.matching.arguments.offers.booleans import boolean_offers
from reach_router.matching.arguments.offers.choices import choice_offers
from reach_router.matching.arguments.offers.dates import date_offers
from reach_router.matching.arguments.offers.free_text import text_offers
from reach_router.matching.arguments.offers.identifiers import identifier_offers
from reach_router.matching.arguments.offers.numbers import number_offers
from reach_router.matching.arguments.offers.offer import Features, Offer, flags
from reach_router.matching.arguments.offers.tagged import Tagged
from reach_router.matching.arguments.scene import Scene, Surroundings
from reach_router.matching.arguments.semantics import Semantics
from reach_router.matching.arguments.slots import TEMPORAL, Slot

Weights = Mapping[str, float]

# On the training projects, no context lifts a run of words from this score to a chance worth asking about.
_BEYOND_CONTEXT = -7.0


@cache
def shipped_weights(*, probed: bool) -> Weights:
    """Fitted by `eval/fit_binder.py`, with the probe's features and without."""
    weights: Weights = json.loads((files(__package__) / weights_file(probed)).read_text(encoding="utf-8"))
    return weights


def weights_file(probed: bool) -> str:
    return "weights_probed.json" if probed else "weights.json"


def score(features: Features, weights: Weights) -> float:
    return math.fsum(map(mul, map(weights.get, features, repeat(0.0)), features.values()))


def collect_offers(
    scene: Scene, semantics: Semantics, tagged: Tagged, weights: Weights | None
) -> list[Offer]:
    """Every offer, with all of its features. With `weights`, not the runs of words that stand no chance."""
    slots = [slot for slot in scene.profile.slots if not tagged.knows(slot)]
    offers = [
        *choice_offers(scene, semantics),
        *boolean_offers(scene),
        *number_offers(scene),
        *date_offers(scene),
        *identifier_offers(scene, [slot for slot in slots if slot.kind == "id"]),
        *text_offers(scene, [slot for slot in slots if slot.kind == "text"]),
    ]
    offered = {(offer.slot, offer.start, offer.end) for offer in offers}
    offers += (offer for offer in tagged.offers() if (offer.slot, offer.start, offer.end) not in offered)
    if weights and semantics.probe:
        offers = [offer for offer in offers if not _is_hopeless_run(offer, semantics, weights)]
    offers = [offer for offer in offers if not _only_names_its_slot(offer)]
    for offer in offers:
        if offer.source == "tagger" and tagged.knows(offer.slot):
            offer.negation = scene.negation_before(offer.start, 0)
            offer.correction = scene.correction_before(offer.start)
        else:
            _add_context(offer, scene, semantics)
            tagged.weigh(offer)
    return offers


def _is_hopeless_run(offer: Offer, semantics: Semantics, weights: Weights) -> bool:
    if offer.source != "text":
        return False
    features = offer.features | semantics.probed(offer.start, offer.end, offer.slot)
    return sum(weights.get(f"text.{name}", 0.0) * value for name, value in features.items()) < _BEYOND_CONTEXT


def _only_names_its_slot(offer: Offer) -> bool:
    """In "mark a dish sold out", no dish is named."""
    value = offer.values[offer.slot]
    if offer.source not in ("text", "tagger") or offer.slot.kind != "text" or not str(value).islower():
        return False
    return tuple(word for word in stems(value) if word not in words("determiner")) == offer.slot.name_stems


def _add_context(offer: Offer, scene: Scene, semantics: Semantics) -> None:
    slot = offer.slot
    family = "date" if slot.kind in TEMPORAL else slot.kind
    around = scene.around(offer.start, offer.end)
    offer.correction = around.correction
    if slot.kind != "boolean":
        offer.negation = around.negation or (
            scene.negation_before(offer.start, 1) if slot.kind == "enum" else None
        )
    # Shared features learn from every kind of value; each family then adds its own correction.
    shared = _links(around, slot) | _poles(around, offer, scene)
    own = flags(
        f"by_{offer.source}",
        slot.parameter.required and "required",
        slot.parameter.many and "many",
        f"sort_{slot.sort}",
        f"previous_{around.previous}",
        f"following_{around.following}",
        family in ("text", "number") and f"previous_{around.previous}|{slot.sort}",
        bool(scene.profile.tool.examples) and "has_examples",
        bool(scene.terms_in(offer.start, offer.end))
        and family in ("text", "id")
        and offer.source != "description"
        and "holds_term",
    )
    # "At most 20 rows" is a limit, and a bare "at most 20" a bound, if the tool has one.
    if slot.sort == "limit" and "max0" in around.poles and around.following not in ("word", "light"):
        bounds = (other for other in scene.profile.slots if other.pole == "max" and other is not slot)
        own |= flags(any(bounds) and "counts_nothing")
    rivals = sum(other.kind == slot.kind for other in scene.profile.slots) > 1
    if scene.text.language == "en" and (family == "text" or (rivals and family != "date")):
        own |= semantics.features(offer.start, offer.end, slot)
    if family in ("text", "number", "id") or offer.source == "meaning":
        own |= semantics.probed(offer.start, offer.end, slot)
    if not rivals:
        own["only_of_its_kind"] = 1.0
    features = {f"{family}.{name}": value for name, value in (shared | own).items()}
    features |= {
        f"{offer.source if family == 'enum' else family}.{name}": value
        for name, value in offer.features.items()
    }
    offer.features = features | shared


def _links(around: Surroundings, slot: Slot) -> Features:
    features: Features = {}
    for side, mentions in (("before", around.before), ("after", around.after)):
        for gap, links in mentions:
            for link in links.get(slot, ()):
                if link.startswith("learned") and not link.endswith(side):
                    continue
                sharing = sum(link in others for others in links.values())
                features[f"{link}_{side}{gap}{'_shared' if sharing > 1 else ''}"] = 1.0
            if slot not in links and gap == 0 and any(how - {"description"} for how in links.values()):
                features[f"rival_{side}"] = 1.0
    return features


def _poles(around: Surroundings, offer: Offer, scene: Scene) -> Features:
    slot = offer.slot
    partner = scene.profile.partner(slot)
    role = "both" if partner in offer.values else slot.pole or "plain"
    features = flags(*(f"{pole}>{role}" for pole in around.poles))
    if partner and any(pole.startswith(role) for pole in around.poles):
        features["cued_paired"] = 1.0
    if not around.poles and role != "plain":
        features[f"uncued>{role}{'_paired' if partner else ''}"] = 1.0
    return features
