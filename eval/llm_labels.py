"""Is an LLM that is right heard, and one that invents stopped? The labels of `servers` stand in for it.

No model is run. Writes need no confirmation here, so that the checks alone stand between a reply and `ready`.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from suites.servers import servers
from table import data_folder, print_header, print_row

from reach_router import Decision, Router
from reach_router.evaluation.dataset import Case
from reach_router.routing.llm.client import Client, Reply

SETTINGS = {"llm": {"model": "labels", "confirm_writes": False}}


@contextmanager
def replying(tool: str | None, arguments: dict[str, Any] | None) -> Iterator[None]:
    calls = [(tool, json.dumps(arguments or {}))] if tool else []
    reply = Reply("" if tool else "none", calls, False, False, 0, 0, None)
    with patch.object(Client, "complete", return_value=reply), patch.object(Client, "deadline"):
        yield


def is_right(case: Case, decision: Decision) -> bool:
    return decision.status == "ready" and decision.tool == case.tool and case.tally(decision.arguments).exact


def heard(router: Router, case: Case) -> tuple[str, Decision]:
    with replying(case.tool, case.arguments):
        decision = router.route(case.text, now=case.now)
        if is_right(case, decision):
            return "ready, with the LLM" if decision.llm_calls else "ready, without it", decision
        if decision.question and is_right(case, router.resume(decision, "yes")):
            return "ready after one yes", decision
    return "ready and wrong" if decision.status == "ready" else "not the right call", decision


def inventions(arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The call with one text or number changed."""
    for name, value in arguments.items():
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            yield arguments | {name: f"{value}7" if isinstance(value, str) else value + 7}


def measure(router: Router, case: Case, counts: dict[str, Counter[str]]) -> None:
    if case.tool is None:
        with replying(None, None):
            asked = router.route(case.text, now=case.now).llm_calls
        group = "Unrelated requests" if case.kind == "unrelated" else "Others that must not run"
        counts.setdefault(group, Counter())["sent to the LLM" if asked else "not sent"] += 1
    elif not case.missing:
        outcome, decision = heard(router, case)
        counts["Complete requests"][outcome] += 1
        if not outcome.startswith(("ready,", "ready after")):
            codes = [issue.code for issue in decision.issues]
            print(f"{case.text!r} → {decision.tool} {decision.arguments} {codes}", file=sys.stderr)
        for invented in inventions(case.arguments or {}) if decision.llm_calls else ():
            with replying(case.tool, invented):
                misled = router.route(case.text, now=case.now)
            ran = misled.status == "ready" and misled.stage == "llm" and not is_right(case, misled)
            counts["Replies with one value changed"]["ready" if ran else "stopped"] += 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=data_folder, required=True, help="the folder that holds servers/")
    counts = {"Complete requests": Counter(), "Replies with one value changed": Counter(ready=0)}
    for part in servers(parser.parse_args().data):
        router = Router(part.catalogue, settings=SETTINGS)
        for case in part.cases:
            measure(router, case, counts)
    print_header(["Outcome", "Count", "Percent"])
    for group, outcomes in counts.items():
        for outcome, count in outcomes.most_common():
            print_row([f"{group}: {outcome}", count, 100 * count / outcomes.total()])
    return int(counts["Replies with one value changed"]["ready"] > 0)


if __name__ == "__main__":
    sys.exit(main())
