"""Names, pronouns, context and dependent steps, against a small CRM imported from its OpenAPI document.

    python eval/names.py [FILE...] [--show]

Each row has the `turns` of one conversation, and the `calls` that its last turn should make: none, where
the right reply is a question. The rows are model-labelled. `written_first` was used in development;
`written_after` was written when the code was finished, and is not for tuning.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from threading import Thread
from typing import Any

import uvicorn
from crm import service

from reach_router import Caller, Router
from reach_router.language.text import Text

HERE = Path(__file__).parent
_NAMES = 10_000
_numbers = count()  # each row has an agent of its own, and so no cached names


@contextmanager
def imported_crm() -> Iterator[Router]:
    """With no example or synonym, and only the lookups that `reach rules suggest` proposes."""
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        server = uvicorn.Server(uvicorn.Config(service.app, log_level="warning"))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            document = Path(folder, "crm.json")
            document.write_text(json.dumps(service.app.openapi()))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            for command in (
                ["import", "openapi", document, "--base-url", url],
                ["rules", "suggest", "--apply"],
            ):
                reach = [sys.executable, "-m", "reach_router", *command, "--project", folder]
                subprocess.run(reach, check=True, capture_output=True)
            # Each row is judged alone, so nothing is learned from the rows before it.
            Path(folder, "reach.yaml").write_text("templates: {enabled: false}\n")
            with Router.load(folder) as router:
                yield router
        finally:
            server.should_exit = True
            thread.join()


def outcome(router: Router, row: dict[str, Any], number: int) -> tuple[str, Any]:
    """By the calls that the audit trail shows for the last turn."""
    service.reset()
    caller, decision = Caller(f"row{number}", roles=["admin"]), None
    for text in row["turns"]:
        known = len(router.audit.list(agent=caller.agent))
        result = router.ask(text, after=decision, context=row.get("context"), run_plans=True, caller=caller)
        decision = result.decision
    records = router.audit.list(agent=caller.agent)
    sent = [one for one in records[: len(records) - known] if _was_sent(one)]
    made, wanted = (
        [json.dumps(call, sort_keys=True) for call in calls]
        for calls in ([[one.tool, one.arguments] for one in sent], row["calls"])
    )
    wrong = [one for one, call in zip(sent, made, strict=True) if call not in wanted]
    if any(router.tools[one.tool].writes for one in wrong):
        return "wrong write", decision
    if wrong:
        return "wrong read", decision
    if Counter(made) == Counter(wanted):
        return "resolved" if wanted else "rightly asked", decision
    return "needlessly asked", decision


def _was_sent(record: Any) -> bool:
    is_a_plan = record.decision is not None and record.decision["status"] == "plan"
    return record.action != "lookup" and not is_a_plan and record.error_code != "not_routed"


def score(router: Router, file: Path, show: bool) -> None:
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    counts: dict[str, Counter[str]] = {"en": Counter(), "zh": Counter()}
    for row in rows:
        verdict, decision = outcome(router, row, next(_numbers))
        counts[Text(row["turns"][-1]).language][verdict] += 1
        if show and verdict not in ("resolved", "rightly asked"):
            print(f"  {verdict}: {row['turns']}: {decision.tool} {decision.arguments} {decision.question}")
    for language, own in {**counts, "all": counts["en"] + counts["zh"]}.items():
        runnable = sum(
            bool(row["calls"]) for row in rows if language in ("all", Text(row["turns"][-1]).language)
        )
        print(
            f"{file.stem} {language}: {own.total()} rows, {own['resolved']}/{runnable} resolved; {dict(own)}"
        )


def cost(router: Router) -> None:
    """What an `ask` by a cached name takes beyond the same one by id, in encoder passes."""
    syllables = [
        first + rest for first in "bcdfghklmnprstvz" for rest in ("ar", "en", "il", "on", "ux", "ay", "ost")
    ]
    words = [(one + other).title() for one in syllables for other in syllables]
    trades = ["Mills", "Foods", "Logistics", "Health", "Trading Ltd"]
    customers = [service.Customer(id=n, name=f"{words[n]} {trades[n % len(trades)]}") for n in range(_NAMES)]
    service.rows["customer"], sample = customers, customers[50 :: _NAMES // 100]

    def ask(text: str) -> None:
        assert router.ask(text).ok, text

    # In turn, so that a change in the machine's load weighs on all three alike.
    times = [
        (
            _cpu_ms(ask, f"list the deals of {one.name}"),
            _cpu_ms(ask, f"list the deals of customer {one.id}"),
            _cpu_ms(router.project.snapshot.encoder.encode, f"show the deals of {one.name}"),
        )
        for one in sample
    ]
    by_name, by_id, a_pass = map(median, zip(*times, strict=True))
    print(f"{_NAMES:,} names: {by_name:.1f} ms by name, {by_id:.1f} ms by id, {a_pass:.1f} ms a pass")
    print(f"the lookup adds {(by_name - by_id) / a_pass:.1f} passes")


def _cpu_ms(work: Callable[[str], object], text: str) -> float:
    started = time.process_time()
    work(text)
    return 1000 * (time.process_time() - started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted((HERE / "crm").glob("*.jsonl")))
    parser.add_argument("--show", action="store_true", help="Print the rows that are not as labelled.")
    options = parser.parse_args()
    with imported_crm() as crm:
        for path in options.files:
            score(crm, path, options.show)
        cost(crm)
