"""Reading a plan template's inputs from a request."""

from functools import cache
from itertools import islice
from typing import Any

from reach_router.plans.check.constants import read_span
from reach_router.routing.learning.gaps import GapReader, Room
from reach_router.routing.learning.splits import MOST_SPLITS, Binds, splits, words_in_order
from reach_router.routing.learning.template import Gap, PlanTemplate, Template, Use
from reach_router.routing.learning.units import units_of


def input_readings(template: PlanTemplate, binds: Binds) -> list[dict[str, Any]]:
    """Each way in which the request is the template's wording, with nothing but values in its gaps."""
    if not words_in_order(template, units_of(binds.request.text)):
        return []

    @cache
    def read(number: int, room: Room) -> list[tuple[str, Any]] | None:
        found: list[tuple[str, Any]] = []
        for use in template.uses[number]:
            values = (
                _argument(template, number, use, room, binds) if use.tool else _constant(use, room, binds)
            )
            if not values:
                return None
            found += zip(use.inputs, values, strict=True)
        return found

    readings = []
    for pairs in islice(splits(template, binds.request, read), MOST_SPLITS):
        inputs = dict(pairs)
        if all(inputs[name] == value for name, value in pairs) and inputs not in readings:
            readings.append(inputs)
    return readings


def _argument(template: PlanTemplate, number: int, use: Use, room: Room, binds: Binds) -> list[Any]:
    """As a template of the step's tool alone would read it."""
    tool_request = binds.tool_request(use.tool)
    own = [next((one for one in uses if one.tool == use.tool), None) for uses in template.uses]
    own[number] = use
    parameters = iter(one.parameters if one else () for one in own)
    wording = tuple(
        part.model_copy(update={"parameters": next(parameters)}) if isinstance(part, Gap) else part
        for part in template.wording
    )
    alone = Template(wording=wording, tool=use.tool, schema_digest="")
    offers = GapReader(alone, tool_request, wary=True).read(number, room)
    if not offers:
        return []
    slots = [tool_request.profile.by_name[name] for name in use.parameters]
    if slots[0].parameter.many:
        return [[offer.values[slots[0]] for offer in offers]]
    return [offers[0].values[slot] for slot in slots]


def _constant(use: Use, room: Room, binds: Binds) -> list[Any]:
    """A number's unit is wording, since the plan does not convert it."""
    for span in binds.request.values_in(room.start, room.end)[:1]:
        start, end = span.figure if span.kind == "number" and span.figure else (span.start, span.end)
        if room.left <= start <= room.start and room.end <= end <= room.right:
            value = read_span(binds.request, span, use.reading)
            return [] if value is None else [value]
    return []
