"""What a request and its right call can teach: a template and an example, neither holding a secret."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import Any, Literal

from pydantic import BaseModel

from reach_router.catalog.schema import put_value, value_at
from reach_router.catalog.tool import Example, Tool
from reach_router.language.lexicon import is_light
from reach_router.language.phrases import Phrases
from reach_router.language.text import fold
from reach_router.matching.arguments.grounding import (
    Grounding,
    ground,
    is_default,
    same_value,
    takes_a_name,
    words_behind,
)
from reach_router.matching.arguments.guards.hedges import hedge_findings
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.slots import CHOICES, TEMPORAL, Slot
from reach_router.matching.arguments.stated_call import FIRM, StatedCall, ToolRequest
from reach_router.matching.rules import extents
from reach_router.routing.learning.matching import readings, words_digest
from reach_router.routing.learning.template import (
    GAP_MARK,
    LONGEST_REQUEST,
    Gap,
    Template,
    request_digest,
    schema_digest,
)

Evidence = Literal["success", "case", "confirmation", "correction"]

# An example makes its words ordinary for the tool, in any request. So it may raise no other doubts.
_HARMLESS_IN_AN_EXAMPLE = frozenset({"no_action", "other_action", "question", "reported_action"})


class Generalization(BaseModel):
    """A template and an example drawn from one request, or a note on why there is none."""

    template: Template | None = None
    example: Example | None = None
    note: str | None = None  # why there is no template, or only a narrow one


class Unteachable(Exception):
    """A request from which no safe template can be made."""


def generalize(
    tool_request: ToolRequest,
    arguments: dict[str, Any],
    evidence: Evidence,
    answered: Collection[str] = (),
    secrets: Collection[str] = (),
) -> Generalization:
    """`answered` parameters came from a later answer. `secrets` are words that another reading hid."""
    tool, text = tool_request.profile.tool, tool_request.request.text
    if len(text.plain) > LONGEST_REQUEST or GAP_MARK in text.plain:
        return Generalization(note=f"only plain requests of up to {LONGEST_REQUEST} characters are learned")
    grounding = ground(tool_request.span_reader, arguments)
    if any(_is_a_position(tool_request, offer) for offer in grounding.offers):
        return Generalization(note="it names a thing by its position, which is not its id")
    general = _generalize(tool_request, arguments, grounding, evidence, answered)
    if general.template is None and evidence == "correction":
        general = _for_this_request(tool_request, arguments, grounding, general)
    return _without(general, [*secrets, *secrets_of(tool, arguments)])


def _generalize(
    tool_request: ToolRequest,
    arguments: dict[str, Any],
    grounding: Grounding,
    evidence: Evidence,
    answered: Collection[str],
) -> Generalization:
    try:
        fixed = _fixed(tool_request.profile.tool, grounding, answered)
        call = StatedCall(tool_request, grounding.offers, grounding.assembled | fixed)
        codes = {finding.code for finding in call.findings()}
        if codes & REFUSALS:
            raise Unteachable(f"the request raises {min(codes & REFUSALS)}, which no template overrules")
        # "If it is 3pm in Oslo, what is it in Lima?" has no real condition, and a read can do no harm by it.
        overrules = evidence == "correction" or (evidence == "case" and not tool_request.profile.tool.writes)
        if codes & FIRM and not overrules:
            raise Unteachable(f"the request raises {min(codes & FIRM)}, which only a correction overrules")
    except Unteachable as reason:
        return Generalization(note=str(reason))
    general = Generalization()
    # From "don't ship it", an example would teach that shipping is cancelling.
    if not fixed and codes <= _HARMLESS_IN_AN_EXAMPLE and not any(hedge_findings(call.binding.reading)):
        general.example = _example(tool_request, call)
    try:
        general.template = _template(tool_request, call, fixed, arguments)
    except Unteachable as reason:
        general.note = str(reason)
    return general


def _for_this_request(
    tool_request: ToolRequest, arguments: dict[str, Any], grounding: Grounding, failed: Generalization
) -> Generalization:
    """Values that cannot be read from like requests may still be what these very words always mean."""
    profile, request = tool_request.profile, tool_request.request
    call = StatedCall(tool_request, grounding.offers, grounding.assembled)
    findings = sorted({(finding.code, finding.trigger) for finding in call.findings()})
    values = {slot: value_at(arguments, slot.parameter) for slot in profile.slots}
    is_dated = any(span.kind == "when" for span in request.values) or any(
        slot.kind in TEMPORAL for slot in grounding.unplaced
    )
    # Whose order "my order" is depends on who asks.
    is_unfounded = any(
        not is_default(slot, value)
        and (
            ((slot.kind == "id" or slot.sort == "identifier") and not takes_a_name(slot))
            or not words_behind(call.binding.reading, slot, value)
        )
        for slot, value in grounding.unplaced.items()
    )
    if profile.tool.sensitive or is_dated or is_unfounded or any(code in REFUSALS for code, _ in findings):
        return failed
    template = Template(
        wording=(request.text.lower[slice(*extents(request.text)[0])],),
        tool=profile.tool.id,
        fixed={slot.name: value for slot, value in values.items() if value is not None},
        schema_digest=schema_digest(profile.tool),
        excused=tuple(findings),
        request_digest=request_digest(request.text),
    )
    if not template.keys:
        return failed
    note = f"it holds for this very request and for no like one, since {failed.note}"
    return Generalization(template=template, example=failed.example, note=note)


def _is_a_position(tool_request: ToolRequest, offer: Offer) -> bool:
    """That "the second one" had the id 2, or "that one" the id 1, is chance."""
    spans = (span for span in tool_request.request.spans if span.overlaps(offer.start, offer.end))
    return offer.slot.sort == "identifier" and any(
        span.ordinal or (span.kind == "number" and span.weak) for span in spans
    )


def without_supplied(
    tool: Tool, text: str, arguments: dict[str, Any], routed: dict[str, Any], unstated: Mapping[str, str]
) -> dict[str, Any]:
    """The right call, less each value that the context gave the `routed` one, and will give the next."""
    stated = deepcopy(arguments)
    for name, leaf in tool.leaves.items():
        value = value_at(arguments, leaf)
        if (
            unstated.get(name) == "context"
            and value == value_at(routed, leaf)
            and fold(str(value)) not in fold(text)
        ):
            put_value(stated, leaf, None)
    return stated


def is_secret(tool: Tool, name: str) -> bool:
    return any(f"{name}.".startswith(f"{secret}.") for secret in tool.sensitive)


def secrets_of(tool: Tool, arguments: dict[str, Any]) -> list[str]:
    values = (value_at(arguments, leaf) for leaf in tool.leaves.values() if is_secret(tool, leaf.name))
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [str(item) for item in items if item is not None]


def _without(general: Generalization, secrets: list[str]) -> Generalization:
    """A secret may stand in the request a second time, where it is no argument."""
    words = [part for part in general.template.wording if isinstance(part, str)] if general.template else []
    if general.template and general.template.request_digest:
        words.append(fold(str(general.template.fixed)))
    if any(fold(secret) in part for secret in secrets for part in words):
        return Generalization(note="a sensitive value would be part of the template's wording")
    if general.example and any(fold(secret) in fold(general.example.text) for secret in secrets):
        general.example = None
    return general


def _fixed(tool: Tool, grounding: Grounding, answered: Collection[str]) -> dict[Slot, Any]:
    """Wording may imply a choice. Any other value must be read anew from each request."""
    fixed = {}
    for slot, value in grounding.unplaced.items():
        partly = any(slot in offer.values for offer in grounding.offers)
        if slot.kind in CHOICES and not (partly or slot.name in answered or is_secret(tool, slot.name)):
            fixed[slot] = value
        elif not is_default(slot, value):
            raise Unteachable(f"the request does not state {slot.name}, and values are never reused")
    return fixed


def _example(tool_request: ToolRequest, call: StatedCall) -> Example | None:
    tool, text = tool_request.profile.tool, tool_request.request.text
    hidden = [offer for offer in call.binding.best.offers if is_secret(tool, offer.slot.name)]
    if not hidden:
        return Example(text=text.plain.strip(), arguments=call.arguments)
    kept = list(text.plain)
    for offer in hidden:
        kept[offer.start : offer.end] = " " * (offer.end - offer.start)
    # Unlabelled, or the tagger would learn that this wording gives no secret.
    return Example(text=rest) if (rest := " ".join("".join(kept).split())) else None


def _template(
    tool_request: ToolRequest, call: StatedCall, fixed: dict[Slot, Any], arguments: dict[str, Any]
) -> Template:
    tool = tool_request.profile.tool
    template = Template(
        wording=_wording(tool_request, list(call.binding.best.offers)),
        tool=tool.id,
        fixed={slot.name: value for slot, value in fixed.items()},
        schema_digest=schema_digest(tool),
    )
    telling = any(key.startswith("<") or not is_light(key) for key in template.keys)
    if not template.keys or (template.has_free_words and not telling):
        raise Unteachable("without its values, the request has no words to know it by")
    again = (
        one
        for one in readings(template, tool_request, wary=False)
        if _says_the_same(tool_request, one, arguments)
    )
    if (reread := next(again, None)) is None:
        raise Unteachable("its values cannot be read from the request again")
    update = {
        "excused": tuple(sorted({(finding.code, finding.trigger) for finding in reread.findings()})),
        "words_digest": words_digest(reread) if template.has_free_words and not tool.sensitive else "",
    }
    return template.model_copy(update=update)


def _says_the_same(tool_request: ToolRequest, call: StatedCall, arguments: dict[str, Any]) -> bool:
    for slot in tool_request.profile.slots:
        read, wanted = call.values.get(slot), value_at(arguments, slot.parameter)
        if not same_value(read, wanted) and not (read is None and is_default(slot, wanted)):
            return False
    return True


def _wording(tool_request: ToolRequest, offers: list[Offer]) -> tuple[str | Gap, ...]:
    lower = tool_request.request.text.lower
    places = places_of(tool_request, offers)
    first, last = extents(tool_request.request.text)[0]
    copied = min([first, *(start for start, _, _ in places)])
    wording: list[str | Gap] = []
    for start, end, gap in places:
        if len(Phrases({lower[start:end]: None}).find(lower)) > 1:
            raise Unteachable(f"the words of {gap.parameters[0]} stand twice, so their place is not known")
        wording += [lower[copied:start], gap]
        copied = end
    return (*wording, lower[copied:last])


def places_of(tool_request: ToolRequest, offers: list[Offer]) -> list[tuple[int, int, Gap]]:
    places: list[tuple[int, int, Gap]] = []
    for offer in offers:
        start, end = offer.start, offer.end
        # The unit stays wording if it is in doubt, and is another gap if it is a currency.
        shared = any(other is not offer and other.start < end and start < other.end for other in offers)
        if offer.source == "number" and (offer.doubt or shared):
            start, end = (offer.occupies & -offer.occupies).bit_length() - 1, offer.occupies.bit_length()
        gap = _gap(tool_request, offer)
        if places and offer.slot.parameter.many and places[-1][2].parameters == gap.parameters:
            start = places.pop()[0]
        places.append((start, end, gap))
    return sorted(places, key=lambda place: place[0])


def _gap(tool_request: ToolRequest, offer: Offer) -> Gap:
    parameters = tuple(slot.name for slot in offer.values)
    is_free = offer.slot.kind in ("text", "id") and not takes_a_name(offer.slot)
    if is_free and tool_request.span_reader.span_at(offer.start, offer.end) is None:
        width = len(tool_request.request.tokens_in(offer.start, offer.end))
        secret = is_secret(tool_request.profile.tool, offer.slot.name)
        return Gap(parameters=parameters, form="words", width=1 if secret else width)
    return Gap(parameters=parameters, form="figure" if offer.doubt else "value")
