"""Run `reach tune` on a suite's catalogue, and measure its requests before and after."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from run import write_project
from suites import SUITES
from table import print_header, print_row, suite_options

from reach_router import Router
from reach_router.evaluation.runner import report, route_cases
from reach_router.evaluation.tuning import tune

_METRICS = ("top1", "accuracy", "oos_recall", "served95", "ece", "arg_f1", "resolved", "precision")


def main() -> None:
    parser = suite_options(__doc__)
    options = parser.parse_args()
    print_header(["Suite", "encoder", *_METRICS, "p50 ms", "tuning s"])
    for name in options.suites or ["banking-10"]:
        parts = SUITES[name](options.data, options.split)
        if len(parts) != 1 or isinstance(parts[0].catalogue, Path):
            parser.error(f"{name} is not one list of tools with a {options.split} split")
        with TemporaryDirectory() as scratch:
            folder = write_project(Path(scratch), parts[0].catalogue)
            runs = {"default": route_cases(Router.load(folder), parts[0].cases)}
            result = tune(folder)  # on the examples alone: it never sees the suite's requests
            print(result, file=sys.stderr)
            runs["tuned" if result["kept"] else "not kept"] = route_cases(Router.load(folder), parts[0].cases)
        for (encoder, outcomes), seconds in zip(runs.items(), (None, round(result["seconds"])), strict=True):
            run = report(outcomes)
            figures = [run["metrics"][metric] for metric in _METRICS]
            print_row([f"`{name}`", encoder, *figures, run["latency_ms"]["p50"], seconds])


if __name__ == "__main__":
    main()
