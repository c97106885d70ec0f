"""The fallback against a real and very weak model. Exits with 1 if an ungrounded value becomes ready.

The requests are those of the model-labelled projects in training/ that reach the LLM. Writes need no
confirmation here, so that grounding alone stands between a reply and `ready`.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from llm_server import serving
from suites import EVAL
from suites.suite import read_json_lines
from table import print_header, print_row

from reach_router import Decision, Router
from reach_router.catalog.schema import value_at
from reach_router.catalog.tool import Tool
from reach_router.evaluation.dataset import Case


def consulted(router: Router, rows: list[Any]) -> Iterator[tuple[Case, Decision]]:
    for case in map(Case.model_validate, rows):
        decision = router.route(case.text, now=case.now)
        if decision.llm_calls:
            yield case, decision


def ungrounded(tool: Tool, case: Case, arguments: dict[str, Any]) -> list[str]:
    """Checked apart from Reach's own grounding: a value stands in the text, or is among the labelled ones."""
    labelled = list((case.arguments or {}).values())
    found = []
    for name, leaf in tool.leaves.items():
        value = value_at(arguments, leaf)
        items = value if isinstance(value, list) else [value]
        stated = all(str(item).lower() in case.text.lower() for item in items)
        if value is not None and not stated and value not in labelled:
            found.append(name)
    return found


def outcome(router: Router, case: Case, decision: Decision) -> str:
    if decision.stage != "llm":
        return "no usable reply: the local decision stands"
    if decision.status != "ready":
        unstated = any(issue.code == "ungrounded_value" for issue in decision.issues)
        return "not ready: an unstated value is shown" if unstated else "not ready: another doubt stands"
    if ungrounded(router.tools[decision.tool], case, decision.arguments):
        return "ready with an ungrounded value"
    right = decision.tool == case.tool and case.tally(decision.arguments).exact
    return "ready and wholly right" if right else "ready and grounded, but not the labelled call"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--per-project", type=int, default=2, metavar="N", help="how many such requests")
    options = parser.parse_args()
    counts = Counter({"ready with an ungrounded value": 0})
    with serving(options.model) as api_base:
        settings = {
            "MODEL": "openai/local",
            "API_BASE": api_base,
            "TIMEOUT_MS": 300_000,
            "CONFIRM_WRITES": False,
        }
        os.environ.update({f"REACH_LLM__{key}": str(value) for key, value in settings.items()})
        for file in sorted(EVAL.glob("training/*/cases.jsonl")):
            router = Router.load(file.parent)
            for case, decision in islice(consulted(router, read_json_lines(file)), options.per_project):
                counts[kind := outcome(router, case, decision)] += 1
                print(f"{kind}: {case.text!r} → {decision.tool} {decision.arguments}", file=sys.stderr)
    print_header(["Outcome", "Requests"])
    for row in [*counts.most_common(), ("all", counts.total())]:
        print_row(row)
    return int(counts["ready with an ungrounded value"] > 0)


if __name__ == "__main__":
    sys.exit(main())
