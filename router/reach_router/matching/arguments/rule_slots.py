"""The arguments of a rule's match, if its slots hold values and nothing more."""

from typing import Any

from reach_router.catalog.schema import nest
from reach_router.language.actions import action_kinds
from reach_router.language.lexicon import is_function
from reach_router.language.request import Request
from reach_router.language.text import is_han
from reach_router.language.words import stem
from reach_router.matching.arguments.normalizer import normalize, normalize_value
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.validation import check
from reach_router.matching.rules import RuleMatch

_GUARDED = frozenset({"prohibition", "supposition", "condition", "alternative", "retraction", "withdrawal"})


def rule_arguments(profile: Profile, match: RuleMatch, request: Request) -> dict[str, Any] | None:
    """`None` where a slot does not validate: the rule then yields."""
    outcome = arguments_or_objection(profile, match, request)
    return None if isinstance(outcome, str) else outcome


def arguments_or_objection(profile: Profile, match: RuleMatch, request: Request) -> dict[str, Any] | str:
    """The arguments, or else why the rule yields."""
    values = {}
    for name, (start, end) in match.slots.items():
        slot = profile.by_name[name]
        quoted = (
            next(
                (
                    span
                    for span in request.spans
                    if span.kind == "quoted" and (span.start, span.end) == (start, end)
                ),
                None,
            )
            if not request.text.plain[start].isalnum()
            else None
        )
        written = quoted.value if quoted else request.text.words(start, end).strip()
        value = normalize_value(
            profile,
            slot,
            written.removeprefix("#") if slot.kind in ("id", "number") else written,
            request.clock,
        )
        items = value if slot.parameter.many else [value]
        if not all(map(slot.parameter.accepts, items)):
            return f"{{{name}}} would be {written!r}, which is not a value of it"
        if not quoted and says_more(slot, items, request, start, end):
            return f"{{{name}}} would be {written!r}, which says more than a value"
        values[slot.parameter] = value
    fixed = {
        profile.by_name[name].parameter: value
        for name, value in match.rule.fixed.items()
        if name in profile.by_name
    }
    objects = {name: value for name, value in match.rule.fixed.items() if name not in profile.by_name}
    arguments = nest(fixed | values)
    for name, value in objects.items():
        arguments[name] = value | arguments.get(name, {}) if isinstance(value, dict) else value
    arguments = normalize(profile, arguments, request.clock)
    errors = [f"{name}: {cause}" if name else cause for name, cause in check(profile, arguments).errors]
    return f"the arguments fail the schema ({errors[0]})" if errors else arguments


def says_more(slot: Slot, items: list[Any], request: Request, start: int, end: int) -> bool:
    """Any string validates as a string, so "12 and delete them" needs a closer look."""
    if slot.kind == "id":
        loose = not slot.parameter.pattern and slot.sort != "phone"
        return loose and any(
            not item or " " in item or "，" in item or is_function(item.lower()) or _mixes_scripts(item)
            for item in map(str, items)
        )
    if slot.kind != "text" or request.is_plain(start, end):
        return False
    for cue in request.cues:
        if start <= cue.start and cue.end <= end:
            following = next(request.words_in(cue.end, end), "")
            if cue.value & _GUARDED or ("conjunction" in cue.value and action_kinds(stem(following))):
                return True
            if cue.start == start and "negation" in cue.value:
                return True
    return any(
        start < clause.start < end and action_kinds(stem(next(request.words_in(clause.start, end), "")))
        for clause in request.clauses
    )


def _mixes_scripts(item: str) -> bool:
    return any(map(is_han, item)) and any(char.isascii() for char in item)
