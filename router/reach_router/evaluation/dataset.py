"""Labelled requests, read from JSON Lines or CSV."""

import logging
import re
from collections.abc import Collection
from datetime import datetime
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
from reach_router.evaluation.moments import moment, order_of

logger = logging.getLogger("reach_router")


class Tally(NamedTuple):
    """Counts of (parameter, value) pairs."""

    right: int
    given: int
    wanted: int

    @property
    def exact(self) -> bool:
        return self.right == self.given == self.wanted


class Case(BaseModel):
    """`tool` is `None` where nothing should run, and `arguments` where they are not labelled."""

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


def read_dataset(
    path: Path, tools: Collection[str], encoding: str | None = None, longest: int | None = None
) -> list[Case]:
    """The cases of a file whose labels name `tools`. The error lists the bad rows by line."""
    labelled, names, cases = parse_labelled(read_sheet(path, encoding), path), ToolNames(tools), []
    order = order_of(str(row.get("now")) for row in labelled.rows.values())
    for line, row in labelled.rows.items():
        try:
            case = Case.model_validate(row, context=order)
            cases.append(_checked(case.model_copy(update={"tool": names.of(case.tool)}), tools, longest))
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
