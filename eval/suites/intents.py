"""Suites that label only the tool: CLINC150, BANKING77 and ToolE."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from reach_router.evaluation.dataset import Case
from suites.suite import Split, SuitePart, ToolSpec, read_json, tool, tool_id

Row = tuple[str, str]  # a text and its label


def clinc(data: Path, split: Split, *, full: bool) -> list[SuitePart]:
    rows = read_json(data / "clinc150/data_full.json")
    name = "test" if split == "test" else "val"
    out_of_scope = [Case(text=text, tool=None) for text, _ in rows[f"oos_{name}"]]
    examples = rows["train"] if full else _ten_each(data / "clinc150")
    return [SuitePart(_tools(examples), _cases(rows[name]) + out_of_scope)]


def banking(data: Path, split: Split, *, full: bool) -> list[SuitePart]:
    train = _csv_rows(data / "banking77/train.csv")
    examples = train if full else _ten_each(data / "banking77")
    if split == "test":
        return [SuitePart(_tools(examples), _cases(_csv_rows(data / "banking77/test.csv")))]
    if full:
        examples = [row for index, row in enumerate(train) if index % 5]
    return [SuitePart(_tools(examples), _cases(_unseen(train[::5], examples)))]


def toole(data: Path, split: Split) -> list[SuitePart]:
    tools = [
        tool(name, description) for name, description in read_json(data / "toole/plugin_des.json").items()
    ]
    rows = _csv_rows(data / "toole/all_clean_data.csv")
    return [SuitePart(tools, _cases(rows[::7] if split == "test" else _unseen(rows[3::7], rows[::7])))]


def _csv_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return [(text, label) for text, label in csv.reader(file)][1:]


def _ten_each(folder: Path) -> list[Row]:
    texts, labels = ((folder / "train_10" / name).read_text(encoding="utf-8") for name in ("seq.in", "label"))
    return list(zip(texts.splitlines(), labels.splitlines(), strict=True))


def _unseen(rows: Iterable[Row], seen: Iterable[Row]) -> list[Row]:
    known = {text.strip().lower() for text, _ in seen}
    return [row for row in rows if row[0].strip().lower() not in known]


def _tools(examples: Iterable[Row]) -> list[ToolSpec]:
    by_label = defaultdict(list)
    for text, label in examples:
        by_label[label].append(text)
    return [tool(label, examples=texts) for label, texts in sorted(by_label.items())]


def _cases(rows: Iterable[Row]) -> list[Case]:
    return [Case(text=text, tool=tool_id(label)) for text, label in rows]
