"""Words of a request that stand for a thing, and what they may mean."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.kinds import Kind, kind_of
from reach_router.catalog.schema import Parameter, value_at
from reach_router.catalog.tables import LookupEntry
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision
from reach_router.language.glossary import glossed
from reach_router.language.words import split_name, stem, stems
from reach_router.plans.check.rewriting import inlined
from reach_router.routing.references.directory import Grade, Thing

# The codes of the doubts that a choice among things settles.
DOUBTS = frozenset(
    {"lookup_due", "lookup_failed", "unknown_name", "ambiguous_name", "near_name", "incomplete_lookup"}
    | {"unclear_reference"}
)
# 12, #12, C-12, cus_9f, a hash or a UUID; but not 3M or 7-Eleven.
_ID = re.compile(
    r"#?(?:[a-z]*[-:/.]?[\d-]*\d|\w+_[\w-]+|(?=.*\d.*\d)[\w:/.=-]{5,})", re.ASCII | re.IGNORECASE
)


class Selection(NamedTuple):
    """One thing that is meant, or the things that might be."""

    words: str
    things: tuple[Thing, ...] = ()
    doubt: str | None = None  # an issue's code
    doubt_of_a_write: str | None = None  # what a read may pass over

    def doubt_for(self, tool: Tool) -> str | None:
        return self.doubt or (self.doubt_of_a_write if tool.writes else None)


class Referent(NamedTuple):
    """One reading of a mention. A list of names, or "them", has several targets."""

    kind: Kind
    targets: tuple[Selection, ...]
    source: Literal["lookup", "reference", "step"]
    grade: Grade = Grade.WHOLE

    @property
    def is_found(self) -> bool:
        return any(target.things for target in self.targets)


class ThingMention(NamedTuple):
    """A span of the request's normal form, with its readings, the likeliest first."""

    start: int
    end: int
    referents: tuple[Referent, ...]
    owns: bool = False  # "their" needs an 's when it is replaced

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


class DecidedCall(NamedTuple):
    """A decision's call, or one step of its plan. `prefix` begins the names in its trace."""

    prefix: str
    tool: Tool
    arguments: dict[str, Any]

    def given(self) -> Iterator[tuple[Parameter, Any]]:
        values = ((leaf, value_at(self.arguments, leaf)) for leaf in self.tool.leaves.values())
        return ((leaf, value) for leaf, value in values if value is not None)


def calls_of(decision: Decision, catalog: Catalog) -> list[DecidedCall]:
    if decision.plan:
        steps = (step for step in inlined(decision.plan).steps if step.tool in catalog)
        return [DecidedCall(f"{step.id}.", catalog[step.tool], step.arguments) for step in steps]
    known = decision.tool in catalog or decision.tool in catalog.plans
    return [DecidedCall("", catalog[decision.tool], decision.arguments)] if decision.tool and known else []


def kind_listed(lookup: LookupEntry, catalog: Catalog) -> Kind:
    """An `owner_id` from `user.list` is a user's id, and a `customer_id` from `crm.search` a customer's."""
    source = catalog[lookup.source]
    own, listed = kind_of(lookup.parameter, source), kind_of(lookup.value, source)
    is_described = own.key and stem(own.noun) in stems(
        f"{split_name(source.id)} {glossed(source.description)}"
    )
    return own if is_described or not listed.key else listed


def kinds_taken(tool: Tool, name: str, catalog: Catalog) -> set[Kind]:
    lookup = catalog.lookups.get(tool.id, {}).get(name)
    return {kind_of(name, tool), *([kind_listed(lookup, catalog)] if lookup else [])}


def looks_like_an_id(value: Any, parameter: Parameter | None = None) -> bool:
    if parameter and (parameter.pattern or parameter.format) and not parameter.accepts("Acme"):
        return parameter.accepts(value)
    return not isinstance(value, str) or "${" in value or _ID.fullmatch(value) is not None


def items_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
