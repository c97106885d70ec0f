"""Cutting a reply down to a tool's `result.fields` and `result.maxItems`."""

from typing import Any, NamedTuple

from reach_router.catalog.tool import ResultShape
from reach_router.core.decision import Result
from reach_router.execution.connectors.base import Partial


class VisibleReply(NamedTuple):
    """All that a caller may see of a reply. `key` says where an envelope holds its rows."""

    data: Any
    key: str | None
    partial: bool = False  # whether the downstream has rows that did not come

    @property
    def rows(self) -> list[Any] | None:
        rows = self.data if self.key is None else self.data[self.key]
        return rows if isinstance(rows, list) else None

    def with_rows(self, rows: list[Any]) -> "VisibleReply":
        return self._replace(data=rows if self.key is None else self.data | {self.key: rows})

    def with_fields(self, fields: tuple[str, ...] | None) -> "VisibleReply":
        """Of each row, or of the whole if it has none."""
        return (
            VisibleReply(_pick(self.data, fields), None, self.partial)
            if self.rows is None
            else self.with_rows(_pick(self.rows, fields))
        )

    def page(self, request_id: str, offset: int, limit: int | None, reference: str | None = None) -> Result:
        data, total, more, note = self.data, None, False, None
        if self.rows is not None:
            total, kept = len(self.rows), self.rows[offset:][:limit]
            data, more = self.with_rows(kept).data, offset + len(kept) < total
            if len(kept) < total:
                note = f"{total} {'read' if self.partial else 'in all'}, {len(kept)} returned"
        if self.partial:
            note = "; ".join(filter(None, [note, "the downstream has more rows, which were not read"]))
        return Result(
            request_id=request_id,
            ok=True,
            data=data,
            total=total,
            # Whoever pages through a reference stops when this is false.
            truncated=more or (self.partial and reference is None),
            partial=self.partial,
            note=note,
            reference=reference,
        )


def project(data: Any, shape: ResultShape) -> VisibleReply:
    if isinstance(data, Partial):
        return project(data.data, shape)._replace(partial=True)
    key = _rows_key(data, shape)
    if key is not None and shape.fields and _names_any(data, shape.fields):
        return VisibleReply(_pick(data, shape.fields), key)
    return VisibleReply(data, key).with_fields(shape.fields)


def _rows_key(data: Any, shape: ResultShape) -> str | None:
    """In an envelope such as `{"items": [...], "page": 1}`, the key of the rows."""
    if not isinstance(data, dict) or shape == ResultShape():
        return None
    lists = [key for key, value in data.items() if isinstance(value, list)]
    if shape.fields and _names_any(data, shape.fields):
        lists = [key for key in lists if _names_any({key: None}, shape.fields)]
    else:
        lists = [key for key in lists if not shape.fields or all(isinstance(row, dict) for row in data[key])]
    return max(lists, key=lambda key: len(data[key]), default=None)


def _names_any(data: dict[str, Any], fields: tuple[str, ...]) -> bool:
    return any(field in data or field.partition(".")[0] in data for field in fields)


def _pick(value: Any, fields: tuple[str, ...] | None) -> Any:
    """A dotted field reaches into objects and lists."""
    if fields is None:
        return value
    if isinstance(value, list):
        return [_pick(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    picked = {}
    for key in dict.fromkeys(field if field in value else field.partition(".")[0] for field in fields):
        if key in value:
            inner = tuple(field.removeprefix(f"{key}.") for field in fields if field.startswith(f"{key}."))
            picked[key] = value[key] if key in fields else _pick(value[key], inner)
    return picked
