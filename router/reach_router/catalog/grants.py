"""The entries of the `policy:` tables."""

import re
from collections.abc import Collection, Iterator
from fnmatch import translate
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, PositiveInt, StrictBool, model_validator

from reach_router.catalog.checks import Fault, is_typo, no_such_parameter
from reach_router.catalog.expressions import Expression, names_in
from reach_router.catalog.tool import Approval, Entry, Name, Tool
from reach_router.core.decision import ADMIN
from reach_router.core.errors import no_such_tool

_SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400}
_UNITS = {
    spelling: seconds
    for unit, seconds in _SECONDS.items()
    for spelling in (unit, f"{unit}s", unit[:3], unit[0])
}
_RATE = re.compile(r"(\d+) *(?:/|per) *(\d*) *([a-z]+)")
_TERMS = ("pin", "rows", "mask", "rate", "approval")
_RIGHTS = ("teach", "metrics")

Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda names: [names] if isinstance(names, str | int) else names)
]


class Rate(Entry):
    """So many calls in so many seconds."""

    calls: PositiveInt
    seconds: PositiveInt

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return data
        match = _RATE.fullmatch(str(data).strip().lower())
        if match is None or match[3] not in _UNITS:
            raise ValueError(f"{data!r} is not a rate, such as 60/minute or 100/5 minutes")
        return {"calls": int(match[1]), "seconds": int(match[2] or 1) * _UNITS[match[3]]}

    def __lt__(self, other: Self) -> bool:
        """Of two equal rates, the lower is the one that allows the smaller burst."""
        mine, theirs = ((Fraction(rate.calls, rate.seconds), rate.calls) for rate in (self, other))
        return mine < theirs

    def __str__(self) -> str:
        unit = next((unit for unit, seconds in _SECONDS.items() if seconds == self.seconds), None)
        return f"{self.calls}/{unit or f'{self.seconds} seconds'}"


class Grant(Entry):
    """One entry. With `deny`, it takes away."""

    roles: Names = Field(validation_alias=AliasChoices("role", "roles"), min_length=1)
    tenants: Names | None = Field(default=None, validation_alias=AliasChoices("tenant", "tenants"))
    tools: Names = Field(default=(), validation_alias=AliasChoices("tools", "tool"))  # ids or globs
    effect: Literal["read", "write"] | None = None  # of `tools`, only those
    deny: StrictBool = False
    when: Expression | None = None
    pin: dict[str, Expression] = Field(default_factory=dict)
    rows: Expression | None = None
    mask: Names = ()
    rate: Rate | None = None
    approval: Approval | None = None
    teach: StrictBool = False
    metrics: StrictBool = False

    @model_validator(mode="before")
    @classmethod
    def _nothing_left_blank(cls, data: Any) -> Any:
        """A blank `when` or `tenant` would grant more than its author meant."""
        for key, value in data.items() if isinstance(data, dict) else ():
            if value is None:
                raise ValueError(f"{key!r} has no value")
        return data

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        terms = [name for name in _TERMS if getattr(self, name)]
        rights = [name for name in _RIGHTS if getattr(self, name)]
        if not self.tools and (terms or self.deny or self.when or self.effect or not rights):
            raise ValueError("a policy entry needs `tools`")
        if self.deny and (terms or rights):
            raise ValueError(f"an entry with `deny` takes no `{[*terms, *rights][0]}`")
        if ADMIN in self.roles and (terms or self.deny or self.when or self.effect):
            raise ValueError(f"{ADMIN} holds every grant, and cannot be restricted")
        if any("*" in name for name in (*self.roles, *(self.tenants or ()))):
            raise ValueError("roles and tenants are names, not globs; with no `tenant`, all are meant")
        return self

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self.tools)))

    @property
    def reads_arguments(self) -> bool:
        return self.when is not None and "args" in names_in(self.when)["variables"]

    def names(self, tool_id: str) -> bool:
        return bool(self.tools and self._pattern.match(tool_id))

    def covers(self, tool: Tool) -> bool:
        return self.names(tool.id) and self.effect in (None, "write" if tool.writes else "read")


def grant_faults(grant: Grant, tools: Collection[Tool]) -> Iterator[Fault]:
    """A tool may be registered later, so only a near miss of a known name counts as a mistake."""
    named = [tool for tool in tools if grant.names(tool.id)]
    covered = list(filter(grant.covers, named))
    for index, name in enumerate(grant.tools):
        pattern = re.compile(translate(name))
        if not any(pattern.match(tool.id) for tool in named):
            known = {f"{tool.id.rpartition('.')[0]}.*" if "*" in name else tool.id for tool in tools}
            # `report1` is no misspelling of `report2`.
            if is_typo(_unnumbered(name), set(map(_unnumbered, known))):
                yield ("tools", index), no_such_tool(name, known)
    for name in grant.pin:
        lacking = [tool for tool in covered if name not in tool.leaves]
        if len(lacking) < len(covered):  # under a glob, only some of the tools need have it
            lacking = [tool for tool in lacking if tool.id in grant.tools]
        if lacking:
            yield ("pin", name), no_such_parameter(lacking[0], name)
    if grant.rows and not (grant.reads_arguments or grant.approval):
        for tool in [one for one in covered if one.writes and not grant.pin.keys() & one.leaves][:1]:
            cause = f"`rows` only screens the reply, and {tool.id} has written by then"
            yield (
                ("rows",),
                f"{cause}; restrict its arguments with `pin` or `when`, or leave it out of this entry",
            )


def _unnumbered(name: str) -> str:
    return re.sub(r"\d", "", name)
