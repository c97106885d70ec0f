"""One word with a slash that holds the values of two parameters, as acme/api does."""

import re
from collections.abc import Iterator
from itertools import pairwise, permutations

from reach_router.language.lexicon import concepts_of
from reach_router.matching.arguments.offers.offer import Offer
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import Slot
from reach_router.matching.arguments.tool_view import ToolView

_PAIR = re.compile(r"([^/\s]+)/([^/\s]+)")
_PAIR_IN_LINK = re.compile(r"\w+://[^/]+/(([\w.-]+)/([\w.-]+))(?:/|$)")
_PAIR_IN_ROUTE = re.compile(r"\{([^{}]+)\}(?=/\{([^{}]+)\})")
_NEVER_A_HALF = ("prose", "url", "email", "phone", "date", "time", "file")
_MOST_PAIRED = 6
_SHORTEST_ABBREVIATION = 3


def pair_offers(view: ToolView) -> Iterator[Offer]:
    """Each way in which such a word could fill two required strings."""
    slots = [slot for slot in view.profile.slots if _takes_a_half(slot)]
    for start, end, halves in _halved(view):
        for pair in permutations(slots[:_MOST_PAIRED], 2):
            values = dict(zip(pair, halves, strict=True))
            if all(slot.parameter.accepts(half) for slot, half in values.items()):
                yield Offer(values, start, end, "joined")


def related_pair(profile: Profile) -> tuple[Slot, Slot] | None:
    """Two parameters that the tool itself shows to name one thing, the outer one first."""
    tool = profile.tool
    halves = {
        slot.name: slot for slot in profile.slots if _takes_a_half(slot) and slot.sort not in _NEVER_A_HALF
    }
    route = str(tool.execution.options.get("url", "")) if tool.execution else ""
    for first, second in _PAIR_IN_ROUTE.findall(route):
        if halves.keys() >= {first, second}:
            return halves[first], halves[second]
    # `required` keeps the author's order where a generator sorts `properties`.
    for names in (*pairwise(tool.parameters.get("required", ())), *pairwise(halves)):
        if halves.keys() >= set(names):
            outer, inner = sorted((halves[name] for name in names), key=_is_bare_name)
            if not (outer.pole or inner.pole) and _are_related(outer, inner):
                return outer, inner
    return None


def _takes_a_half(slot: Slot) -> bool:
    return slot.kind in ("text", "id") and slot.parameter.required and not slot.parameter.many


def _halved(view: ToolView) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    for span in view.request.values:
        is_word = span.kind == "quoted" or span.form in ("pair", "path")
        if is_word and (found := _PAIR.fullmatch(span.value)):
            yield span.start, span.end, found.groups()
        elif span.kind == "url" and (found := _PAIR_IN_LINK.match(view.text.plain, span.start, span.end)):
            yield *found.span(1), found.groups()[1:]


def _are_related(outer: Slot, inner: Slot) -> bool:
    """As "Repository owner" beside `repo`, or `namespace` beside `name`."""
    share_a_word = not set(outer.description_stems).isdisjoint(inner.description_stems)
    return (_is_bare_name(inner) and share_a_word) or _mentions(outer, inner) or _mentions(inner, outer)


def _is_bare_name(slot: Slot) -> bool:
    return len(slot.name_stems) == 1 and _is_generic(slot.name_stems[0])


def _is_generic(word: str) -> bool:
    return not concepts_of(word).isdisjoint(("name", "identifier"))


def _mentions(slot: Slot, other: Slot) -> bool:
    own = (word for word in other.name_stems if word not in slot.name_stems and not _is_generic(word))
    return any(
        said.startswith(word)
        for word in own
        if len(word) >= _SHORTEST_ABBREVIATION
        for said in slot.description_stems
    )
