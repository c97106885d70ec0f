"""Which rows a change fixed, and which it broke."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from reach_router.catalog.files import read_text
from reach_router.core.errors import InputError
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import Outcome


class Decided(BaseModel):
    """The part of a decision that is compared with a label."""

    status: str
    tool: str | None
    arguments: dict[str, Any] = Field(default_factory=dict)


class ScoredRow(Case):
    """A labelled request, what was decided, and whether that is as labelled."""

    right: bool
    decided: Decided


class RowChange(NamedTuple):
    """One row in two runs."""

    before: ScoredRow
    after: ScoredRow


class Comparison(NamedTuple):
    """How two runs differ, row by row."""

    fixed: list[RowChange]
    broken: list[RowChange]
    added: list[ScoredRow]
    removed: list[ScoredRow]


class SavedRun(BaseModel):
    """An earlier run, read back as a baseline."""

    metrics: dict[str, float | None]
    rows: list[ScoredRow]


def verdict(outcome: Outcome) -> ScoredRow:
    labels = {name: getattr(outcome.case, name) for name in Case.model_fields}
    decided = Decided.model_validate(outcome.decision, from_attributes=True)
    return ScoredRow(**labels, right=outcome.as_labelled, decided=decided)


def compare(before: Iterable[Outcome | ScoredRow], after: Iterable[Outcome | ScoredRow]) -> Comparison:
    """Rows pair by their text and labels, in any order. One whose label changed is removed and added."""
    old, new = _verdicts(before), _verdicts(after)
    known, kept = dict(old), dict(new)
    changes = [RowChange(known[key], row) for key, row in new if key in known]
    return Comparison(
        fixed=[change for change in changes if change.after.right and not change.before.right],
        broken=[change for change in changes if change.before.right and not change.after.right],
        added=[row for key, row in new if key not in known],
        removed=[row for key, row in old if key not in kept],
    )


def read_baseline(path: Path) -> SavedRun:
    try:
        return SavedRun.model_validate_json(read_text(path, str(path)))
    except ValidationError:
        raise InputError(f"{path}: this is not a saved run; make one with `reach eval --json`") from None


def against(baseline: SavedRun, outcomes: Iterable[Outcome]) -> dict[str, Any]:
    """The comparison as JSON values, with the baseline's metrics."""
    comparison = compare(baseline.rows, outcomes)
    return {
        "metrics": baseline.metrics,
        "fixed": [_row(change) for change in comparison.fixed],
        "broken": [_row(change) for change in comparison.broken],
        "added": len(comparison.added),
        "removed": len(comparison.removed),
    }


def _verdicts(rows: Iterable[Outcome | ScoredRow]) -> list[tuple[str, ScoredRow]]:
    verdicts = (verdict(row) if isinstance(row, Outcome) else row for row in rows)
    return [(_identity(row), row) for row in verdicts]


def _identity(row: ScoredRow) -> str:
    return json.dumps([row.text, row.tool, row.arguments, sorted(row.missing), str(row.now)], sort_keys=True)


def _row(change: RowChange) -> dict[str, Any]:
    row = change.after.model_dump(mode="json", exclude_defaults=True, exclude={"right"})
    return row | {"before": change.before.decided.model_dump(mode="json", exclude_defaults=True)}
