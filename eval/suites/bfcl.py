"""The Berkeley Function Calling Leaderboard: every request brings its own functions."""

from pathlib import Path
from typing import Any

from reach_router.evaluation.dataset import Case
from suites.suite import OpenCase, Reading, SuitePart, read_json_lines, tool, tool_id

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def bfcl(data: Path) -> list[SuitePart]:
    parts = []
    for kind in ("simple_python", "multiple", "irrelevance"):
        name = f"BFCL_v4_{kind}.json"
        answers = [] if kind == "irrelevance" else read_json_lines(data / "bfcl/possible_answer" / name)
        calls = {answer["id"]: next(iter(answer["ground_truth"][0].items())) for answer in answers}
        for row in read_json_lines(data / "bfcl" / name):
            called, reading = calls[row["id"]] if answers else (None, None)
            parts.append(call_part(row["question"][0][0]["content"], row["function"], called, reading, kind))
    return parts


def call_part(
    text: str, functions: list[Any], called: str | None, answers: Reading | None, kind: str | None = None
) -> SuitePart:
    """One request in BFCL's terms. `called` is `None` where no function fits."""
    tools = [
        tool(function["name"], function.get("description"), parameters=_json_schema(function["parameters"]))
        for function in functions
    ]
    if called is None:
        return SuitePart(tools, [Case(text=text, tool=None, kind=kind)])
    return SuitePart(tools, [OpenCase.of(text, tool_id(called), [answers or {}], kind=kind)])


def _json_schema(written: dict[str, Any]) -> dict[str, Any]:
    schema = dict(written)
    if (kind := schema.pop("type", "any")) != "any":
        schema["type"] = _TYPES.get(kind, kind)
    if "properties" in schema:
        schema["properties"] = {name: _json_schema(one) for name, one in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = _json_schema(schema["items"])
    return schema
