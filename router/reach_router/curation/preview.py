"""What else a change would do: known requests are routed before and after it."""

from collections import defaultdict
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from reach_router.core.decision import Decision
from reach_router.curation.changes import Edit, TableChange
from reach_router.curation.evidence import Observation, gather
from reach_router.curation.history import Past, read_history
from reach_router.curation.lint_phrases import ambiguous_phrases
from reach_router.curation.testing import run_tests
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.comparison import Decided
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.folds import example_case, wording
from reach_router.evaluation.metrics import Outcome
from reach_router.routing.intake import clock_at
from reach_router.storage.database import Database

Verdict = Literal["broken", "changed", "fixed", "same"]

_MOST_CHECKED = 300  # each is routed before and after the change, while the curator waits
_WORST_FIRST = ("broken", "changed", "fixed")


class Shift(BaseModel):
    """A request without a label is only `changed`: whether for the better is for a person to say."""

    text: str
    source: Literal["feedback", "audit", "example"]
    times: int
    verdict: Verdict
    before: Decided
    after: Decided


class BeforeAndAfter(BaseModel):
    """What the request at hand gets without a change, and with it."""

    before: Decision
    after: Decision


class Preview(BaseModel):
    """What a change would write, and which requests it would affect."""

    stamp: str
    diffs: dict[str, list[str]]
    subject: BeforeAndAfter | None  # the request that prompted the change
    others: list[Shift]
    checked: int
    known: int
    warnings: list[str]


def preview(
    edit: Edit, change: TableChange, database: Database, tenant: str, text: str | None, now: datetime | None
) -> Preview:
    before, after = edit.before, edit.before.with_catalog(edit.draft.finish(), edit.draft)
    moment = clock_at(before.project.settings, None).now
    subject = None
    if text:
        old, new = (workspace.router.route(text, now=now or moment) for workspace in (before, after))
        subject = BeforeAndAfter(before=old, after=new)
    checked, unchecked = _nearest(before, list(read_history(database, tenant)), change, text or "")
    shifts = [_shift(before, after, one, one.case.now or moment) for one in checked]
    return Preview(
        stamp=edit.stamp,
        diffs=edit.diffs,
        subject=subject,
        others=[shift for verdict in _WORST_FIRST for shift in shifts if shift.verdict == verdict],
        checked=len(checked),
        known=len(checked) + unchecked,
        warnings=_new_faults(before, after, change),
    )


def _nearest(
    workspace: Workspace, history: list[Past], change: TableChange, subject: str
) -> tuple[list[Observation], int]:
    """The known requests that share most of the change's letters, and how many others there are."""
    longest = workspace.project.settings.limits.request_chars
    examples = [example_case(tool, example) for tool in workspace.catalog for example in tool.examples]
    examples += [Case(text=text, tool=None) for tool in workspace.catalog for text in tool.negative_examples]
    by_wording = {
        wording(case.text): case for case in examples if case.text.strip() and len(case.text) <= longest
    }
    pasts: dict[str, list[Past]] = defaultdict(list)
    for past in history:
        if past.text:
            pasts[wording(past.text)].append(past)

    phrases = [one.phrase for one in (change.add, change.remove) if one]
    changed = [_pairs(wording(text)) for text in ([change.example.text] if change.example else phrases)]

    def nearness(key: str) -> tuple[float, int]:
        shared = max(sum(pair in key for pair in pairs) / len(pairs) for pairs in changed)
        return shared, len(pasts.get(key, ()))

    known = sorted((key for key in by_wording | pasts if key != wording(subject)), key=nearness, reverse=True)
    chosen = known[:_MOST_CHECKED]
    asked = gather(workspace, (), (past for key in chosen for past in pasts.get(key, ()))).observations
    observations = {wording(one.case.text): one for one in asked}
    for key in chosen:
        if (case := by_wording.get(key)) and not (key in observations and observations[key].trusted):
            # A negative example may be another tool's, so it has no label.
            observations[key] = Observation(case, "dataset", labelled=case.tool is not None)
    return list(observations.values()), len(known) - len(chosen)


def _pairs(letters: str) -> set[str]:
    return {letters[at : at + 2] for at in range(len(letters) - 1)} or {letters}


def _shift(before: Workspace, after: Workspace, observation: Observation, now: datetime) -> Shift:
    case = observation.case
    old, new = (Outcome(case, workspace.router.route(case.text, now=now)) for workspace in (before, after))
    was, becomes = (Decided.model_validate(one.decision, from_attributes=True) for one in (old, new))
    verdict: Verdict = "same" if was == becomes else "changed"
    if observation.trusted and old.as_labelled != new.as_labelled:
        verdict = "fixed" if new.as_labelled else "broken"
    elif observation.trusted and new.ready and not (old.ready or new.as_labelled):
        verdict = "broken"  # wrong before too, but then it did not run
    return Shift(
        text=case.text,
        source="example" if observation.source == "dataset" else observation.source,
        times=observation.times,
        verdict=verdict,
        before=was,
        after=becomes,
    )


def _new_faults(before: Workspace, after: Workspace, change: TableChange) -> list[str]:
    """Lines move, so faults are told apart by what they say."""
    failing = {test.text for test in run_tests(before) if test.failures}
    faults = [
        f"the test of {test.text!r} in {test.file} would fail: {test.failures[0]}"
        for test in run_tests(after)
        if test.failures and test.text not in failing
    ]
    clashes = {found.message.split(" at ")[0] for found in ambiguous_phrases(before)}
    faults += [one.message for one in ambiguous_phrases(after) if one.message.split(" at ")[0] not in clashes]
    if new := change.example:
        faults += [
            f"this is an example of {tool.id} too"
            for tool in before.catalog
            if wording(new.text) in (wording(example.text) for example in tool.examples)
        ]
        if rule := after.deciding_rule(new.text):
            faults.append(f"the rule at {after.rule_place(rule)} decides this request before any example")
    return faults
