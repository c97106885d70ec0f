"""A plan that someone else worked out, with each value traced to the request and made an input."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from reach_router.catalog.kinds import reference_words
from reach_router.catalog.schema import nest, value_at
from reach_router.core.plan import Plan, Step
from reach_router.language.request import Request
from reach_router.language.spans import Span, mask
from reach_router.language.text import fold
from reach_router.matching.arguments.grounding import ground, is_default, lists_names, same_value
from reach_router.matching.arguments.guards.hedges import PROSE
from reach_router.matching.arguments.normalizer import normalize
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import CHOICES, TEMPORAL, Slot
from reach_router.matching.arguments.stated_call import ToolRequest
from reach_router.plans.check import references
from reach_router.plans.check.constants import Constant, Constants
from reach_router.plans.check.node import StepNode
from reach_router.plans.check.rewriting import inlined, with_expressions


class StatedStep(NamedTuple):
    """One step of a plan, with where the request states its arguments."""

    tool_request: ToolRequest
    offers: list[Offer]  # of the arguments that became inputs
    inputs: dict[str, str]  # by parameter
    settled: dict[Slot, Any]  # the arguments that are known and stay as they are


class Lifted:
    """`plan` must have passed the check."""

    def __init__(self, plan: Plan, request: Request, request_for: Callable[[str], ToolRequest]) -> None:
        plain = inlined(plan)
        self.request = request
        self._values: dict[str, Any] = {}
        self.constants = Constants(request, self._add_input)
        self.dependent = any(
            step.when or step.for_each or StepNode(step, plain).reads for step in plain.steps
        )
        self.infers = False  # a choice that no words state
        self._bound = 0
        claims = [dict(_known_arguments(step, request_for(step.tool))) for step in plain.steps]
        chosen = [value for known in claims for slot, value in known.items() if not is_default(slot, value)]
        self.steps = [
            self._stated(request_for(step.tool), known, chosen)
            for step, known in zip(plain.steps, claims, strict=True)
        ]
        # After all arguments, since a condition or a message may repeat one.
        steps = tuple(map(self._step, plain.steps, self.steps))
        self.plan = Plan(inputs=self._values, steps=steps, timeout_ms=plain.timeout_ms)

    @property
    def bound(self) -> int:
        """The mask of the words that the plan takes as values."""
        bound = self._bound
        places: list[Constant | Span] = [*self.constants.stated, *self.constants.counts]
        for place in places:
            bound |= mask(place.start, place.end)
        return bound

    @property
    def left_out(self) -> list[Span]:
        """The request's values that the plan lacks. One that is said twice need be taken only once."""
        bound, lower = self.bound, self.request.text.lower
        taken = {
            lower[one.start : one.end] for one in self.request.values if bound & mask(one.start, one.end)
        }
        return [span for span in self.request.values if lower[span.start : span.end] not in taken]

    def _add_input(self, name: str, value: Any) -> str:
        stem = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
        names = (f"{stem}{number if number > 1 else ''}" for number in range(1, len(self._values) + 2))
        free = next(one for one in names if one not in self._values)
        self._values[free] = value
        return free

    def _stated(self, tool_request: ToolRequest, known: dict[Slot, Any], chosen: list[Any]) -> StatedStep:
        # A default limit of 20 has nothing to do with the 20 that another step refunds.
        defaults = {
            slot: value
            for slot, value in known.items()
            if is_default(slot, value) and any(same_value(value, other) for other in chosen)
        }
        claimed = {slot: value for slot, value in known.items() if slot not in defaults}
        grounding = ground(
            tool_request.span_reader, nest({slot.parameter: value for slot, value in claimed.items()})
        )
        stated = StatedStep(tool_request, [], {}, defaults)
        for offer in grounding.offers:
            if offer.slot in grounding.unplaced:
                continue
            self._bound |= mask(offer.start, offer.end)
            if not offer.values.keys() <= claimed.keys():
                self.constants.unstated.append(tool_request.request.text.words(offer.start, offer.end))
            elif self._is_wording(tool_request, offer):
                stated.settled[offer.slot] = claimed[offer.slot]
            else:
                stated.offers.append(offer)
        for offer in stated.offers:
            for slot in (slot for slot in offer.values if slot.name not in stated.inputs):
                stated.inputs[slot.name] = self._add_input(slot.parameter.path[-1], claimed[slot])
                if isinstance(claimed[slot], str) and slot.kind not in TEMPORAL:
                    self.constants.names.setdefault(fold(claimed[slot]), stated.inputs[slot.name])
        for slot, lacking in grounding.unplaced.items():
            implied = slot.kind in CHOICES and not lists_names(slot)
            self.infers |= implied and not is_default(slot, claimed[slot])
            if implied or is_default(slot, claimed[slot]):
                stated.settled[slot] = claimed[slot]
            elif slot.sort not in PROSE or slot.kind != "text":
                self.constants.unstated.append(str(lacking))
        return stated

    def _is_wording(self, tool_request: ToolRequest, offer: Offer) -> bool:
        """ "Unpaid" may be the condition and "reminder" the action, so a like request must say the same."""
        slot = offer.slot
        if slot.kind in CHOICES:
            return self.dependent and not lists_names(slot)
        before = list(tool_request.request.words_in(0, offer.start))[-1:]
        return (
            self.dependent
            and slot.sort in PROSE
            and reference_words("naming").isdisjoint(before)
            and not tool_request.span_reader.span_at(offer.start, offer.end)
        )

    def _step(self, step: Step, stated: StatedStep) -> Step:
        update = with_expressions(step.model_copy(update={"when": None}), self.constants.in_cel)
        if step.when:
            update["when"] = self.constants.in_cel(references.bare(step.when).source, tests=True)
        if isinstance(step.for_each, list):
            update["for_each"] = self.constants.in_value(step.for_each, None)
        update |= {"arguments": self._arguments(step.arguments, stated, ""), "description": None}
        return step.model_copy(update=update)

    def _arguments(self, written: dict[str, Any], stated: StatedStep, path: str) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for key, value in written.items():
            name, slot = path + key, stated.tool_request.profile.by_name.get(path + key)
            if name in stated.inputs:
                arguments[key] = f"${{inputs.{stated.inputs[name]}}}"
            elif slot in stated.settled:
                arguments[key] = references.literal(stated.settled[slot])
            elif slot is None and isinstance(value, dict):
                arguments[key] = self._arguments(value, stated, f"{name}.")
            else:
                arguments[key] = self.constants.in_value(value, slot)
        return arguments


def _known_arguments(step: Step, tool_request: ToolRequest) -> Iterator[tuple[Slot, Any]]:
    """Those that hold no reference, normalized. A structure's parts are traced one by one."""
    written = {
        slot: references.filled(value, {})
        for slot in tool_request.profile.slots
        if (value := value_at(step.arguments, slot.parameter)) is not None
        if slot.kind != "structure" and not references.within(value)
    }
    given = nest({slot.parameter: value for slot, value in written.items()})
    arguments = normalize(tool_request.profile, given, tool_request.request.clock)
    return ((slot, value_at(arguments, slot.parameter)) for slot in written)
