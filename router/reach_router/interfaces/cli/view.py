"""Decisions and results on a terminal. Whatever came from a user is printed as text, never as markup."""

import json
import re
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from reach_router.core.decision import Decision, Result

_COLOURS = {"ready": "green", "plan": "green", "no_match": "red"}
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_WIDTH_OF_A_PIPE = 200


def show_decision(decision: Decision) -> None:
    console = _console()
    headline = Text.assemble((decision.status, f"bold {_COLOURS.get(decision.status, 'yellow')}"))
    if decision.tool:
        headline.append(f"  {decision.tool}", "bold")
    headline.append(f"  confidence {decision.confidence:.2f}, by {decision.stage}", "dim")
    if decision.trace.template:
        headline.append(f" {decision.trace.template}", "dim")
    console.print(headline)
    grid = Table.grid(padding=(0, 2), pad_edge=True)
    for name, origin in decision.trace.arguments.items():
        value: Any = decision.arguments
        for key in [name] if name in value else name.split("."):
            value = value.get(key, {})
        source = f"“{origin.words}” ({origin.source})" if origin.words else f"({origin.source})"
        source += f": {origin.match}" if origin.match else ""
        grid.add_row(
            _text(name), _text(json.dumps(value, ensure_ascii=False), "cyan"), _text(f"← {source}", "dim")
        )
    for name in decision.missing:
        grid.add_row(_text(name), _text("missing", "yellow"))
    if grid.rows:
        console.print(grid)
    for issue in decision.issues:
        console.print(_text(f"{issue.code}: {issue.message}", "yellow"))
    if others := [candidate for candidate in decision.candidates if candidate.tool != decision.tool]:
        listed = ", ".join(f"{candidate.tool} {candidate.score:.2f}" for candidate in others)
        console.print(_text(f"{'runners-up' if decision.tool else 'nearest'}: {listed}", "dim"))
    if usage := decision.trace.llm:
        cost = "" if usage.cost is None else f", ${usage.cost:.5f}"
        tokens = f"{usage.input_tokens} tokens in, {usage.output_tokens} out"
        console.print(_text(f"{usage.model}: llm_calls {decision.llm_calls}, {tokens}{cost}", "dim"))
    if decision.question:
        console.print(_text(decision.question, "bold"))


def show_result(result: Result) -> None:
    if result.decision:
        _console().print(_text(f"request {result.request_id}", "dim"))
    _show_outcome(result)
    notes = [result.note, result.reference and f"reference {result.reference}"]
    if result.expires_at:
        notes.append(f"expires {result.expires_at.astimezone():%Y-%m-%d %H:%M:%S %Z}")
    if learned := result.learned:
        notes.append(f"learned {learned.activated}" if learned.activated else f"not learned: {learned.note}")
    if any(notes):
        _console().print(_text("; ".join(filter(None, notes)), "dim"))


def show_rows(rows: list[dict[str, Any]]) -> None:
    console = _console()
    if rows:
        console.print(_table(rows))
    console.print(_text(f"{len(rows)} row{'' if len(rows) == 1 else 's'}", "dim"))


def show_fields(fields: dict[str, Any]) -> None:
    grid = Table.grid(padding=(0, 2))
    for name, value in fields.items():
        grid.add_row(_text(name, "dim"), _cell(value))
    _console().print(grid)


def _show_outcome(result: Result) -> None:
    console = _console()
    if result.error:
        if result.error.code != "not_routed":
            console.print(_text(f"{result.error.code}: {result.error.message}", "red"))
        return
    rows = result.data
    if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        show_rows(rows)
    elif rows is not None or not (result.note or result.reference):
        console.print(
            _text(rows if isinstance(rows, str) else json.dumps(rows, ensure_ascii=False, indent=2))
        )


def _table(rows: list[dict[str, Any]]) -> Table:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table()
    for column in columns:
        table.add_column(_text(column), overflow="fold")
    for row in rows:
        table.add_row(*(_cell(row.get(column)) for column in columns))
    return table


def _cell(value: Any) -> Text:
    if value is None:
        return _text("")
    return _text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _text(words: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", words), style)


def _console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_PIPE
    return console
