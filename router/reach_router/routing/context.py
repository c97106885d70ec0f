"""The caller's context: values for the parameters that a request leaves unsaid."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from reach_router.catalog.kinds import ID, kind_of, noun_of, reference_words
from reach_router.catalog.schema import Parameter, put_value, value_at
from reach_router.core.decision import Decision, Origin
from reach_router.core.errors import InputError
from reach_router.core.plan import Plan
from reach_router.core.settings import Limits
from reach_router.language.lexicon import invert, words
from reach_router.language.phrases import Phrases
from reach_router.matching.arguments.binding import Binding
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.normalizer import normalize_value
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot
from reach_router.plans.check.references import literal
from reach_router.routing.references.wording import RequestWords

if TYPE_CHECKING:
    from reach_router.routing.pipeline import Pipeline

_BYTES_A_CHARACTER = 4
_LEFT_UNSAID = 0.7  # the binder's probability, below which the request may state the value after all
_POINTING_BACK = ("there", "one", "any", "owning_one", "owning_any", "pointing")
_FROM_CONTEXT = Origin(words="", start=0, end=0, source="context")


def checked_context(context: object, limits: Limits) -> dict[str, Any]:
    """As JSON values of its own."""
    if not isinstance(context, Mapping) or not all(isinstance(name, str) for name in context):
        raise InputError("context must be a mapping of parameter names to values")
    try:
        encoded = to_json(dict(context))
        values: dict[str, Any] = from_json(encoded, allow_inf_nan=False)
    except (PydanticSerializationError, ValueError) as error:
        raise InputError(f"the context is not JSON values: {error}") from None
    if len(encoded) > (most := _BYTES_A_CHARACTER * limits.request_chars):
        raise InputError(
            f"the context is larger than a request can be, which is {most:,} bytes (limits.request_chars)"
        )
    return values


def value_for(context: Mapping[str, Any], leaf: Parameter) -> Any:
    return context[leaf.name] if leaf.name in context else value_at(dict(context), leaf)


def with_context(draft: Decision, profile: Profile, pipeline: "Pipeline") -> Decision:
    """A parameter that is in doubt was spoken of, and so stays open."""
    arguments, origins, issues = deepcopy(draft.arguments), dict(draft.trace.arguments), list(draft.issues)
    doubted = {issue.parameter for issue in issues}
    for slot in profile.slots:
        value = value_for(pipeline.situation.context, slot.parameter)
        if value is None or slot.name in doubted or value_at(arguments, slot.parameter) is not None:
            continue
        value = normalize_value(profile, slot, value, pipeline.request.clock)
        put_value(arguments, slot.parameter, value)
        origins[slot.name] = _FROM_CONTEXT
        if said := _words_for(slot, draft, profile, pipeline):
            language, options = pipeline.request.text.language, [*_earlier_value(slot, pipeline), value]
            issues.append(
                make_issue("uncertain_value", language, words=said, parameter=slot.name, options=options)
            )
    trace = draft.trace.model_copy(update={"arguments": origins})
    return draft.model_copy(update={"arguments": arguments, "issues": issues, "trace": trace})


def without_context(arguments: dict[str, Any], unstated: Mapping[str, str], path: str = "") -> dict[str, Any]:
    """What the request itself gave, which is all that its wording may teach."""
    return {
        key: without_context(value, unstated, f"{path}{key}.") if isinstance(value, dict) else value
        for key, value in arguments.items()
        if unstated.get(path + key) != "context"
    }


def plan_with_context(plan: Plan, pipeline: "Pipeline") -> Plan:
    steps = []
    for step in plan.steps:
        arguments = deepcopy(step.arguments)
        for leaf in (
            pipeline.snapshot.catalog[step.tool].leaves.values()
            if step.tool in pipeline.snapshot.catalog
            else ()
        ):
            value = value_for(pipeline.situation.context, leaf)
            is_whole = not isinstance(arguments.get(leaf.path[0], {}), dict)  # a reference gives an object
            if value is not None and not is_whole and value_at(arguments, leaf) is None:
                put_value(arguments, leaf, literal(value))
        steps.append(step.model_copy(update={"arguments": arguments}))
    return plan.model_copy(update={"steps": tuple(steps)})


def _words_for(slot: Slot, draft: Decision, profile: Profile, pipeline: "Pipeline") -> str | None:
    """Words that no argument took and that may be this one's, such as the Hooli of "archive Hooli"."""
    text = pipeline.match.request.text
    if draft.stage != "retrieval" or draft.text != text.original:
        return None
    binding, kind = pipeline.binding(profile.tool.id), kind_of(slot.name, profile.tool)
    if slot in binding.alternatives and binding.certainty(slot) < _LEFT_UNSAID:
        offer = binding.likeliest_offer(slot)
        if not binding.reading.is_bound(offer.start, offer.end):
            return text.words(offer.start, offer.end)
    nouns = [kind.noun, *slot.name_stems[:-1]]
    wording = RequestWords(pipeline.match.request, [profile], nouns)
    was_another = bool(_earlier_value(slot, pipeline))
    if other := next(_other_than_the_context(wording, binding, nouns, was_another=was_another), None):
        return text.words(*other)
    for start, end, marked in wording.guesses:
        if binding.reading.is_bound(start, end) or binding.reading.segment_at(start).talk:
            continue
        is_labelled = any(
            wording.noun_after(end, one) or wording.noun_before(start, one) is not None for one in nouns
        )
        is_the_object = profile.tool.writes and slot.parameter.required and kind.noun == noun_of(profile.tool)
        if is_labelled or (kind.key == ID and (marked or is_the_object)):
            return text.words(start, end)
    return None


def _other_than_the_context(
    wording: RequestWords, binding: Binding, nouns: list[str], *, was_another: bool
) -> Iterator[tuple[int, int]]:
    """Words that name no value, and yet rule this one out: "another service", "everywhere", "there"."""
    for start, end, roles in _phrases().find_all(wording.lower):
        if binding.reading.is_bound(start, end) or binding.reading.segment_at(start).talk:
            continue
        beside = {one.word for one in (wording.word_before(start), wording.word_after(end)) if one}
        points_back = not roles.isdisjoint(_POINTING_BACK) and beside.isdisjoint(words("copula"))
        if "not_that_alone" in roles or (points_back and was_another):
            yield start, end
        elif "not_that" in roles:
            yield from ((start, last) for noun in nouns if (last := wording.noun_after(end, noun)))


def _earlier_value(slot: Slot, pipeline: "Pipeline") -> list[Any]:
    """The one that the earlier call took, unless the context has the same."""
    earlier, context = pipeline.situation.earlier, pipeline.situation.context
    value = value_at(earlier.arguments, slot.parameter) if earlier else None
    origin = earlier.trace.arguments.get(slot.name) if earlier else None
    is_the_same = str(value) == str(value_for(context, slot.parameter)) or origin == _FROM_CONTEXT
    return [] if value is None or is_the_same else [value]


@cache
def _phrases() -> Phrases[frozenset[str]]:
    roles = ("not_that", "not_that_alone", *_POINTING_BACK)
    return Phrases(invert({role: reference_words(role) for role in roles}))
