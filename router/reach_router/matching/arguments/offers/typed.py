"""What a request's numbers, dates and declared words would be for each slot. No model chooses here."""

from reach_router.matching.arguments.offers.choices import currency_offers, declared_offers, unit_offers
from reach_router.matching.arguments.offers.dates import date_offers
from reach_router.matching.arguments.offers.numbers import number_offers
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.tool_view import ToolView


def typed_offers(view: ToolView) -> list[Offer]:
    finders = (declared_offers, currency_offers, unit_offers, number_offers, date_offers)
    return [offer for find in finders for offer in find(view)]
