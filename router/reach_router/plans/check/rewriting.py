"""Changing the text of a plan's expressions, and nothing else of it."""

import json
import re
from collections.abc import Callable
from typing import Any

from reach_router.core.plan import Plan, Step
from reach_router.plans.check import references
from reach_router.plans.check.expressions import STRING
from reach_router.plans.check.node import input_of, inputs_scope

_INPUT = re.compile(rf"{STRING}|(?<![\w.])inputs(?:\.(\w+)|\[({STRING})\])")


def rewritten(text: str, of_words: Callable[[str], str], of_cel: Callable[[str], str]) -> str:
    """`of_words` gives the text around the references as a plan writes it."""
    return "".join(
        of_words(piece) if isinstance(piece, str) else f"${{{of_cel(piece.source)}}}"
        for piece in references.pieces(text)
    )


def with_expressions(step: Step, of_cel: Callable[[str], str]) -> dict[str, Any]:
    """The step's condition and, if that is CEL too, its loop's list."""
    written = {"when": step.when, "for_each": step.for_each}
    return {key: of_cel(references.bare(cel).source) for key, cel in written.items() if isinstance(cel, str)}


def inlined(plan: Plan) -> Plan:
    """The same plan with its values written where they are used, and no inputs."""
    values = inputs_scope(plan)["inputs"]

    def of_cel(source: str) -> str:
        return _INPUT.sub(
            lambda found: (
                json.dumps(values[found[1] or found[2][1:-1]], ensure_ascii=False)
                if found[1] or found[2]
                else found[0]
            ),
            source,
        )

    def of_value(value: Any) -> Any:
        if isinstance(value, dict):
            given = {key: one for key, one in value.items() if values.get(input_of(one), one) is not None}
            return {key: of_value(one) for key, one in given.items()}
        if isinstance(value, list):
            return list(map(of_value, value))
        if name := input_of(value):
            return references.literal(values[name])
        return rewritten(value, references.literal, of_cel) if isinstance(value, str) else value

    steps = []
    for step in plan.steps:
        update = {"arguments": of_value(step.arguments), "for_each": step.for_each}
        if isinstance(step.for_each, list):
            update["for_each"] = of_value(step.for_each)
        steps.append(step.model_copy(update=update | with_expressions(step, of_cel)))
    return plan.model_copy(update={"steps": tuple(steps), "inputs": {}, "optional_inputs": ()})
