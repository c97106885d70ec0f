"""Numbers, converted to each slot's unit."""

from collections.abc import Iterator
from decimal import Decimal, localcontext
from typing import Any

from reach_router.language.spans import Span, mask
from reach_router.language.units import DURATIONS, PERCENT, Unit
from reach_router.language.words import stem
from reach_router.matching.arguments.offers.offer import Doubt, Features, Offer, flags
from reach_router.matching.arguments.scene import Scene
from reach_router.matching.arguments.slots import Slot

_NEVER_MEASURED = {
    "percent": ("money", "count", "people", "limit", "identifier", "year", "duration"),
    "money": ("percent", "people", "limit", "identifier", "year", "duration"),
    "time": ("money", "percent", "people", "identifier"),
    "months": ("money", "percent", "people", "identifier"),
}
_YEARS = range(1000, 2200)


def number_offers(scene: Scene) -> Iterator[Offer]:
    slots = [slot for slot in scene.profile.slots if slot.kind == "number"]
    for span in scene.request.spans if slots else ():
        if span.kind != "number" or span.figure is None:
            continue
        outer = scene.request.value_at(span.figure[0])
        inside = outer.kind if outer is not None and outer is not span and outer.kind != "quoted" else None
        # Of a date, only a year or a length of time can serve as a number.
        if inside == "when" and not span.units and not _looks_like_year(span):
            continue
        for slot in slots:
            if inside != "when" or span.units or slot.sort == "year" or slot.pole:
                yield _offer(scene, span, slot, inside)
        for low, high in scene.profile.pairs:
            if low.kind == "number" and low.pole == "min" and not inside:
                offer = _offer(scene, span, low, inside)
                offer.features["both_ends"] = 1.0
                values = {low: offer.values[low], high: offer.values[low]}
                yield Offer(
                    values, offer.start, offer.end, "number", offer.features, offer.doubt, offer.occupies
                )


def number_for(span: Span, slot: Slot) -> tuple[Any, str]:
    """The value in the slot's unit and type, and how its unit fits. `None` where it cannot be given."""
    value: Decimal | None = span.value
    if value is None:
        return None, "none"
    unit = next((unit for unit in span.units if slot.unit and unit.dimension == slot.unit.dimension), None)
    fit = _unit_fit(span, slot, unit)
    if fit == "clash":
        return None, fit
    if span.units and span.units[0].dimension == "percent":
        value = value / 100 if slot.wants_fraction else value
    elif unit and slot.unit and unit.factor != slot.unit.factor:
        with localcontext(prec=80):  # twice the longest number that is read
            value = value * unit.size / slot.unit.size
        if value != value.to_integral_value():  # a third of an hour is 1200 seconds, not 1199.99…
            value = Decimal(f"{value:.15g}")
    number = int(value) if value == value.to_integral_value() else float(value)
    if isinstance(number, float) and abs(Decimal(repr(number)) - value) > Decimal("1e-9"):
        return None, fit  # more digits than a JSON number keeps
    return next((member for member in slot.parameter.enum if _is_number(member, number)), number), fit


def _is_number(member: Any, number: float) -> bool:
    return Decimal(str(member)) == Decimal(str(number))


def _unit_fit(span: Span, slot: Slot, unit: Unit | None) -> str:
    if not span.units:
        return "bare" if slot.unit else "none"
    dimension = span.units[0].dimension
    if slot.unit is None:
        expected = {"money": ("money",), "percent": ("percent",), "duration": DURATIONS}.get(slot.sort, ())
        dimension = next((unit.dimension for unit in span.units if unit.dimension in expected), dimension)
        if dimension not in expected and slot.sort in _NEVER_MEASURED.get(dimension, ()):
            return "clash"
        return (
            "expected"
            if dimension in expected
            else f"unstated_{'time' if dimension in DURATIONS else dimension}"
        )
    if unit is None or (unit.currency and slot.unit.currency and unit != slot.unit):
        return "clash"
    return "same" if unit == slot.unit else "converted"


def _offer(scene: Scene, span: Span, slot: Slot, inside: str | None) -> Offer:
    assert span.figure is not None
    value, fit = number_for(span, slot)
    valid = value is not None and slot.parameter.accepts(value)
    if fit.startswith("unstated") and fit not in ("unstated_money", "unstated_percent", "unstated_time"):
        fit = "unstated_other"
    features: Features = flags(
        f"unit_{fit}",
        f"unit_{fit}|{slot.sort}",
        not valid and "invalid",
        span.weak and "weak",
        span.weak and f"weak|{slot.sort}",
        span.ordinal and "ordinal",
        not span.digits and not span.units and not span.weak and "not_plain_digits",
        inside and f"inside_{inside}",
        inside and f"inside_{inside}|{slot.sort}",
        f"{_size(span)}|{slot.sort}",
        bool(slot.parameter.enum) and "enumerated",
    )
    doubt = None if valid else Doubt("unit_mismatch" if fit == "clash" else "invalid_value")
    if (
        valid
        and scene.profile.tool.writes
        and fit.startswith("unstated")
        and not _unit_is_usual(scene, span, slot)
    ):
        doubt = Doubt("uncertain_value", (value,))
    unscaled = (
        span.units == (PERCENT,) and slot.wants_fraction is None and slot not in scene.profile.lessons.values
    )
    if valid and unscaled and value:
        doubt = Doubt("uncertain_value", (float(f"{value / 100:.15g}"), value))
        value = doubt.options[0]
    # A currency stays free for a slot of its own.
    occupies = mask(*span.figure)
    return Offer({slot: value if valid else None}, span.start, span.end, "number", features, doubt, occupies)


def _unit_is_usual(scene: Scene, span: Span, slot: Slot) -> bool:
    """Where a schema names no unit, the tool's examples or description may."""
    if span.units[0].currency and slot.sort in ("money", "other"):
        return True
    assert span.figure is not None
    unit = scene.text.lower[span.figure[1] : span.end].strip(" -")
    return stem(unit) in scene.profile.vocabulary or any(
        value.lower().endswith(unit) for value in scene.profile.lessons.values.get(slot, ())
    )


def _looks_like_year(span: Span) -> bool:
    return span.digits is not None and len(span.digits) == 4 and int(span.digits) in _YEARS


def _size(span: Span) -> str:
    if span.value is None or span.value != span.value.to_integral_value():
        return "fractional"
    if _looks_like_year(span):
        return "yearlike"
    return (
        "long_digits" if span.digits and len(span.digits) > 4 else "small" if span.value <= 12 else "medium"
    )
