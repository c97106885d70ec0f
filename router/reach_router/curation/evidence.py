"""The requests from which suggestions are drawn. None that may hold a secret gets past this module."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from reach_router.catalog.schema import value_at
from reach_router.curation.history import Past, PastCall
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.folds import wording
from reach_router.execution.audit.writing import REDACTED

Source = Literal["dataset", "feedback", "audit"]

_MOST_UNTRUSTED = 2_000  # the commonest wordings, since each is routed again


@dataclass(eq=False)
class Observation:
    """One wording. Where `labelled` is false, nobody has said what it means."""

    case: Case
    source: Source
    labelled: bool
    times: int = 1

    @property
    def trusted(self) -> bool:
        """A label in the audit trail is an LLM's, a template's or an answer's, and was never checked."""
        return self.labelled and self.source != "audit"


@dataclass
class Observations:
    """The requests and corrections that suggestions are drawn from."""

    observations: list[Observation] = field(default_factory=list)
    corrections: Counter[tuple[str, str]] = field(default_factory=Counter)  # by tool and parameter
    read: Counter[str] = field(default_factory=Counter)  # requests, by source
    withheld: int = 0
    calls: list[PastCall] = field(default_factory=list)


def gather(
    workspace: Workspace, dataset: Sequence[Case], history: Iterable[Past], calls: Iterable[PastCall] = ()
) -> Observations:
    """Of one wording's labels the dataset's holds, then the newest feedback's."""
    evidence = Observations(read=Counter(dataset=len(dataset), feedback=0, audit=0))
    evidence.calls = [call for call in calls if _may_be_mined(workspace, call)]
    seen = [Observation(case, "dataset", labelled=True) for case in dataset]
    secret = {wording(case.text) for case in dataset if _has_secrets(workspace, case.tool)}
    for past in history:
        evidence.read[past.source] += 1
        evidence.corrections.update((past.tool or "", name) for name in past.corrected)
        if (
            past.text
            and past.text.strip()
            and len(past.text) <= workspace.project.settings.limits.request_chars
        ):
            seen.append(_observation(workspace, past, past.text))
            if _has_secrets(workspace, past.tool) or _has_secrets(workspace, past.routed_tool):
                secret.add(wording(past.text))
    by_wording: dict[str, Observation] = {}
    for observation in seen:
        first = by_wording.setdefault(wording(observation.case.text), observation)
        first.times += first is not observation
    trusted = [one for one in by_wording.values() if one.trusted]
    others = sorted((one for one in by_wording.values() if not one.trusted), key=lambda one: -one.times)
    evidence.observations = [
        one
        for one in (*trusted, *others[:_MOST_UNTRUSTED])
        if wording(one.case.text) not in secret and _may_be_quoted(workspace, one)
    ]
    too_rare = others[_MOST_UNTRUSTED:]
    evidence.withheld = evidence.read.total() - sum(one.times for one in (*evidence.observations, *too_rare))
    return evidence


def _observation(workspace: Workspace, past: Past, text: str) -> Observation:
    tool = workspace.catalog.by_id.get(past.tool or "")
    if tool is None:
        return Observation(Case(text=text, tool=None, now=past.now), past.source, labelled=False)
    arguments, missing = past.arguments, []
    if arguments is not None:
        # Feedback that changes the tool leaves the other tool's arguments in the record.
        known = {leaf.path[0] for leaf in tool.leaves.values()}
        arguments = {name: value for name, value in arguments.items() if name in known}
        required = (leaf for leaf in tool.leaves.values() if leaf.required)
        missing = [leaf.name for leaf in required if value_at(arguments, leaf) is None]
    case = Case(text=text, tool=tool.id, arguments=arguments, missing=missing, now=past.now)
    return Observation(case, past.source, labelled=True)


def _has_secrets(workspace: Workspace, tool_id: str | None) -> bool:
    tool = workspace.catalog.by_id.get(tool_id or "")
    return tool is not None and bool(tool.sensitive)


def _may_be_mined(workspace: Workspace, call: PastCall) -> bool:
    """No schema would mend the SQL that a gateway's callers write."""
    tool = workspace.catalog.by_id.get(call.tool)
    if tool is None or tool.sensitive or (tool.execution and tool.execution.is_gateway):
        return False
    return REDACTED not in str(call.arguments)


def _may_be_quoted(workspace: Workspace, observation: Observation) -> bool:
    """Rows from before a parameter was declared sensitive are whole, so each is judged afresh."""
    case = observation.case
    if REDACTED in case.text or REDACTED in str(case.arguments):
        return False
    if not workspace.catalog.has_sensitive or (observation.trusted and case.tool):
        return True
    decision = workspace.router.route(case.text, now=case.now)
    return decision.tool is not None and not _has_secrets(workspace, decision.tool)
