"""Some words of a request, taken as a value just as they are written."""

import re
from collections.abc import Iterator
from typing import Any

from reach_router.language.codes import code_of
from reach_router.language.literals.enclosed import parse_json
from reach_router.language.spans import Span
from reach_router.language.zones import zone_named
from reach_router.matching.arguments.normalizer import in_accepted_case
from reach_router.matching.arguments.offers.offer import Doubt, Offer
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tool_view import ToolView

_ENTRY = re.compile(
    r"""["']?([^\s=:"']+)["']?(?: ?(?:->|=>|::|[=:]) ?| (?:set to|to|of|is|as) | )["']?(.*?)["']?"""
)
_BETWEEN_ENTRIES = re.compile(r"(?:[,，、;]| and)+ ?| (?=[\w.-]+=)")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,15})?")
_CRON = re.compile(r"^cron |cron (?:expression|schedule|string|syntax)|field cron", re.IGNORECASE)


def written_offer(view: ToolView, slot: Slot, start: int, end: int) -> Offer:
    """With a doubt, and no value, if the slot does not take these words."""
    request = view.request
    spans = [span for span in request.spans if (start, end) in ((span.start, span.end), span.figure)]
    quoted = next((span for span in spans if span.kind == "quoted"), None)
    literal = next((span for span in spans if span.kind in ("code", "url", "email", "json")), None)
    words = view.text.words(start, end).strip()
    value, source = (quoted.value, "quoted") if quoted else (words, "text")
    if literal and not quoted and literal.kind != "json":
        value, source = literal.value, "id" if literal.kind == "code" else literal.kind
    start, end = (quoted.start, quoted.end) if quoted else (start, end)
    declared = [
        term
        for hit in view.terms_in(start, end)
        if (hit.start, hit.end) == (start, end)
        for term in hit.value
        if term.slot is slot and (term.source == "synonym" or str(term.value).lower() != words.lower())
    ]
    if declared:
        return Offer({slot: declared[0].value}, start, end, declared[0].source)
    value = _converted(slot, value, spans, is_quoted=quoted is not None)
    if view.profile.example_stats.shapes.get(slot) == {"9"} and isinstance(value, str):
        value = _digits(value, spans) or value
    if isinstance(value, dict | list):
        source = "json" if literal and literal.kind == "json" else "entry"
    elif slot.kind == "id" and source in ("text", "id"):
        source = "pattern" if slot.parameter.pattern else "id"
    whole_list = source == "json" and slot.parameter.many and isinstance(value, list)
    if value is None or not all(map(slot.parameter.accepts, value if whole_list else [value])):
        return Offer({slot: None}, start, end, source, Doubt("invalid_value"))
    return Offer({slot: value}, start, end, source)


def _converted(slot: Slot, words: str, spans: list[Span], *, is_quoted: bool) -> Any:
    types = slot.parameter.types
    if words[:1] in "[{" and (slot.parameter.many or not types or types & {"object", "array"}):
        structure = parse_json(words)
        if structure is not None and (isinstance(structure, list) or types != {"string"}):
            is_one_row = (
                "array" in types
                and isinstance(structure, list)
                and structure
                and not isinstance(structure[0], list)
            )
            return [structure] if is_one_row and slot.parameter.many else structure
    if slot.kind == "structure":
        if "array" in types:
            return [_scalar(cell.strip(" \"'")) for cell in re.split(r"[,，、]", words)]
        entries = [_ENTRY.fullmatch(part) for part in _BETWEEN_ENTRIES.split(words)]
        values = slot.parameter.schema.get("additionalProperties")
        as_text = isinstance(values, dict) and values.get("type") == "string"
        found = {entry[1]: entry[2] if as_text else _scalar(entry[2]) for entry in entries if entry}
        return found if len(found) == len(entries) else None
    if slot.unwanted_marks:
        words = words.strip(slot.unwanted_marks) or words
    if slot.wants_code:
        return code_of(words, slot.wants_code)
    if _CRON.search(f"{slot.name} {slot.description}") and not re.search(r"[*@]", words):
        return None
    if slot.wants_zone:
        return zone_named(words) or (words if re.fullmatch(r"(?:UTC|GMT)?[-+][\d:]+", words) else None)
    if (
        not is_quoted
        and (not types or types & {"integer", "number"})
        and slot.parameter.accepts(_scalar(words))
    ):
        return _scalar(words)
    return _digits(words, spans) or in_accepted_case(slot, words) if slot.kind == "id" else words


def _digits(words: str, spans: list[Span]) -> str | None:
    """5521, however it is typed or spoken."""
    number = next((span for span in spans if span.kind == "number" and not span.units), None)
    if number is None:
        return None
    is_spoken = number.value is not None and words.isalpha()
    return number.digits or (str(number.value) if is_spoken else None)


def _scalar(words: str) -> Any:
    if _PLAIN_NUMBER.fullmatch(words):
        return float(words) if "." in words else int(words)
    return {"true": True, "false": False}.get(words, words)


def object_offers(view: ToolView) -> Iterator[Offer]:
    """Inline JSON whose keys are those of a nested object fills that object's slots."""
    for span in view.request.values:
        if span.kind != "json" or not isinstance(span.value, dict) or not span.value:
            continue
        for parent in dict.fromkeys(slot.parameter.path[:-1] for slot in view.profile.slots):
            inner = {
                slot.parameter.path[-1]: slot
                for slot in view.profile.slots
                if slot.parameter.path[:-1] == parent
            }
            if span.value.keys() <= inner.keys() and None not in span.value.values():
                yield Offer(
                    {inner[key]: value for key, value in span.value.items()}, span.start, span.end, "json"
                )
