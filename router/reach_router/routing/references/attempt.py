"""The decision about a request as it was typed: which words it took, and what it left open."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from reach_router.catalog.kinds import Kind, noun_of, reference_words
from reach_router.catalog.schema import Parameter
from reach_router.catalog.tables import LookupEntry
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Origin
from reach_router.language.text import fold
from reach_router.routing.learning.template import Template
from reach_router.routing.learning.units import units_of
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.mention import (
    DecidedCall,
    calls_of,
    items_of,
    kind_listed,
    kinds_taken,
    looks_like_an_id,
)
from reach_router.routing.references.pronouns import Antecedent, antecedents_of
from reach_router.routing.references.wording import NameGuess, RequestWords, united

_CANDIDATES = 5
_WEAKEST_LEADER = 0.2  # where nothing fits, being near the best says nothing
_NOT_WORDS = ("lookup", "reference", "context", "answer", "synonym")


class BoundWords(NamedTuple):
    """An argument, or an item of one, and where it stands in the request's normal form."""

    start: int
    end: int
    call: DecidedCall
    leaf: Parameter
    value: Any
    is_text: bool  # free text, which may hold any name
    is_misread: bool  # taken for an id, and none: Acme for a string, or 3M for three million


def overlap(one: tuple[Any, ...], other: tuple[Any, ...]) -> bool:
    """Of anything that begins with its start and end."""
    return bool(one[0] < other[1] and other[0] < one[1])


class FirstDecision:
    """A request beside its first decision. Nothing is worked out until it is needed."""

    def __init__(self, pipeline: Pipeline, local: Local, candidates: int = _CANDIDATES) -> None:
        self.pipeline = pipeline
        self._candidates = candidates
        self.catalog = pipeline.snapshot.catalog
        self.text = pipeline.request.text
        self.decision = local.decision
        self.parts = local.parts
        self.earlier = pipeline.situation.earlier
        self.is_ready = local.decision.status in ("ready", "plan")
        # Each of several demands is read better alone.
        self._decisions = local.parts if local.parts and not self.is_ready else (local.decision,)

    @cached_property
    def calls(self) -> list[DecidedCall]:
        return [call for decision in self._decisions for call in calls_of(decision, self.catalog)]

    @cached_property
    def tools(self) -> list[Tool]:
        return self.tools_above(0.0)

    @cached_property
    def learned(self) -> list[Template]:
        """The templates that may fit, once an id stands for a name or a pronoun."""
        templates = None if self.is_ready else self.pipeline.snapshot.templates
        return templates.within(self.pipeline.match.request)[:_CANDIDATES] if templates else []

    def tools_above(self, share: float) -> list[Tool]:
        """Those that the request may be for, with at least this share of the leader's score."""
        names = [call.tool.id for call in self.calls]
        for decision in self._decisions if self.decision.status != "plan" else ():
            names += (
                one.tool
                for one in decision.candidates[: self._candidates]
                if one.score >= share * max(decision.confidence, _WEAKEST_LEADER)
            )
        names += [self.earlier.tool] if self.earlier and self.earlier.tool and not self.is_ready else []
        names += (tool for one in self.learned for tool in one.tools if tool in self.catalog)
        access = self.pipeline.access
        return [self.catalog[name] for name in dict.fromkeys(names) if name in access.tools]

    def lookups_of(self, tools: list[Tool]) -> dict[Kind, LookupEntry]:
        found: dict[Kind, LookupEntry] = {}
        for lookup in (one for tool in tools for one in self.catalog.lookups.get(tool.id, {}).values()):
            found.setdefault(kind_listed(lookup, self.catalog), lookup)
        return found

    def is_looked_up(self, call: DecidedCall, leaf: Parameter) -> bool:
        return leaf.name in self.catalog.lookups.get(call.tool.id, ())

    def is_identifying(self, call: DecidedCall, leaf: Parameter) -> bool:
        kinds = kinds_taken(call.tool, leaf.name, self.catalog)
        return not leaf.enum and any(
            kind.key or kind.noun in reference_words("self_naming") for kind in kinds
        )

    @cached_property
    def antecedents(self) -> list[Antecedent]:
        return antecedents_of(self.earlier, self.catalog) if self.earlier else []

    @cached_property
    def nouns(self) -> list[str]:
        kinds = [*self.lookups_of(self.tools), *(one.kind for one in self.antecedents)]
        return list(dict.fromkeys([*(kind.noun for kind in kinds), *map(noun_of, self.tools)]))

    @cached_property
    def wording(self) -> RequestWords:
        taken = united(one[:2] for one in self.bound if not one.is_text and not one.is_misread)
        if keys := {key for one in self.learned for key in one.keys}:
            taken |= united((one.start, one.end) for one in units_of(self.text) if one.key in keys)
        misread = united(one[:2] for one in self.bound if one.is_misread)
        profiles = (self.pipeline.snapshot.binder.knowledge(tool.id).profile for tool in self.tools)
        return RequestWords(self.pipeline.match.request, profiles, self.nouns, taken, misread)

    @cached_property
    def bound(self) -> list[BoundWords]:
        if self._decisions is not self.parts:
            return list(self.bound_in(self.decision))
        return [
            one
            for part, at in zip(self.parts, self.part_starts, strict=True)
            for one in self.bound_in(part, at)
        ]

    @cached_property
    def part_starts(self) -> list[int]:
        """In the request as it was typed."""
        starts: list[int] = []
        for part in self.parts:
            after = starts[-1] if starts else 0
            found = self.text.original.find(part.text, after + bool(starts))
            starts.append(found if found >= 0 else after)  # a call that is repeated for a list's next value
        return starts

    def bound_in(self, decision: Decision, offset: int = 0) -> Iterator[BoundWords]:
        for call in calls_of(decision, self.catalog):
            slots = self.pipeline.snapshot.binder.knowledge(call.tool.id).profile.by_name
            for leaf, value in call.given():
                origin, is_id = (
                    decision.trace.arguments.get(call.prefix + leaf.name),
                    self.is_looked_up(call, leaf),
                )
                for item in items_of(value) if is_id else [value]:
                    if place := self._place(origin, offset, str(item) if is_id and leaf.many else None, item):
                        said = self.text.lower[slice(*place)].replace(",", "")
                        is_scaled = any(map(str.isdigit, said)) and str(item).lower() not in said
                        is_misread = is_id and (is_scaled or not looks_like_an_id(item, leaf))
                        is_misread &= origin is None or origin.source not in _NOT_WORDS
                        is_text = slots[leaf.name].kind == "text" and not is_id
                        yield BoundWords(*place, call, leaf, item, is_text, is_misread)

    def _place(
        self, origin: Origin | None, offset: int, item: str | None, value: Any
    ) -> tuple[int, int] | None:
        start = offset
        if origin:
            start += origin.start
            if not origin.words or not self.text.original.startswith(origin.words, start):
                return None
            start = self.in_normal_form(start)
        wanted = (*([item] if item else ()), origin.words if origin else str(value))
        found = ((self.text.lower.find(said, start), len(said)) for said in map(fold, wanted) if said)
        return next(((at, at + size) for at, size in found if at >= 0), None)

    def in_normal_form(self, position: int) -> int:
        if len(self.text.original) == len(self.text.lower):
            return position
        return bisect_left(
            range(len(self.text.lower)), position, key=lambda at: self.text.source(at, at + 1)[0]
        )

    @cached_property
    def open(self) -> list[tuple[DecidedCall, Parameter]]:
        """The parameters to which neither the request nor policy gives a value, whatever the context has."""
        found = []
        for decision in self._decisions:
            unsaid = {name for name, one in decision.trace.arguments.items() if one.source == "context"}
            for call in calls_of(decision, self.catalog):
                stated = {leaf.name for leaf, _ in call.given() if call.prefix + leaf.name not in unsaid}
                stated |= self.pipeline.access.pinned(call.tool)
                found += [(call, leaf) for name, leaf in call.tool.leaves.items() if name not in stated]
        return found

    def in_text(self, span: tuple[Any, ...]) -> bool:
        return any(one.is_text and overlap(one, span) for one in self.bound)

    def begins_a_text(self, span: tuple[Any, ...]) -> bool:
        """As the new deal's title does in "open a deal called Renewal for Acme"."""
        starts = (one.start for one in self.bound if one.is_text and one.call.tool.writes)
        return any(0 <= start - span[0] <= 1 for start in starts) and not self.text.lower.startswith(
            "'s", span[1]
        )

    @cached_property
    def guesses(self) -> list[NameGuess]:
        """With the words that were misread as an id, which are surely a name or a part of one."""
        misread = [NameGuess(one.start, one.end, marked=True) for one in self.bound if one.is_misread]
        own = self.wording.guesses
        alone = [
            one
            for one in misread
            if not any(other.start <= one.start < one.end <= other.end for other in own)
        ]
        others = (one for one in own if not any(overlap(one, other) for other in alone))
        return sorted(
            [
                *alone,
                *(
                    one._replace(marked=True) if any(overlap(one, m) for m in misread) else one
                    for one in others
                ),
            ]
        )
