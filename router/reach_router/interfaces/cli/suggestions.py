"""Suggestions on a terminal."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from reach_router.evaluation.wording import figure
from reach_router.interfaces.cli.reports import counted, say

Json = Mapping[str, Any]

_ROWS_SHOWN = 3
_PARAMETERS_SHOWN = 5
_CALLS = {
    "admitted": "admits {:,} that the schema refused",
    "caught": "rewords or stops {:,} that the downstream refused",
    "broken": "refuses {:,} that succeeded",
}
_LONGEST_SHOWN = 120
_METRICS = ("accuracy", "oos_recall", "exact", "resolved", "precision", "wrong_writes")


def show_suggestions(result: Json) -> None:
    read = result["read"]
    rows, judged = counted(read["dataset"], "dataset row"), counted(read["feedback"], "past request")
    say(f"Read {rows}, {judged} with feedback and {read['audit']:,} without.")
    if result["withheld"]:
        say(f"Not mined: {result['withheld']:,}, which may hold a secret or have no usable text.")
    if result["parameters"]:
        say("\nThe parameters that go wrong most often:")
    for one in result["parameters"][:_PARAMETERS_SHOWN]:
        counts = [f"{key} {one[key]:,}" for key in ("misread", "corrected", "rejected") if one[key]]
        say(f"  {one['tool']} {one['parameter']}: {', '.join(counts)}")
    for suggestion in result["suggestions"]:
        _show(suggestion)
    say("")
    if result["limited"]:
        say("There are more; raise --limit, or apply these and run again.")
    if result["accepted"] and result["before"]:
        _show_metrics(result["before"], result["after"])
    accepted = counted(len(result["accepted"]), "suggestion")
    if result["files"]:
        say(f"Applied {accepted} to {', '.join(result['files'])}.")
    elif result["suggestions"]:
        say(f"Nothing was written. --apply writes {accepted}; --only ID chooses others.")
    else:
        say("Nothing to suggest.")


def _show(suggestion: Json) -> None:
    say("")
    subject = f"{suggestion['tool']}: " if suggestion["tool"] else ""
    say(
        f"{suggestion['id']}  {suggestion['advice']}  {subject}{suggestion['message']} [{suggestion['kind']}]"
    )
    _show_rows("seen", suggestion["requests"])
    fix = suggestion["fix"]
    for entry in fix.get("examples", fix.values()):
        say(f"  + {suggestion['file']}: {json.dumps(entry, ensure_ascii=False)}")
    if not fix:
        say(f"  {suggestion['remedy']}")
    for source, effect in suggestion["effect"].items():
        others = f" ({effect['fixed_others']:,} beyond those seen)" if effect["fixed"] else ""
        say(f"  {source}: fixes {len(effect['fixed']):,}{others}, breaks {len(effect['broken']):,}")
        _show_rows("breaks", effect["broken"])
        _show_rows("would run wrongly", effect["wrongly_ready"])
    if calls := [_CALLS[key].format(count) for key, count in suggestion["calls"].items() if count]:
        say(f"  past calls: {', '.join(calls)}")
    for doubt in suggestion["doubts"]:
        say(f"  doubt: {doubt}")


def _show_rows(label: str, texts: Sequence[str]) -> None:
    for text in texts[:_ROWS_SHOWN]:
        say(f"  {label}: {text[:_LONGEST_SHOWN]}{'…' * (len(text) > _LONGEST_SHOWN)}")


def _show_metrics(before: Json, after: Json) -> None:
    changes = [
        f"{name} {figure(before[name])} → {figure(after[name])}"
        for name in _METRICS
        if after[name] is not None
    ]
    say(f"Together, on the dataset: {', '.join(changes)}.")
    say("These rows chose the suggestions, so measure the gain on others.")
