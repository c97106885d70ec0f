"""Places and abbreviations as IANA time zones."""

from functools import cache
from zoneinfo import available_timezones

from reach_router.language.glossary import glossed
from reach_router.language.lexicon import section
from reach_router.language.text import fold


@cache
def _zones_by_name() -> dict[str, str]:
    # Where a city names several, as Istanbul does, they are links to one zone.
    known = sorted(available_timezones(), key=lambda zone: (-zone.count("/"), zone))
    cities = {zone.rpartition("/")[2].replace("_", " ").lower(): zone for zone in known if "/" in zone}
    others = {name: zone for zone, names in section("zones").items() for name in names}
    return cities | {zone.lower(): zone for zone in known} | others


def zone_named(words: str) -> str | None:
    """Sydney, 悉尼 and "Sydney time" are Australia/Sydney."""
    names = (fold(words), fold(glossed(words)))
    found = (_zones_by_name().get(name.removesuffix(" time").removesuffix("时间")) for name in names)
    return next(filter(None, found), None)
