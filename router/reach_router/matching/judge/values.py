"""Values that the network is sure of, and that their form or place puts in doubt for a write."""

from collections.abc import Iterator

from reach_router.language.spans import mask
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.guards.reading import GuardHit
from reach_router.matching.arguments.offers.offer import Offer


def suspect_values(binding: Binding) -> Iterator[GuardHit]:
    if binding.reading.strict:
        yield from _holding_the_order(binding)
        yield from _reversed_ends(binding)


def _holding_the_order(binding: Binding) -> Iterator[GuardHit]:
    """A text that holds the request's only verb has begun too early."""
    reading = binding.reading
    texts = [offer for offer in binding.best.offers if offer.source == "text"]
    verbs = reading.action.verbs_in(binding.view.request, 0) if texts and not reading.verbs else []
    for offer in texts:
        if any(verb.own and mask(verb.start, verb.end) & offer.occupies for verb in verbs):
            yield GuardHit("uncertain_value", offer.start, offer.end, "", offer.slot.name)


def _reversed_ends(binding: Binding) -> Iterator[GuardHit]:
    """People say the source first, unless a word such as "from" or "to" shows that they do not."""
    offers = {offer.slot: offer for offer in binding.best.offers if len(offer.values) == 1}
    for low, high in binding.view.profile.pairs:
        if low.pole == "from" and low in offers and high in offers and offers[high].start < offers[low].start:
            source, target = offers[low], offers[high]
            if source.source != "date" and not (_is_cued(binding, source) or _is_cued(binding, target)):
                options = (target.values[high], source.values[low])
                yield GuardHit("uncertain_value", target.start, source.end, "", low.name, options)


def _is_cued(binding: Binding, offer: Offer) -> bool:
    around = binding.view.around(offer.start, offer.end)
    mentions = (links.get(offer.slot, ()) for _, links in (*around.before, *around.after))
    return bool(around.poles) or any("name" in how for how in mentions)
