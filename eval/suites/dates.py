"""The date specifications of Recognizers-Text, in English and Chinese."""

from datetime import date, timedelta
from pathlib import Path
from typing import Any

from reach_router.evaluation.dataset import Case
from suites.suite import OpenCase, Reading, SuitePart, object_schema, read_json, tool

_DAY = {"type": "string", "format": "date"}
_TOOLS = {
    "date": tool("on_date", parameters=object_schema({"date": _DAY})),
    "daterange": tool("in_period", parameters=object_schema({"start_date": _DAY, "end_date": _DAY})),
}


def dates(data: Path) -> list[SuitePart]:
    cases: dict[str, list[Case]] = {kind: [] for kind in _TOOLS}
    for language in ("English", "Chinese"):
        for spec in read_json(data / "recognizers" / language / "DateTimeModel.json"):
            if len(spec["Results"]) != 1:
                continue
            (result,) = spec["Results"]
            kind = result["TypeName"].removeprefix("datetimeV2.")
            values = (result.get("Resolution") or {}).get("values", ()) if kind in _TOOLS else ()
            if readings := [reading for value in values if (reading := _reading(value))]:
                now = spec.get("Context", {}).get("ReferenceDateTime")
                case = OpenCase.of(spec["Input"], _TOOLS[kind]["tool"], readings, now=now, kind=language)
                cases[kind].append(case)
    return [SuitePart([_TOOLS[kind]], cases[kind], tool_given=True) for kind in _TOOLS]


def _reading(value: dict[str, Any]) -> Reading | None:
    """Nothing for an open range or a value that the source leaves unresolved."""
    try:
        if value["type"] == "date":
            return {"date": [date.fromisoformat(value["value"]).isoformat()]}
        start, end = date.fromisoformat(value["start"]), date.fromisoformat(value["end"])
    except (KeyError, ValueError):
        return None
    day = timedelta(days=1)  # the source's ends are often exclusive
    return {"start_date": [str(start), str(start + day)], "end_date": [str(end), str(end - day)]}
