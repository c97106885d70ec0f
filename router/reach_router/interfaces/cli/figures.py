"""An evaluation on a terminal."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.table import Table

from reach_router.evaluation.wording import MEANINGS, call, figure, span
from reach_router.interfaces.cli.view import _console, _text

Figures = Mapping[str, Any]

_ROWS_SHOWN = 10
_LONGEST_SHOWN = 200
_GROUP_METRICS = ("accuracy", "oos_recall", "exact", "resolved", "precision")


def show_run(result: Figures) -> None:
    _show_metrics(result)
    _show_groups("By stage", result["stages"])
    _show_groups("By kind", result["kinds"])
    tools = sorted(result["tools"].items(), key=lambda pair: _strength(pair[1]))
    heading = "By tool" if len(tools) <= _ROWS_SHOWN else f"By tool, the weakest of {len(tools):,}"
    _show_groups(heading, dict(tools[:_ROWS_SHOWN]))
    if pairs := result["confusions"][:_ROWS_SHOWN]:
        rows = [
            (f"{pair['labelled'] or 'no tool'} → {pair['decided'] or 'no tool'}", figure(pair["requests"]))
            for pair in pairs
        ]
        _show_table(("Most confused", "requests"), rows)
    if "baseline" in result:
        _show_changes(result["baseline"])
    else:
        _show_wrong_rows(result["wrong"])
    if "threshold" in result:
        _show_threshold(result["threshold"])


def show_tuning(result: Figures) -> None:
    _say(f"{result['requests']:,} held-out rows: {result['fixed']:,} fixed, {result['broken']:,} broken")
    rows = [
        (name, figure(value), figure(result["after"][name]))
        for name, value in result["before"].items()
        if value is not None
    ]
    _show_table(("Metric", "before", "tuned"), rows)
    if result["kept"]:
        _say(f"\nKept, as encoder.model: {result['model']} in reach.yaml.", "bold green")
    else:
        _say(f"\nNot kept: {', and '.join(result['objections'])}. The project is unchanged.", "bold")
    _say(f"It took {result['seconds']:.0f} s.")


def _show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(_text(heading), justify="right" if place and heading else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    _say("")
    _console().print(table)


def _say(line: str, style: str = "") -> None:
    _console().print(_text(line, style), soft_wrap=True)


def _show_metrics(result: Figures) -> None:
    times = ", ".join(f"{name} {figure(value)} ms" for name, value in result["latency_ms"].items())
    _say(f"{result['requests']:,} requests; {times}; LLM share {figure(result['llm_share'])}%")
    headings = ["Metric", "value", "95% interval", ""]
    rows = [
        [name, figure(value), span(result["intervals"][name]), "" if value is None else MEANINGS[name]]
        for name, value in result["metrics"].items()
    ]
    if "baseline" in result:
        headings.insert(1, "baseline")
        for row in rows:
            row.insert(1, figure(result["baseline"]["metrics"].get(row[0])))
    _show_table(headings, rows)


def _strength(group: Figures) -> float:
    metrics = group["metrics"]
    return float(min((metrics[name] for name in _GROUP_METRICS if metrics[name] is not None), default=100))


def _show_groups(heading: str, groups: Mapping[str, Figures]) -> None:
    if not groups:
        return
    names = [
        name
        for name in _GROUP_METRICS
        if any(group["metrics"][name] is not None for group in groups.values())
    ]
    rows = [
        [label, figure(group["requests"]), *(_briefly(group, name) for name in names)]
        for label, group in groups.items()
    ]
    _show_table([heading, "requests", *names], rows)


def _briefly(group: Figures, name: str) -> str:
    if (interval := group["intervals"][name]) is None:
        return "-"
    return f"{group['metrics'][name]:.0f} ({interval[0]:.0f}–{interval[1]:.0f})"


def _show_row(row: Figures, decisions: Mapping[str, Figures]) -> None:
    text = row["text"] if len(row["text"]) <= _LONGEST_SHOWN else f"{row['text'][:_LONGEST_SHOWN]}…"
    _say("\n" + json.dumps(text, ensure_ascii=False))
    _say(f"  labelled  {call(row)}", "dim")
    for name, decision in decisions.items():
        doubts = "".join(f" [{issue['code']}]" for issue in decision.get("issues", ()))
        _say(f"  {name:<10}{call(decision)} ({decision['status']}){doubts}", "dim")


def _show_wrong_rows(rows: Sequence[Figures]) -> None:
    _say(f"\nNot as labelled: {len(rows):,}", "bold")
    for row in rows[:_ROWS_SHOWN]:
        _show_row(row, {"decided": row["decision"]})
    if len(rows) > _ROWS_SHOWN:
        _say("\n--report FILE.html and --json list them all.")


def _show_changes(baseline: Figures) -> None:
    for change, colour in (("fixed", "green"), ("broken", "red")):
        _say(f"\n{change.capitalize()}: {len(baseline[change]):,}", f"bold {colour}")
        for row in baseline[change]:
            _show_row(row, {"before": row["before"], "now": row["decided"]})
    if baseline["added"] or baseline["removed"]:
        _say(f"\nNot compared: {baseline['added']:,} new rows, and {baseline['removed']:,} that are gone.")


def _show_threshold(fit: Figures) -> None:
    if fit["cuts"] is None:
        _say(f"\nThe best precision that any cut gives is {figure(fit['best_precision'])}.", "bold")
        return
    cuts = " and ".join(f"routing.{name}: {cut:g}" for name, cut in fit["cuts"].items())
    _say(f"\nWrote {cuts} to reach.yaml.", "bold")
    _say(f"The figures above use that. It was fitted on {fit['requests']:,} held-out rows.")
    if (expected := fit["expected"])["interval"]:
        _say(
            f"On new requests expect a precision of {figure(expected['precision'])} "
            f"({span(expected['interval'])}), with {figure(expected['coverage'])}% of them ready."
        )
