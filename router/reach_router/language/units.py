"""Units of measure and currencies."""

from decimal import Decimal
from functools import cache
from typing import NamedTuple

from reach_router.language.lexicon import section
from reach_router.language.phrases import Phrases

# Units convert within a dimension. Months have their own, as they are no fixed number of days.
_FACTORS: dict[str, dict[str, float]] = {
    "percent": {"percent": 1},
    "time": {
        "second": 1, "millisecond": 0.001, "minute": 60, "hour": 3600,
        "day": 86400, "week": 604800, "fortnight": 1209600, "quarter_hour": 900,
    },
    "months": {"month": 1, "year": 12, "decade": 120},
    "length": {
        "millimeter": 0.001, "centimeter": 0.01, "meter": 1, "kilometer": 1000,
        "inch": 0.0254, "foot": 0.3048, "mile": 1609.344,
    },
    "mass": {
        "milligram": 0.001, "gram": 1, "kilogram": 1000, "jin": 500,
        "tonne": 1000000, "pound": 453.59237, "ounce": 28.349523125,
    },
    "volume": {"milliliter": 0.001, "liter": 1, "gallon": 3.785411784},
    "area": {"square_meter": 1, "square_foot": 0.09290304, "hectare": 10000, "acre": 4046.8564224},
    "speed": {"meter_per_second": 1, "kilometer_per_hour": 0.2777777777777778, "mile_per_hour": 0.44704},
    "acceleration": {"acceleration": 1},
    "data": {
        "byte": 1, "kilobyte": 2**10, "megabyte": 2**20, "gigabyte": 2**30,
        "terabyte": 2**40, "petabyte": 2**50,
    },
    "celsius": {"celsius": 1},
    "fahrenheit": {"fahrenheit": 1},
    "kelvin": {"kelvin": 1},
    "voltage": {"volt": 1},
    "current": {"ampere": 1, "milliampere": 0.001},
    "resistance": {"ohm": 1},
    "power": {"watt": 1, "kilowatt": 1000},
    "frequency": {"hertz": 1, "kilohertz": 1e3, "megahertz": 1e6},
    "money": {"cent": 0.01, "jiao": 0.1},
}  # fmt: skip
DURATIONS = ("time", "months")


class Unit(NamedTuple):
    """A unit of measure, or a currency under its ISO code."""

    name: str
    dimension: str
    factor: float

    @property
    def currency(self) -> str | None:
        return self.name if self.name.isupper() else None

    @property
    def size(self) -> Decimal:
        return Decimal(str(self.factor))


PERCENT = Unit("percent", "percent", 1)
MONEY = Unit("money", "money", 1)  # of no known currency, as in 75¢


@cache
def unit_named(name: str) -> Unit:
    for dimension, sizes in _FACTORS.items():
        if name in sizes:
            return Unit(name, dimension, sizes[name])
    return Unit(name, "money", 1)


@cache
def units_by_word() -> dict[str, tuple[Unit, ...]]:
    """Units and the common currencies. A word may name several: pounds are money or mass."""
    official = section("currencies")
    common = {code: [*words, *official[code]] for code, words in section("units", "currencies").items()}
    return _by_word(common | section("units", "units"))


@cache
def all_units_by_word() -> dict[str, tuple[Unit, ...]]:
    """With every currency that is in use, under the names that Unicode gives it."""
    return _by_word(section("currencies")) | units_by_word()


@cache
def unit_phrases() -> Phrases[tuple[Unit, ...]]:
    return Phrases(all_units_by_word())


def unit_word_at(lower: str, start: int) -> str | None:
    """The longest word for a unit that starts at a place and does not end inside another word."""
    for word in _by_initial().get(lower[start : start + 1], ()):
        if lower.startswith(word, start):
            following = lower[start + len(word) : start + len(word) + 1]
            if not ("a" <= word[-1] <= "z" and ("a" <= following <= "z" or following == "'")):
                return word
    return None


def currency_coded(letters: str) -> Unit | None:
    return unit_named(letters.upper()) if letters.upper() in section("currencies") else None


@cache
def _by_initial() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for word in sorted(all_units_by_word(), key=len, reverse=True):
        groups.setdefault(word[0], []).append(word)
    return groups


def _by_word(words_by_name: dict[str, list[str]]) -> dict[str, tuple[Unit, ...]]:
    found: dict[str, tuple[Unit, ...]] = {}
    for name, words in words_by_name.items():
        for word in dict.fromkeys(words):
            found[word] = (*found.get(word, ()), unit_named(name))
    return found
