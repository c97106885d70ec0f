"""Labelled requests, read from JSON Lines or CSV."""

import logging
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reach_router.catalog.labels import ToolNames, cell_value, is_blank, parse_labelled, read_sheet, refuse
from reach_router.core.errors import InputError, Problem, suggestion

logger = logging.getLogger("reach_router")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)[./-] ?(\d\d?)[./-] ?\d{4}(?!\d)")
_YEAR_FIRST = re.compile(r"\s*\d{4}\D")
_WHOLE_DATES = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True}


class Tally(NamedTuple):
    """Counts of (parameter, value) pairs."""

    right: int
    given: int
    wanted: int

    @property
    def exact(self) -> bool:
        return self.right == self.given == self.wanted


class Case(BaseModel):
    """A labelled request.

    `tool` is `None` where nothing should run, and `arguments` where they are not labelled.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    text: str
    tool: str | None
    arguments: dict[str, Any] | None = None
    missing: list[str] = Field(default_factory=list)
    now: datetime | None = None
    kind: str | None = None

    @field_validator("tool", "kind", mode="before")
    @classmethod
    def _blank_is_none(cls, value: Any) -> Any:
        return value.strip() or None if isinstance(value, str) else value

    @field_validator("now", mode="before")
    @classmethod
    def _from_any_spelling(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic would read a spreadsheet's day number as seconds since 1970."""
        if isinstance(value, datetime):
            return value
        return None if is_blank(value) else moment(str(value), info.context)

    @field_validator("arguments", mode="before")
    @classmethod
    def _from_cell(cls, value: Any) -> Any:
        return cell_value(value)

    @field_validator("missing", mode="before")
    @classmethod
    def _from_list_of_names(cls, value: Any) -> Any:
        if not isinstance(value, str) or is_blank(value) or value.lstrip().startswith("["):
            return cell_value(value) or []
        return re.findall(r"[^\s,;|，、]+", value)

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not self.text.strip():
            raise ValueError("`text` is empty")
        return self

    def tally(self, arguments: dict[str, Any]) -> Tally:
        wanted = self.arguments or {}
        right = sum(name in wanted and _same(wanted[name], value) for name, value in arguments.items())
        return Tally(right, len(arguments), len(wanted))

    def differing(self, arguments: dict[str, Any]) -> list[str]:
        """The parameters that only the label or only these arguments have, or that they give otherwise."""
        wanted = arguments if self.arguments is None else self.arguments
        both = wanted.keys() & arguments.keys()
        return [
            name
            for name in wanted | arguments
            if name not in both or not _same(wanted[name], arguments[name])
        ]


def read_dataset(
    path: Path, tools: Collection[str], encoding: str | None = None, longest: int | None = None
) -> list[Case]:
    """The cases of a file whose labels name `tools`. The error lists the bad rows by line."""
    return list(cases_by_line(path, tools, encoding, longest).values())


def cases_by_line(
    path: Path, tools: Collection[str], encoding: str | None, longest: int | None
) -> dict[int, Case]:
    labelled, names, cases = parse_labelled(read_sheet(path, encoding), path), ToolNames(tools), {}
    order = order_of(str(row.get("now")) for row in labelled.rows.values())
    for line, row in labelled.rows.items():
        try:
            case = Case.model_validate(row, context=order)
            cases[line] = _checked(case.model_copy(update={"tool": names.of(case.tool)}), tools, longest)
        except ValueError as error:
            labelled.problems.append(Problem(str(path), line, _cause(error)))
    refuse(labelled.problems)
    if not cases:
        raise InputError(f"{path}: there are no labelled requests in it")
    for note in labelled.notes:
        logger.warning("%s: %s", path, note)
    return cases


def _checked(case: Case, tools: Collection[str], longest: int | None) -> Case:
    if longest is not None and len(case.text) > longest:
        raise ValueError(f"`text` is longer than the limit of {longest:,} characters (limits.request_chars)")
    if case.tool is not None and case.tool not in tools:
        raise ValueError(f"unknown tool {case.tool!r}{suggestion(case.tool, tools)}")
    return case


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    return "; ".join(
        "".join(f"`{key}`: " for key in detail["loc"][:1]) + detail["msg"].removeprefix("Value error, ")
        for detail in error.errors()
    )


def _same(wanted: Any, given: Any) -> bool:
    """Equality of JSON values: 2 is 2.0, but 1 is not true."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return wanted.keys() == given.keys() and all(_same(wanted[key], given[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_same, wanted, given))
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)


def order_of(cells: Iterable[str]) -> str | None:
    """One 25.03.2026 in a column shows how its 01.04.2026 is meant."""
    dates = [found for cell in cells if (found := _YEAR_LAST.search(cell))]
    orders = {order for date in dates for group, order in ((1, "DMY"), (2, "MDY")) if int(date[group]) > 12}
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=1024)
def moment(written: str, order: str | None = None) -> datetime:
    """Raises `ValueError`."""
    with suppress(ValueError):
        return datetime.fromisoformat(written.strip())
    if _YEAR_FIRST.match(written):
        orders = ["YMD"]
    elif re.search(r"\d{4}", written):
        orders = [order] if order and _YEAR_LAST.search(written) else ["DMY", "MDY"]
    else:
        orders = ["DMY", "MDY", "YMD"]
    # Trying every language takes seconds.
    readings = _readings(written, orders, ["en", "zh"]) or _readings(written, orders, None)
    if not readings:
        raise ValueError(f"{written!r} is no date with a day, month and year, such as 2026-03-11T10:00")
    if len(readings) > 1:
        options = " or ".join(sorted(f"{one:%Y-%m-%d}" for one in readings))
        raise ValueError(f"{written!r} has several readings; write {options}")
    return readings.pop()


def _readings(written: str, orders: list[str], languages: list[str] | None) -> set[datetime]:
    import dateparser  # slow to import

    found = set()
    for order in orders:
        with suppress(ValueError, OverflowError):
            if one := dateparser.parse(
                written, languages=languages, settings=_WHOLE_DATES | {"DATE_ORDER": order}
            ):
                offset = one.utcoffset()
                found.add(one if offset is None else one.replace(tzinfo=timezone(offset)))
    return found
