"""Numbers, converted to each slot's unit."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal, localcontext
from typing import Any

from reach_router.language.spans import Span, mask
from reach_router.language.units import DURATIONS, PERCENT, Unit
from reach_router.language.words import stem
from reach_router.matching.arguments.offers.offer import Doubt, Offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tool_view import ToolView

_NEVER_MEASURED = {
    "percent": ("money", "count", "people", "limit", "identifier", "year", "duration"),
    "money": ("percent", "people", "limit", "identifier", "year", "duration"),
    "time": ("money", "percent", "people", "identifier"),
    "months": ("money", "percent", "people", "identifier"),
}
_HEMISPHERE = re.compile(r" ?°? ?([NSEW])\b")
_YEARS = range(1000, 2200)


def number_offers(view: ToolView) -> Iterator[Offer]:
    slots = [slot for slot in view.profile.fields if slot.kind == "number"]
    for span in view.request.spans if slots else ():
        if span.kind != "number" or span.figure is None:
            continue
        outer = view.request.value_at(span.figure[0])
        inside = outer.kind if outer is not None and outer is not span and outer.kind != "quoted" else None
        # Of a date, only a year or a length of time can serve as a number.
        if inside == "when" and not span.units and not _looks_like_year(span):
            continue
        for slot in slots:
            if inside != "when" or span.units or slot.sort == "year" or slot.pole:
                yield _offer(view, span, slot)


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


def _offer(view: ToolView, span: Span, slot: Slot) -> Offer:
    assert span.figure is not None
    value, fit = number_for(span, slot)
    is_degrees = not {"lat", "latitud", "lon", "lng", "longitud"}.isdisjoint(slot.name_stems)
    if is_degrees and span.value and (side := _HEMISPHERE.match(view.text.plain, span.figure[1])):
        degrees = abs(float(span.value))
        return Offer({slot: -degrees if side[1] in "SW" else degrees}, span.start, side.end(), "number")
    valid = value is not None and slot.parameter.accepts(value)
    doubt = None if valid else Doubt("unit_mismatch" if fit == "clash" else "invalid_value")
    if span.readings:
        options = (number_for(replace(span, value=reading), slot)[0] for reading in span.readings)
        doubt = Doubt("uncertain_value", tuple(option for option in options if option is not None))
    if (
        valid
        and view.profile.tool.writes
        and fit.startswith("unstated")
        and not _unit_is_usual(view, span, slot)
    ):
        doubt = Doubt("uncertain_value", (value,))
    unscaled = (
        span.units == (PERCENT,)
        and slot.wants_fraction is None
        and slot not in view.profile.example_stats.values
    )
    if valid and unscaled and value:
        doubt = Doubt("uncertain_value", (float(f"{value / 100:.15g}"), value))
        value = doubt.options[0]
    # A currency stays free for a slot of its own.
    occupies = mask(*span.figure)
    return Offer({slot: value if valid else None}, span.start, span.end, "number", doubt, occupies)


def _unit_is_usual(view: ToolView, span: Span, slot: Slot) -> bool:
    """Where a schema names no unit, the tool's examples or description may."""
    if span.units[0].currency and slot.sort in ("money", "other"):
        return True
    assert span.figure is not None
    unit = view.text.lower[span.figure[1] : span.end].strip(" -")
    if "/" in unit and unit in slot.description.lower():
        return True
    return stem(unit) in view.profile.vocabulary or any(
        value.lower().endswith(unit) for value in view.profile.example_stats.values.get(slot, ())
    )


def _looks_like_year(span: Span) -> bool:
    return span.digits is not None and len(span.digits) == 4 and int(span.digits) in _YEARS
