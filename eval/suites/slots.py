"""Suites whose examples carry arguments: Snips and SMP2019."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from reach_router.evaluation.dataset import Case
from suites.suite import OpenCase, Split, SuitePart, ToolSpec, object_schema, read_json, tool

Row = tuple[str, dict[str, str]]  # a text and its slots

SNIPS_INTENTS = (
    "AddToPlaylist", "BookRestaurant", "GetWeather", "PlayMusic", "RateBook", "SearchCreativeWork",
    "SearchScreeningEvent",
)  # fmt: skip
_EXAMPLES = 70
_SNIPS_DEV_ROWS = 200
_FEWEST_SMP_ROWS = 20


def snips(data: Path, split: Split) -> list[SuitePart]:
    tools, cases = [], []
    for intent in SNIPS_INTENTS:
        folder = data / "snips" / intent
        examples = snips_rows(folder / f"train_{intent}.json", _EXAMPLES)
        requests = snips_rows(folder / f"validate_{intent}.json")
        tools.append(_tool(intent, examples, snips_rows(folder / f"train_{intent}.json")))
        if split == "dev":
            seen = {text.strip().lower() for text, _ in examples + requests}
            rest = snips_rows(folder / f"train_{intent}_full.json")
            requests = [row for row in rest if row[0].strip().lower() not in seen][-_SNIPS_DEV_ROWS:]
        cases += _cases(intent, requests)
    return [SuitePart(tools, cases)]


def smp(data: Path, split: Split) -> list[SuitePart]:
    pairs: dict[str, list[Row]] = defaultdict(list)
    for row in read_json(data / "smp2019/train.json"):
        pairs[f"{row['domain']}.{row['intent']}"].append((row["text"], row["slots"]))
    tools, cases = [], []
    for name, rows in sorted(pairs.items()):
        if len(rows) < _FEWEST_SMP_ROWS:
            continue
        requests, rest = _every(3, rows)
        if split == "dev":
            # Most pairs have no row to spare, so the rows that are not requests are split again.
            requests, rest = _every(4, rest)
        tools.append(_tool(name, rest[:_EXAMPLES], rows))
        cases += _cases(name, requests)
    return [SuitePart(tools, cases)]


def _every(step: int, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    return rows[::step], [row for index, row in enumerate(rows) if index % step]


def snips_rows(path: Path, first: int | None = None) -> list[Row]:
    (written,) = read_json(path).values()
    rows = []
    for row in written[:first]:
        slots = [(piece["entity"], piece["text"].strip()) for piece in row["data"] if "entity" in piece]
        if len(dict(slots)) == len(slots):
            rows.append(("".join(piece["text"] for piece in row["data"]), dict(slots)))
    return rows


def _tool(name: str, examples: Iterable[Row], rows: Iterable[Row]) -> ToolSpec:
    """The sets have no schemas, so the parameters are the names of the slots in `rows`."""
    names = sorted({slot for _, slots in rows for slot in slots})
    return tool(
        name,
        parameters=object_schema({slot: {"type": "string"} for slot in names}),
        examples=[{"text": text, "arguments": slots} for text, slots in examples],
    )


def _cases(name: str, rows: Iterable[Row]) -> list[Case]:
    return [
        OpenCase.of(text, name, [{slot: [value] for slot, value in slots.items()}]) for text, slots in rows
    ]
