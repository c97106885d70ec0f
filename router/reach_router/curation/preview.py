"""What else a change would do: known requests are routed before and after it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from reach_router.core.decision import Caller, Decision
from reach_router.curation.changes import Edit
from reach_router.curation.evidence import Observation, gather
from reach_router.curation.history import Past, read_history
from reach_router.curation.learned import described
from reach_router.curation.lessons import lessons_of, with_lessons
from reach_router.curation.lint_phrases import ambiguous_phrases
from reach_router.curation.testing import run_tests
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.comparison import Decided
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.folds import example_case, wording
from reach_router.evaluation.metrics import Outcome
from reach_router.router import Router
from reach_router.routing.intake import clock_at

Verdict = Literal["broken", "changed", "looked_up", "fixed", "same"]

_MOST_CHECKED = 300  # each is routed before and after the change, while the curator waits
_WORST_FIRST = ("broken", "changed", "looked_up", "fixed")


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
    labelled: int  # of those that were checked
    known: int
    retires: list[dict[str, Any]]  # the templates that it contradicts
    warnings: list[str]


def preview(
    edit: Edit, router: Router, caller: Caller, text: str | None = None, now: datetime | None = None
) -> Preview:
    """`router` is the one that serves. Requests are routed as it would for `caller`, but with no LLM."""
    learned, left = lessons_of(router, caller.tenant), lessons_of(router, caller.tenant, edit.lessons)
    before, after = (
        with_lessons(router, edit.before, learned, caller),
        with_lessons(router, edit.after, left, caller),
    )
    moment = clock_at(edit.before.project.settings, None).now
    subject = None
    if text:
        old, new = (one.route(text, now=now or moment) for one in (before, after))
        subject = BeforeAndAfter(before=old, after=new)
    history = list(read_history(router.project.database, caller.tenant))
    checked, unchecked = _nearest(edit.before, history, edit.about, text or "")
    shifts = [_shift(before, after, one, one.case.now or moment) for one in checked]
    staying = {record.template.id for record in left.records}
    return Preview(
        stamp=edit.stamp,
        diffs=edit.diffs,
        subject=subject,
        others=[shift for verdict in _WORST_FIRST for shift in shifts if shift.verdict == verdict],
        checked=len(checked),
        labelled=sum(one.trusted for one in checked),
        known=len(checked) + unchecked,
        retires=[described(one, router.tools) for one in learned.records if one.template.id not in staying],
        warnings=[*edit.notes, *_new_faults(edit)],
    )


def awaits_lookup(decision: Decision) -> bool:
    """Whether its only doubt is a name, which `ask` would look up."""
    return {issue.code for issue in decision.issues} == {"lookup_due"}


def _nearest(
    workspace: Workspace, history: list[Past], about: Sequence[str], subject: str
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

    changed = [_pairs(wording(text)) for text in about]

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


def _shift(before: Router, after: Router, observation: Observation, now: datetime) -> Shift:
    case = observation.case
    old, new = (Outcome(case, router.route(case.text, now=now)) for router in (before, after))
    was, becomes = (Decided.model_validate(one.decision, from_attributes=True) for one in (old, new))
    verdict: Verdict = "same" if was == becomes else "changed"
    if awaits_lookup(new.decision) and not (awaits_lookup(old.decision) or old.as_labelled):
        verdict = "looked_up"  # whether rightly, only running the lookup could tell
    elif observation.trusted and old.as_labelled != new.as_labelled:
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


def _new_faults(edit: Edit) -> list[str]:
    """Lines move, so faults are told apart by what they say."""
    before, after = edit.before, edit.after
    failing = {test.text for test in run_tests(before) if test.failures}
    faults = [
        f"the test of {test.text!r} in {test.file} would fail: {test.failures[0]}"
        for test in run_tests(after)
        if test.failures and test.text not in failing
    ]
    clashes = {found.message.split(" at ")[0] for found in ambiguous_phrases(before)}
    faults += [one.message for one in ambiguous_phrases(after) if one.message.split(" at ")[0] not in clashes]
    if edit.lessons.relabel and (rule := after.deciding_rule(edit.lessons.relabel)):
        faults.append(f"the rule at {after.rule_place(rule)} decides this request before any example")
    return faults
