"""Route requests for several calls with no LLM, and print a Markdown table of what became of them."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from run import write_project
from suites import EVAL, SUITES
from suites.bfcl import call_part
from suites.suite import read_json, read_json_lines, tool_id
from table import print_header, print_row

from reach_router import Decision, Router
from reach_router.core.progress import track

# The even rows were used in development.
_ROWS = {"test": slice(1, None, 2), "dev": slice(0, None, 2), "all": slice(None)}


class RoutedRow(NamedTuple):
    """The tools that a request needs, and what Reach decided."""

    wanted: set[str]
    decision: Decision

    @property
    def planned(self) -> set[str]:
        return {step.tool for step in self.decision.plan.steps} if self.decision.plan else set()

    @property
    def named(self) -> set[str]:
        """The tools of the plan, or of the parts that were not plain enough for one."""
        listed = (issue.options for issue in self.decision.issues if issue.code == "several_calls")
        return self.planned or set(next(listed, ()))


def toole(data: Path, rows: slice) -> Iterator[RoutedRow]:
    [part] = SUITES["toole"](data, "test")
    assert isinstance(part.catalogue, list)
    router = Router.load(write_project(EVAL / ".reach" / "toole-test", part.catalogue))
    for row in track(read_json(data / "toole/multi_tool_query_golden.json")[rows], "toole"):
        yield RoutedRow(set(map(tool_id, row["tool"])), router.route(row["query"]))


def bfcl(data: Path, rows: slice) -> Iterator[RoutedRow]:
    name = "BFCL_v4_parallel_multiple.json"
    answers = {
        row["id"]: row["ground_truth"] for row in read_json_lines(data / "bfcl/possible_answer" / name)
    }
    for row in track(read_json_lines(data / "bfcl" / name)[rows], "bfcl"):
        text = row["question"][0][0]["content"]
        tools = call_part(text, row["function"], None, None).catalogue
        assert isinstance(tools, list)
        yield RoutedRow(
            {tool_id(name) for call in answers[row["id"]] for name in call}, Router(tools).route(text)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that download.py filled")
    parser.add_argument("--split", choices=_ROWS, default="test")
    options = parser.parse_args()
    columns = {
        "ready as one": lambda one: one.decision.status == "ready",
        "plan": lambda one: one.decision.status == "plan",
        "plan of the right tools": lambda one: one.planned == one.wanted,
        "right tools named": lambda one: one.named == one.wanted,
        "all among the candidates": lambda one: one.wanted <= {hit.tool for hit in one.decision.candidates},
    }
    print_header(["Set", "requests", *columns])
    for suite in (toole, bfcl):
        routed = list(suite(options.data, _ROWS[options.split]))
        shares = (100 * sum(map(holds, routed)) / len(routed) for holds in columns.values())
        print_row([f"`{suite.__name__}`", len(routed), *shares])


if __name__ == "__main__":
    main()
