"""The learning curve: how the share of requests that reach the LLM falls as Reach learns.

The catalogue starts as the Snips tools with descriptions only. No model is run: the labels stand in for the
LLM, and for the person who confirms its call. A request that Reach settles locally teaches nothing.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from llm_labels import replying
from suites.slots import SNIPS_INTENTS, snips, snips_rows
from suites.suite import OpenCase
from table import data_folder, print_header, print_row

from reach_router import Router
from reach_router.core.progress import track

NOW = datetime(2017, 6, 1, 12, tzinfo=UTC)
REQUESTS = 5_000
STEP = 1_000
WINDOW = 500


class LlmTurn(NamedTuple):
    """How one request was decided, with an LLM at hand."""

    reached_llm: bool
    ready: bool  # locally
    right: bool
    by_template: bool


def stream(data: Path, split: str) -> list[OpenCase]:
    """Training rows in a fixed random order. The dev stream shares no row with the other."""
    cases = [
        OpenCase.of(text, intent, [{slot: [value] for slot, value in slots.items()}])
        for intent in SNIPS_INTENTS
        for text, slots in snips_rows(data / "snips" / intent / f"train_{intent}_full.json")
    ]
    random.Random(0).shuffle(cases)
    return cases[:REQUESTS] if split == "test" else cases[REQUESTS : 2 * REQUESTS]


def run(tools: list[dict[str, Any]], cases: Sequence[OpenCase]) -> Iterator[LlmTurn]:
    router = Router(tools, settings={"llm": {"model": "labels"}})
    for case in track(cases, "Asking"):
        with replying(case.tool, case.arguments):
            result = router.ask(case.text, now=NOW)
        decision = result.decision
        right = decision.tool == case.tool and case.tally(decision.arguments).exact
        if decision.llm_calls and right and decision.status == "ready":
            router.feedback(result.request_id, correct=True)
        elif decision.llm_calls:  # the guards cut the labelled call down, or its tool was not offered
            router.feedback(result.request_id, tool=case.tool, arguments=case.arguments)
        local = decision.status == "ready" and not decision.llm_calls
        yield LlmTurn(decision.llm_calls > 0, local, local and right, decision.stage == "template")


def figures(outcomes: Sequence[LlmTurn]) -> dict[str, float]:
    reached, ready, right, by_template = (sum(column) for column in zip(*outcomes, strict=True))
    share = 100 / len(outcomes)
    return {
        "reach the LLM": reached * share,
        "ready locally": ready * share,
        "by template": by_template * share,
        "neither": (len(outcomes) - reached - ready) * share,
        "local ready wholly right": 100 * right / max(ready, 1),
    }


def plot(outcomes: Sequence[LlmTurn], file: Path) -> None:
    from matplotlib.figure import Figure

    ends = range(100, len(outcomes) + 1, 50)
    points = [figures(outcomes[max(0, end - WINDOW) : end]) for end in ends]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name in ("local ready wholly right", "reach the LLM", "by template"):
        axes.plot(ends, [point[name] for point in points], label=name)
    axes.set(
        xlabel="requests", ylabel=f"percent of the last {WINDOW}", ylim=(0, 100), xlim=(0, len(outcomes))
    )
    axes.set_title("Snips from descriptions only. Labels stand in for the LLM and its confirmation", size=10)
    axes.grid(alpha=0.3)
    axes.legend(loc="center right")
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=data_folder, required=True, help="the folder that download.py filled")
    parser.add_argument("--split", choices=("test", "dev"), default="test", help="tune on dev rows only")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="needs the `notebooks` extra")
    options = parser.parse_args()
    (part,) = snips(options.data, "test")
    tools = [spec | {"examples": []} for spec in part.catalogue]
    outcomes: list[LlmTurn] = []
    for outcome in run(tools, stream(options.data, options.split)):
        outcomes.append(outcome)
        if len(outcomes) == STEP:
            print_header(["Requests", *figures(outcomes)])
        if len(outcomes) % STEP == 0:
            print_row(
                [f"{len(outcomes) - STEP + 1:,} to {len(outcomes):,}", *figures(outcomes[-STEP:]).values()]
            )
    if options.plot:
        plot(outcomes, options.plot)


if __name__ == "__main__":
    main()
