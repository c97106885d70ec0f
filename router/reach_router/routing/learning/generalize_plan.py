"""What a request and its right plan can teach."""

from collections import defaultdict
from collections.abc import Iterator

from reach_router.catalog.schema import value_at
from reach_router.core.plan import Plan
from reach_router.language.lexicon import is_light
from reach_router.language.phrases import Phrases
from reach_router.language.text import fold
from reach_router.matching.rules import extents
from reach_router.plans.check import references
from reach_router.plans.check.lifting import Lifted
from reach_router.routing.learning.generalize import Generalization, Unteachable, is_secret, places_of
from reach_router.routing.learning.matching import refusal_of
from reach_router.routing.learning.plan_matching import input_readings
from reach_router.routing.learning.splits import Binds
from reach_router.routing.learning.template import (
    GAP_MARK,
    LONGEST_REQUEST,
    Gap,
    PlanTemplate,
    Use,
    tools_digest,
)

_Places = dict[tuple[int, int], list[tuple[Gap, Use]]]


def generalize_plan(plan: Plan, binds: Binds) -> Generalization:
    """`plan` must have passed the check."""
    plain = binds.request.text.plain
    if len(plain) > LONGEST_REQUEST or GAP_MARK in plain:
        return Generalization(note=f"only plain requests of up to {LONGEST_REQUEST} characters are learned")
    lifted = Lifted(plan, binds.request, binds.tool_request)
    try:
        if code := refusal_of((step.tool_request.profile.tool.id for step in lifted.steps), binds):
            raise Unteachable(f"the request raises {code}, which no template overrules")
        return Generalization(template=_template(lifted, binds))
    except Unteachable as reason:
        return Generalization(note=str(reason))


def _template(lifted: Lifted, binds: Binds) -> PlanTemplate:
    if lifted.constants.unstated or lifted.constants.is_dated:
        raise Unteachable("the plan holds a value that cannot be read from the request, and none is reused")
    places = _with_repeats(_places(lifted), lifted)
    lower = lifted.request.text.lower
    first, last = extents(lifted.request.text)[0]
    copied = min([first, *(start for start, _ in places)])
    wording: list[str | Gap] = []
    for (start, end), uses in sorted(places.items()):
        if start < copied or any(span.overlaps(start, end) for span in lifted.constants.counts):
            raise Unteachable("some words of the request stand for two different values of the plan")
        inputs = tuple(name for _, use in uses for name in use.inputs)
        wording += [lower[copied:start], uses[0][0].model_copy(update={"parameters": inputs})]
        copied = end
    for span in lifted.request.values:
        if span not in lifted.constants.counts and not any(span.overlaps(*place) for place in places):
            raise Unteachable("the plan does not use every value of the request")
    tools = list(
        {step.tool_request.profile.tool.id: step.tool_request.profile.tool for step in lifted.steps}.values()
    )
    template = PlanTemplate(
        wording=(*wording, lower[copied:last]),
        tool=" + ".join(tool.id for tool in tools),
        schema_digest=tools_digest(tools),
        plan=lifted.plan.model_copy(update={"inputs": dict.fromkeys(lifted.plan.inputs)}),
        uses=tuple(tuple(use for _, use in uses) for _, uses in sorted(places.items())),
    )
    if all(map(is_light, template.keys)) and not any(key.startswith("<") for key in template.keys):
        raise Unteachable("without its values, the request has no words to know it by")
    if input_readings(template, binds) != [lifted.plan.inputs]:
        raise Unteachable("its values cannot be read from the request again")
    _require_no_secret(template, lifted)
    return template


def _places(lifted: Lifted) -> _Places:
    places: _Places = defaultdict(list)
    for step in lifted.steps:
        for start, end, gap in places_of(step.tool_request, step.offers):
            inputs = tuple(step.inputs[name] for name in gap.parameters)
            use = Use(inputs=inputs, tool=step.tool_request.profile.tool.id, parameters=gap.parameters)
            places[start, end].append((gap, use))
    for constant in lifted.constants.stated:
        use = Use(inputs=(constant.input,), reading=constant.reading)
        places[constant.start, constant.end].append((Gap(parameters=(), form="value"), use))
    return places


def _with_repeats(places: _Places, lifted: Lifted) -> _Places:
    """Words that stand twice may be meant for either use, so a like request must repeat its own too."""
    request, repeated = lifted.request, dict(places)
    for (start, end), uses in places.items():
        for hit in Phrases({request.text.lower[start:end]: None}).find(request.text.lower):
            inside = request.values_in(hit.start, hit.end)
            whole = all(
                hit.start <= one.start <= one.end <= hit.end or one.figure == hit[:2] for one in inside
            )
            if whole and (hit.start, hit.end) != (start, end):
                repeated[hit.start, hit.end] = [*repeated.get((hit.start, hit.end), ()), *uses]
    return repeated


def _require_no_secret(template: PlanTemplate, lifted: Lifted) -> None:
    kept = fold(" ".join(part for part in template.wording if isinstance(part, str)))
    kept += fold(str([(step.arguments, step.when, step.for_each) for step in template.plan.steps]))
    for step, written in zip(lifted.steps, lifted.plan.steps, strict=True):
        for slot in step.tool_request.profile.slots:
            if not is_secret(step.tool_request.profile.tool, slot.name):
                continue
            if slot.name in step.inputs:
                values = _items(lifted.plan.inputs[step.inputs[slot.name]])
                is_kept = any(fold(value) in kept for value in values)
            else:
                given = value_at(written.arguments, slot.parameter)
                is_kept = given is not None and references.sole(given) is None
            if is_kept:
                raise Unteachable("a sensitive value would be part of the template")


def _items(value: object) -> Iterator[str]:
    return map(str, value if isinstance(value, list) else [value])
