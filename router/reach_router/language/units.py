"""Units of measure and currencies."""

from functools import cache
from typing import NamedTuple

from reach_router.language.lexicon import section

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
    "data": {"megabyte": 1, "gigabyte": 1024, "terabyte": 1048576},
    "celsius": {"celsius": 1},
    "fahrenheit": {"fahrenheit": 1},
    "kelvin": {"kelvin": 1},
    "voltage": {"volt": 1},
    "current": {"ampere": 1, "milliampere": 0.001},
    "resistance": {"ohm": 1},
    "power": {"watt": 1, "kilowatt": 1000},
    "frequency": {"hertz": 1, "kilohertz": 1e3, "megahertz": 1e6},
    "money": {"cent": 0.01},
}  # fmt: skip
DURATIONS = ("time", "months")


class Unit(NamedTuple):
    name: str
    dimension: str
    factor: float

    @property
    def currency(self) -> str | None:
        return self.name if self.name.isupper() else None


PERCENT = Unit("percent", "percent", 1)


@cache
def units_by_word() -> dict[str, tuple[Unit, ...]]:
    """A word may name several: pounds are money or mass."""
    units = {
        name: Unit(name, dimension, size)
        for dimension, sizes in _FACTORS.items()
        for name, size in sizes.items()
    }
    found: dict[str, tuple[Unit, ...]] = {}
    for name, words in (section("units", "currencies") | section("units", "units")).items():
        for word in words:
            found[word] = (*found.get(word, ()), units.get(name) or Unit(name, "money", 1))
    return found
