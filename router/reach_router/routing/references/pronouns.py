"""Pronouns and positions, and the things of an earlier call that they may point to."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.kinds import ID, Kind, kind_of, noun_of, reference_words, row_schema
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Result, Returned
from reach_router.core.runs import PlanResult
from reach_router.language.lexicon import invert, is_function, words
from reach_router.language.phrases import Phrases, leftmost_longest
from reach_router.language.request import Request
from reach_router.language.text import is_han
from reach_router.language.words import split_name
from reach_router.routing.references.directory import MOST_OPTIONS, Thing, field_of, is_in_reach, names_of
from reach_router.routing.references.listings import may_have_more, rows_of
from reach_router.routing.references.mention import (
    Referent,
    Selection,
    ThingMention,
    calls_of,
    items_of,
    kind_listed,
    kinds_taken,
)
from reach_router.routing.references.wording import RequestWords

_MOST_RETURNED = 50
_ROLES = ("one", "any", "several", "owning_one", "owning_any", "pointing", "pointing_several", "bare", "last")
_NO_ROW = _MOST_RETURNED  # a position
UNCLEAR = "unclear_reference"


class Pronoun(NamedTuple):
    """ "It", "them", "that customer" or "the second one"."""

    start: int
    end: int
    number: str  # "one", "several" or "any"
    noun: str | None = None
    position: int | None = None  # from 0, or from -1 for the last
    owns: bool = False


@cache
def _phrases() -> Phrases[frozenset[str]]:
    return Phrases(invert({role: reference_words(role) for role in _ROLES}))


def may_point(request: Request) -> bool:
    return bool(_phrases().find_all(request.text.lower)) or any(span.ordinal for span in request.spans)


def pronouns_in(wording: RequestWords, nouns: list[str]) -> list[Pronoun]:
    request, found = wording.request, list(_positions(wording, nouns))
    for start, end, roles in leftmost_longest(_phrases().find_all(wording.lower)):
        if not is_in_reach(start, wording.lower):
            continue
        value = request.value_at(start)
        if (value and value.kind != "number") or any(one.start < end and start < one.end for one in found):
            continue
        number = "several" if roles & {"several", "pointing_several"} else "one"
        noun, last = _noun_after(wording, end, nouns)
        if noun and roles & {"pointing", "pointing_several"}:
            # "That customer 12" and 这个客户Acme say which.
            following = wording.word_after(last)
            if not (following and (following.word.isdigit() or wording.is_capitalized(*following[1:]))):
                found.append(Pronoun(start, last, number, noun))
        elif _stands_alone(wording, start, end, roles):
            number = "any" if roles & {"any", "owning_any"} else number
            following = wording.word_after(end)
            is_followed = following is not None and not is_function(following.word)
            owns = bool(roles & {"owning_one", "owning_any"}) and ("one" not in roles or is_followed)
            found.append(Pronoun(start, end, number, owns=owns))
    return sorted(found, key=lambda one: one.start)


def _stands_alone(wording: RequestWords, start: int, end: int, roles: frozenset[str]) -> bool:
    following, before = wording.word_after(end), wording.word_before(start)
    if roles <= {"pointing", "last"}:
        return False
    if is_han(wording.lower[start]):
        # Not the 他 of 其他, nor the 这个 of 这个订单 where orders are not in question.
        token = wording.request.tokens_in(start, end)[0]
        is_whole = end - start > 1 or (token.word not in reference_words("plain") and len(token.word) <= 2)
        points = bool(roles & {"pointing", "pointing_several"}) and following is not None
        return is_whole and not (points and following and wording.is_namelike(*following[1:]))
    if "'" in wording.lower[end : end + 1]:
        return False
    if roles & {"bare", "pointing_several"}:  # an object, and neither "that is" nor "this invoice"
        is_an_object = following is None or following.word in reference_words("after_an_object")
        return is_an_object and not (before and wording.is_noun(before.word))
    return True


def _noun_after(wording: RequestWords, position: int, nouns: list[str]) -> tuple[str | None, int]:
    ends = ((noun, wording.noun_after(position, noun)) for noun in nouns)
    return next(((noun, end) for noun, end in ends if end is not None), (None, position))


def _positions(wording: RequestWords, nouns: list[str]) -> Iterator[Pronoun]:
    lower, backwards = wording.lower, reference_words("from_the_end")
    counted = [
        (one.start, one.end, int(one.value) - 1) for one in wording.request.spans if one.ordinal and one.value
    ]
    counted += [(hit.start, hit.end, -1) for hit in _phrases().find(lower) if "last" in hit.value]
    for start, end, position in (one for one in counted if is_in_reach(one[0], lower)):
        said = start, end
        start, end = wording.phrase_before(start, backwards), wording.phrase_after(end, backwards)
        following, before = wording.word_after(end), wording.word_before(start)
        is_counted_back = (start, end) != said
        if is_han(lower[start]):
            end += lower[end : end + 1] in reference_words("standing_in")
            stands = lower[end - 1] in reference_words("standing_in")
        elif before and before.word in words("article"):
            start = before.start
            stands = following is None or following.word in reference_words("after_an_object")
            if following and following.word.removesuffix("'s") in reference_words("standing_in"):
                stands, end = True, following.start + len(following.word.removesuffix("'s"))
        else:
            continue
        noun, end = _noun_after(wording, end, nouns)
        is_a_date = any(one.kind == "when" and one.end > end > one.start for one in wording.request.values)
        if not (stands or noun) or is_a_date:
            continue
        last = wording.phrase_after(end, (one for one in backwards if one.startswith("from")))
        if position >= 0 and (is_counted_back or last > end):
            position = -1 - position
        beside = reference_words("beside")  # "the one after the second one"
        if is_han(lower[start]):
            is_relative = wording.phrase_after(last, beside) > last
        else:
            is_relative = wording.phrase_before(start, beside) < start
        yield Pronoun(start, last, "one", noun, _NO_ROW if is_relative else position)


class Antecedent(NamedTuple):
    """Things of one kind that a call took or returned. The `focus` is what the call was about."""

    kind: Kind
    things: tuple[Thing, ...]
    focus: bool
    complete: bool = True
    returned: bool = False


def antecedents_of(earlier: Decision, catalog: Catalog) -> list[Antecedent]:
    try:
        calls = calls_of(earlier, catalog)
    except (KeyError, ValueError):  # a plan that was handed back may hold anything
        return []
    if not calls:
        return []
    found: dict[Kind, Antecedent] = {}
    about = noun_of(calls[-1].tool)
    for call in calls:
        for leaf, value in call.given():
            origin = earlier.trace.arguments.get(call.prefix + leaf.name)
            items = [one for one in items_of(value) if _is_an_id(one) and "${" not in str(one)]
            things = [Thing(one, origin.match if origin and len(items) == 1 else None) for one in items]
            for kind in kinds_taken(call.tool, leaf.name, catalog) if things and not leaf.enum else ():
                known = found[kind].things if kind in found else ()
                distinct = {thing.value: thing for thing in (*known, *things)}
                if kind.key or kind.noun in reference_words("self_naming"):
                    found[kind] = Antecedent(
                        kind, tuple(distinct.values()), kind.noun == about or not kind.key
                    )
    for one in earlier.returned:
        kind = Kind(one.noun, one.key)
        things = [Thing(*pair) for pair in zip(one.values, one.names, strict=False)]
        found[kind] = Antecedent(kind, tuple(things), True, one.complete, returned=True)
    return sorted(found.values(), key=lambda one: (not one.focus, one.kind.key != ID))


def pointed_to(pronoun: Pronoun, said: str, antecedents: list[Antecedent]) -> ThingMention:
    referents = []
    for one in antecedents:
        if pronoun.noun not in (None, one.kind.noun) or (pronoun.position is not None and not one.focus):
            continue
        # After a customer's deals, "delete it" may well be about a deal.
        unsure = None if one.focus or pronoun.noun else UNCLEAR
        things, offered = one.things, one.things[: MOST_OPTIONS + 1]
        if pronoun.position is not None:
            is_known = one.complete or pronoun.position >= 0
            is_known &= -len(things) <= pronoun.position < len(things) and (one.returned or len(things) > 1)
            things = (things[pronoun.position],) if is_known else ()
        elif not one.complete or not _agrees(pronoun, said, len(things)):
            things = ()
        targets = tuple(Selection(said, (thing,), None, unsure) for thing in things)
        referents.append(Referent(one.kind, targets or (Selection(said, offered, UNCLEAR),), "reference"))
    return ThingMention(pronoun.start, pronoun.end, tuple(referents), pronoun.owns)


def _agrees(pronoun: Pronoun, said: str, count: int) -> bool:
    if said.lower().startswith(tuple(reference_words("two"))):
        return count == 2
    return count == 1 or pronoun.number != "one"


def outputs_of(tool: Tool) -> dict[Kind, str]:
    """By its `outputSchema`, the ids of the one thing that a step gives, each with the path to it."""
    fields, is_list = row_schema(tool)
    is_bare_list = "properties" not in (tool.output_schema or {})
    if is_list and not (tool.writes and is_bare_list):  # SQL returns even an inserted row in a list
        return {}
    noun, holder = noun_of(tool), "[0]" * is_list
    for name, inner in fields.items():
        if name in (noun, *reference_words("wrappers")) and "properties" in inner:
            fields, holder = inner["properties"], f".{name}"
    kinds = ((kind_of(name, tool), name) for name in fields if name.isidentifier())
    return {kind: f"{holder}.{name}" for kind, name in kinds if kind.key and kind.noun == noun}


def returned_by(decision: Decision, result: Result, catalog: Catalog) -> list[Returned]:
    """What a later "it" may point to. Of a plan, what its last step gave, and the others of that tool."""
    calls = calls_of(decision, catalog)
    if not calls:
        return []
    tool, rows, complete = calls[-1].tool, [], True
    fields = _identifying(tool, catalog)

    def is_row(row: Any) -> bool:
        return isinstance(row, dict) and any(fields(name) for name in row)

    for call in (call for call in calls if call.tool is tool):
        data = (result.data or {}).get(call.prefix[:-1]) if isinstance(result, PlanResult) else result.data
        own = rows_of(data, is_row)
        step = result.steps.get(call.prefix[:-1]) if isinstance(result, PlanResult) else None
        shown = result.model_copy(update={"data": data, "truncated": step.truncated}) if step else result
        is_one = len(own) == 1 and own[0] is data
        complete &= is_one or not may_have_more(tool, call.arguments, shown, len(own))
        rows += own
    kept = rows[:_MOST_RETURNED]
    first: dict[str, Any] = next(filter(is_row, kept), {})
    labels = [name for name in first if split_name(name) in reference_words("name_fields")][:1]
    labels = labels or [name for name in first if split_name(name) in reference_words("name_parts")]
    names = [" ".join(names_of(row, labels)) or None for row in kept]
    found = []
    for name in first:
        values = [field_of(row, name) for row in kept]
        if (kind := fields(name)) and all(map(_is_an_id, values)):
            whole = complete and len(kept) == len(rows)
            found.append(Returned(noun=kind.noun, key=kind.key, values=values, names=names, complete=whole))
    return found


def _identifying(tool: Tool, catalog: Catalog) -> Callable[[str], Kind | None]:
    noun = noun_of(tool)
    lookups = (one for own in catalog.lookups.values() for one in own.values())
    listed = {one.value: kind_listed(one, catalog) for one in lookups if one.source == tool.id}

    @cache
    def kind_identified(field: str) -> Kind | None:
        kind = kind_of(field, tool)
        is_own = kind.noun == noun if kind.key else kind.noun in reference_words("self_naming")
        return listed.get(field) or (kind if is_own else None)

    return kind_identified


def _is_an_id(value: Any) -> bool:
    return (isinstance(value, int) and not isinstance(value, bool)) or (
        isinstance(value, str) and 0 < len(value) <= 500
    )
