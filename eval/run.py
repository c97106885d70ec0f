"""Run benchmark suites (all of them, if none is named) and print a Markdown table."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from suites import EVAL, SUITES
from suites.suite import SuitePart, ToolSpec
from table import print_header, print_row, suite_options

from reach_router import Router
from reach_router.core.errors import ReachError
from reach_router.core.progress import track
from reach_router.evaluation.metrics import Outcome, measure
from reach_router.evaluation.runner import report, route_cases


def write_project(folder: Path, tools: list[ToolSpec]) -> Path:
    (folder / "index").mkdir(parents=True, exist_ok=True)
    (folder / "index/tools.json").write_text(json.dumps(tools, ensure_ascii=False), encoding="utf-8")
    return folder


def run_parts(parts: Sequence[SuitePart], name: str) -> list[Outcome]:
    outcomes = []
    for part in track(parts, name) if len(parts) > 1 else parts:
        if isinstance(part.catalogue, Path):
            router = Router.load(part.catalogue)
        elif len(parts) == 1:  # as a project, so that its vectors are kept for the next run
            router = Router.load(write_project(EVAL / ".reach" / name, part.catalogue))
        else:
            router = Router(tools=part.catalogue)
        outcomes += route_cases(router, part.cases, tool_given=part.tool_given)
    return outcomes


def main() -> None:
    parser = suite_options(__doc__)
    parser.add_argument("--model", help="the encoder, if not the default")
    parser.add_argument("--wrong", type=Path, metavar="FILE", help="write the wrong rows and their decisions")
    options = parser.parse_args()
    if options.model:
        os.environ["REACH_ENCODER__MODEL"] = options.model
    wrong = []
    print_header(["Suite", "requests", *measure([]), "lost", "p50 ms"])
    for name in options.suites or SUITES:
        parts = SUITES[name](options.data, options.split)
        if not parts:
            print(f"{name} has no {options.split} split", file=sys.stderr)
            continue
        result = report(run_parts(parts, f"{name}-{options.split}"))
        metrics = result["metrics"]
        lost = metrics["top1"] - metrics["accuracy"]
        print_row([f"`{name}`", result["requests"], *metrics.values(), lost, result["latency_ms"]["p50"]])
        if options.wrong:
            wrong += [json.dumps({"suite": name} | row, ensure_ascii=False) + "\n" for row in result["wrong"]]
            options.wrong.write_text("".join(wrong), encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except (ReachError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
