"""Values as callers give them, turned into what the schema asks for.

What cannot be read is left as it is, so that validation names it.
"""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from reach_router.catalog.schema import flatten
from reach_router.language.clock import Clock
from reach_router.language.lexicon import words
from reach_router.language.request import Request
from reach_router.language.spans import Span
from reach_router.language.text import Text, fold
from reach_router.language.words import split_name
from reach_router.matching.arguments.offers.dates import nearest, read_period
from reach_router.matching.arguments.offers.numbers import number_for
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import TEMPORAL, Slot, slot_for, truth_values

_LONGEST_PARSED = 200  # characters; no date or number is longer
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_EXACT_FLOATS = 2**53  # a whole float beyond this has lost digits


def normalize(profile: Profile, arguments: dict[str, Any], clock: Clock) -> dict[str, Any]:
    return _normalize_object(profile, profile.slots, arguments, clock)


def normalize_value(profile: Profile, slot: Slot, value: Any, clock: Clock) -> Any:
    if not slot.parameter.many:
        return _normalize_item(profile, slot, value, clock)
    items = value if isinstance(value, list | tuple) else _split(profile, slot, value, clock)
    return [_normalize_item(profile, slot, item, clock) for item in items]


def in_accepted_case(slot: Slot, value: str) -> str | None:
    """People type codes in any case, and a pattern says which is meant."""
    return next(filter(slot.parameter.accepts, (value, value.upper(), value.lower())), None)


def _normalize_object(
    profile: Profile, slots: list[Slot], arguments: dict[str, Any], clock: Clock
) -> dict[str, Any]:
    result = dict(arguments)
    for slot in slots:
        *parents, key = slot.parameter.path
        holder: Any = result
        for parent in parents:
            if not isinstance(holder.get(parent), dict):
                break
            holder[parent] = dict(holder[parent])  # the caller's object stays as it was
            holder = holder[parent]
        else:
            if holder.get(key) is not None:
                holder[key] = normalize_value(profile, slot, holder[key], clock)
            elif key in holder and not slot.parameter.nullable:
                del holder[key]  # callers send null for what they leave out
    return result


def _split(profile: Profile, slot: Slot, value: Any, clock: Clock) -> list[Any]:
    """A string of several ids or choices is a list; prose with a comma is one item."""
    if not isinstance(value, str) or slot.kind == "text":
        return [value]
    parts, start = [], 0
    text = Text(value)
    for token in text.tokens:
        if token.word in words("list_separator") - {"/", "+", "or"}:
            parts.append(text.words(start, token.start).strip())
            start = token.end
    parts.append(text.words(start, len(text.plain)).strip())
    whole = _normalize_item(profile, slot, value, clock)
    constrained = slot.kind != "id" or slot.parameter.pattern
    return [value] if constrained and slot.parameter.accepts(whole) else [part for part in parts if part]


def _normalize_item(profile: Profile, slot: Slot, value: Any, clock: Clock) -> Any:
    if isinstance(value, date | time):
        value = value.isoformat()
    elif isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, dict) and slot.parameter.schema.get("properties"):
        inner = [
            slot_for(leaf, index)
            for index, leaf in enumerate(flatten(slot.parameter.root, slot.parameter.schema))
        ]
        return _normalize_object(profile, inner, value, clock)
    if not isinstance(value, str | int | float):
        return value
    if isinstance(value, float) and value.is_integer() and "number" not in slot.parameter.types:
        if abs(value) > _EXACT_FLOATS:
            return value
        value = int(value)
    if value in slot.parameter.enum and slot.parameter.accepts(value):
        return value
    if isinstance(value, str) and (declared := _declared(profile, slot, value)):
        return declared[0]
    if slot.parameter.accepts(value) and not (slot.kind in ("id", *TEMPORAL) and isinstance(value, str)):
        return value
    read = _read(profile, slot, value, clock)
    return value if read is None else read


def _declared(profile: Profile, slot: Slot, value: str) -> list[Any]:
    for spell in (fold, split_name) if len(value) <= _LONGEST_PARSED and profile.terms.has(slot) else ():
        terms = profile.terms.by_phrase.get(spell(value), ())
        found = [term.value for term in terms if term.slot is slot and term.source != "description"]
        if found:
            return found if len(found) == 1 else []
    return []


def _read(profile: Profile, slot: Slot, value: str | int | float, clock: Clock) -> Any:
    written = str(value).strip()
    if truth := truth_values(slot.parameter):
        answer = fold(written)
        return (
            truth[True]
            if answer in words("yes") | {"1", "on"}
            else truth[False]
            if answer in words("no") | {"0", "off"}
            else None
        )
    if isinstance(value, bool):
        return None
    if slot.kind == "id":
        accepted = in_accepted_case(slot, Text(written).plain)
        # A number that is no such id is wrong for its digits, and the error should not blame its type.
        is_digits = isinstance(value, int) and "string" in slot.parameter.types
        return written if accepted is None and is_digits else accepted
    if slot.kind in ("text", "enum"):
        return written if not isinstance(value, str) else None
    if len(written) > _LONGEST_PARSED:
        return None
    if slot.kind == "number":
        if slot.parameter.many and re.fullmatch("[0-9]+,[0-9]{1,2}", written):
            return None  # two items or one?
        # A caller that sends "1.250" alone writes a decimal point, as JSON does.
        plain = (
            Span("number", 0, len(written), Decimal(written)) if _PLAIN_NUMBER.fullmatch(written) else None
        )
        span = plain or _sole_span(written, "number", clock)
        number, fit = number_for(span, slot) if span else (None, "")
        # A currency or unit that the tool knows nothing of would be lost.
        return (
            number
            if span
            and (not span.units or fit in ("same", "converted") or span.units[0].dimension == "percent")
            else None
        )
    return _temporal(profile, slot, written, clock) if slot.kind in TEMPORAL else None


def _temporal(profile: Profile, slot: Slot, written: str, clock: Clock) -> Any:
    if slot.parameter.format and slot.parameter.accepts(written):
        return written
    if slot.kind == "date" and not slot.layout:
        try:
            return datetime.fromisoformat(written).date().isoformat()
        except ValueError:
            pass
    span = _sole_span(written, "when", clock)
    if span is None or not span.value.readings:
        return None
    readings = span.value.readings
    if span.value.doubt == "direction" and (way := profile.direction.get(slot)):
        readings = (readings[way == "future"],)
    elif span.value.doubt == "direction" and not profile.tool.writes:
        readings = (nearest(readings, clock),)
    if len(readings) > 1:
        return None
    return read_period(readings[0], slot, clock, paired=profile.partner(slot) is not None)[0]


def _sole_span(written: str, kind: str, clock: Clock) -> Span | None:
    request = Request(Text(written), clock)
    whole = (0, len(request.text.plain))
    return next(
        (span for span in request.spans if span.kind == kind and (span.start, span.end) == whole), None
    )
