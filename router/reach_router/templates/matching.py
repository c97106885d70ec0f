"""Which template a request is, and with which values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple, Protocol

from reach_router.arguments.binding import Binding
from reach_router.arguments.offers.offer import Offer
from reach_router.arguments.stated_call import Site, StatedCall
from reach_router.arguments.validation import check
from reach_router.language.text import fold
from reach_router.preparse.request import Request
from reach_router.retrieval.store import digest
from reach_router.templates.gaps import GapReader, Room
from reach_router.templates.template import LONGEST_REQUEST, Template
from reach_router.templates.units import Unit, units_of

_MOST_SPLITS = 8
_WIDEST_OPEN_GAP = 40  # words, where no word of the template marks its end
# Outside the gaps, every verb is the template's own. How the guards take them shifts with each new example.
_ABOUT_THE_WORDING = frozenset({"no_action", "other_action", "second_action"})
# "Play {artist}" fits every album too. From this many labelled examples, the tagger can tell them apart.
_TRAINED = 16
_LEAST_ODDS = 0.5


class Binds(Protocol):
    """A request, and its readings for each tool."""

    request: Request

    def site(self, tool_id: str) -> Site: ...

    def binding(self, tool_id: str) -> Binding: ...

    def favourite(self) -> str | None:
        """The tool that the ranker would choose, if it is sure of one."""


class Match(NamedTuple):
    template: Template
    call: StatedCall


class Templates:
    """The active templates of one tenant. Immutable."""

    def __init__(self, templates: Iterable[Template]) -> None:
        self._by_key: dict[str, list[Template]] = defaultdict(list)
        for template in templates:
            if template.keys:
                self._by_key[max(template.keys, key=len)].append(template)

    def match(self, binds: Binds, only_tool: str | None = None) -> Match | None:
        """The one with the most words of its own. If two such disagree, neither."""
        matches = list(self.matches(binds, only_tool))
        best = [one for one in matches if len(one.template.keys) == len(matches[0].template.keys)]
        agree = all(_is_same_call(one, best[0]) for one in best)
        return best[0] if best and agree else None

    def matches(self, binds: Binds, only_tool: str | None = None) -> Iterator[Match]:
        for template in self.within(binds.request, only_tool):
            call = _read(template, binds)
            if call and (only_tool or not _poaches(Match(template, call), binds)):
                yield Match(template, call)

    def within(self, request: Request, only_tool: str | None = None) -> list[Template]:
        """The templates whose words all occur in a request, the wordiest first."""
        if not self._by_key or len(request.text.plain) > LONGEST_REQUEST:
            return []
        keys = {unit.key for unit in units_of(request.text)}
        found = [
            template
            for key in keys
            for template in self._by_key.get(key, ())
            if template.keys <= keys and only_tool in (None, template.tool)
        ]
        return sorted(found, key=lambda template: (-len(template.keys), template.id))


def readings(template: Template, site: Site, *, wary: bool) -> list[StatedCall]:
    """The calls that a request could be under a template, whatever the guards say."""
    fixed = {site.profile.by_name[name]: value for name, value in template.fixed.items()}
    splits = _splits(template, site.request, cache(GapReader(template, site, wary=wary).read))
    return [StatedCall(site, offers, fixed) for offers in islice(splits, _MOST_SPLITS)]


def words_digest(call: StatedCall) -> str:
    texts = (slot for slot in call.values if slot.kind in ("text", "id"))
    return digest(sorted((slot.name, fold(str(call.values[slot]))) for slot in texts))


def _read(template: Template, binds: Binds) -> StatedCall | None:
    if not _words_in_order(template, units_of(binds.request.text)):
        return None
    site = binds.site(template.tool)
    calls = readings(template, site, wary=False)
    if template.has_free_words:
        calls = _plausible(template, calls, binds)
    if len(calls) != 1 or check(site.profile, calls[0].arguments).errors:
        return None
    findings = (found for found in calls[0].findings() if found.code not in _ABOUT_THE_WORDING)
    guarded = any((found.code, found.trigger) not in template.excused for found in findings)
    return None if guarded else calls[0]


def _plausible(template: Template, calls: list[StatedCall], binds: Binds) -> list[StatedCall]:
    """Free words fit almost any gap, so they need more than a fit."""
    if taught := [call for call in calls if words_digest(call) == template.words_digest]:
        return taught
    site = binds.site(template.tool)
    contested = sum(slot.kind == "text" for slot in site.profile.slots) > 1
    if contested and site.profile.labelled >= _TRAINED and not template.overrules:
        return [call for call in calls if binds.binding(template.tool).odds_of(call.values) >= _LEAST_ODDS]
    return readings(template, site, wary=True) if calls else []


def _poaches(match: Match, binds: Binds) -> bool:
    """ "Find {title}" fits the requests of other tools too, and what they ask for is in the gap."""
    template = match.template
    if not template.has_free_words or words_digest(match.call) == template.words_digest:
        return False
    if template.overrules and len(template.keys) > 1:
        return False
    return binds.favourite() not in (None, template.tool)


def _words_in_order(template: Template, units: list[Unit]) -> bool:
    """A cheap test, which spares most templates the parsing of values."""
    first, last = template.pattern[0], template.pattern[-1]
    if (isinstance(first, str) and first != units[0].key) or (
        isinstance(last, str) and last != units[-1].key
    ):
        return False
    remaining = iter(unit.key for unit in units)
    return all(part in remaining for part in template.pattern if isinstance(part, str))


def _splits(
    template: Template, request: Request, read: Callable[[int, Room], list[Offer] | None]
) -> Iterator[list[Offer]]:
    """Each way to give the request's words to the pattern so that every gap holds a value."""
    pattern, units = template.pattern, units_of(request.text)
    lefts = [0, *(unit.end for unit in units)]
    rights = [*(unit.start for unit in units), len(request.text.lower)]
    dead_ends: set[tuple[int, int]] = set()

    def ways(step: int, at: int) -> Iterator[tuple[int, list[Offer]]]:
        part = pattern[step]
        if isinstance(part, str):
            yield from [(at + 1, [])] if units[at].key == part else []
            return
        following = pattern[step + 1] if step + 1 < len(pattern) else None
        last = min(len(units), at + _WIDEST_OPEN_GAP) if isinstance(following, int) else len(units)
        for stop in range(at + 1, last + 1):
            next_key = units[stop].key if stop < len(units) else None
            if isinstance(following, int) or following == next_key:
                room = Room(lefts[at], units[at].start, units[stop - 1].end, rights[stop])
                yield from [(stop, offers)] if (offers := read(part, room)) else []

    def walk(step: int, at: int) -> Iterator[list[Offer]]:
        if step == len(pattern) or at == len(units):
            yield from [[]] if (step, at) == (len(pattern), len(units)) else []
        elif (step, at) not in dead_ends:
            found = False
            for stop, offers in ways(step, at):
                for rest in walk(step + 1, stop):
                    found = True
                    yield offers + rest
            if not found:
                dead_ends.add((step, at))

    return walk(0, 0)


def _is_same_call(one: Match, other: Match) -> bool:
    return one is other or (one.template.tool, one.call.arguments) == (
        other.template.tool,
        other.call.arguments,
    )
