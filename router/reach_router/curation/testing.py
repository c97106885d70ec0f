"""Running the `tests:` of `rules/`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reach_router.catalog.files import Place
from reach_router.catalog.tables import Rule, RuleTest
from reach_router.core.decision import Decision
from reach_router.core.errors import InputError, no_such_tool
from reach_router.core.progress import track
from reach_router.curation.explain import explain_rule
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case


@dataclass(frozen=True)
class RuleTestResult:
    """One of the `tests:` of `rules/`, and how it failed, if it did."""

    file: str
    line: int | None
    text: str
    failures: list[str]


def run_tests(workspace: Workspace) -> list[RuleTestResult]:
    tests: list[tuple[RuleTest, Place, Rule | None]] = [
        (test, place.at("tests", index), rule)
        for rule, place in workspace.draft.rules
        for index, test in enumerate(rule.tests)
    ]
    tests += [(test, place, None) for test, place in workspace.draft.tests]
    outcomes = []
    for test, place, rule in track(tests, "Testing"):
        where = place.problem("")
        outcomes.append(
            RuleTestResult(where.file, where.line, test.text, list(_failures(workspace, test, rule)))
        )
    return sorted(outcomes, key=lambda outcome: (outcome.file, outcome.line or 0))


def _failures(workspace: Workspace, test: RuleTest, rule: Rule | None) -> Iterator[str]:
    if (
        test.tool is not None
        and test.tool not in workspace.catalog
        and test.tool not in workspace.catalog.plans
    ):
        yield no_such_tool(test.tool, workspace.catalog.by_id)
        return
    try:
        decision = workspace.router.route(test.text, now=test.now)
    except InputError as error:
        yield str(error)
        return
    if rule:
        verdict = explain_rule(workspace, rule, test.text, decision.now)
        should_match = test.match and (not test.names_tool or test.tool == rule.tool)
        if should_match and verdict.outcome != "matched":
            yield f"the rule does not take it: {verdict.reason}"
            return
        if not should_match and verdict.outcome == "matched":
            yield f"the rule takes it, and should not: {verdict.reason}"
            return
    yield from _differences(test, decision)


def _differences(test: RuleTest, decision: Decision) -> Iterator[str]:
    runs = decision.status in ("ready", "plan")
    target = decision.plan.name or "a plan" if decision.plan else decision.tool
    if test.names_tool and test.tool is None:
        if runs:
            yield f"expected nothing to run, but {target} is ready"
        return
    if test.names_tool and target != test.tool:
        yield f"expected {test.tool}, but got {target or decision.status}"
        return
    wanted = Case(text=test.text, tool=target, arguments=test.arguments)
    if test.arguments is not None and not wanted.tally(decision.arguments).exact:
        yield f"expected the arguments {_shown(test.arguments)}, but got {_shown(decision.arguments)}"
    expects_call = test.names_tool or test.match
    if (expects_call or test.missing is not None) and set(test.missing or ()) != set(decision.missing):
        yield f"expected `missing` to be {_shown(test.missing or [])}, but it is {_shown(decision.missing)}"
    elif expects_call and not test.missing and not runs:
        yield f"expected ready, but got {decision.status}: {' '.join(i.message for i in decision.issues)}"


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
