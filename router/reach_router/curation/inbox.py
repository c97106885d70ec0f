"""The past requests that the tables still get wrong, one item a wording."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from reach_router.core.decision import Caller, Decision
from reach_router.curation.evidence import Observation, gather
from reach_router.curation.history import Past, Trouble, read_history
from reach_router.curation.lessons import lessons_of, with_lessons
from reach_router.curation.preview import awaits_lookup
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.folds import wording
from reach_router.evaluation.metrics import Outcome
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.retrieval.store import digest
from reach_router.router import Router
from reach_router.storage import dismissals

_PAGE = 25
_MOST_TRIED = 200  # for one page, since each is routed again


class Item(BaseModel):
    """A wording that the tables get wrong.

    `tool` and `arguments` are what was meant, where that is known. `decision` is today's, by a
    template too.
    """

    id: str
    trouble: Trouble
    times: int
    asked_at: datetime | None
    tool: str | None
    arguments: dict[str, Any] | None
    rejected: str | None  # the tool that feedback said was wrong
    decision: Decision


class Page(BaseModel):
    """One page of the inbox."""

    items: list[Item]
    next: int | None  # the offset of the next page
    withheld: int  # requests that may hold a secret


@dataclass(frozen=True)
class _Waiting:
    observation: Observation
    past: Past
    id: str


def read_inbox(router: Router, caller: Caller, offset: int, *, dismissed: bool) -> Page:
    """Those with feedback first, and of each the commonest and then the newest."""
    workspace, database, tenant = Workspace.beside(router), router.project.database, caller.tenant
    serving = with_lessons(router, workspace, lessons_of(router, tenant), caller)
    history = list(read_history(database, tenant))
    # As in the evidence, a wording's newest feedback speaks for it, or else its newest request.
    latest = {wording(past.text): past for past in reversed(history) if past.text}
    troubled = [past for past in history if (latest[wording(past.text)] if past.text else past).trouble]
    evidence = gather(workspace, (), troubled)
    put_aside = dismissals.of(database, tenant)
    waiting = [
        _Waiting(observation, latest[key], item_id)
        for observation in sorted(
            evidence.observations, key=lambda one: (one.source != "feedback", -one.times)
        )
        if ((item_id := digest(key := wording(observation.case.text))) in put_aside) == dismissed
    ]
    items: list[Item] = []
    for one in waiting[offset : offset + _MOST_TRIED]:
        offset += 1
        if item := _still_open(workspace, serving, one):
            items.append(item)
        if len(items) == _PAGE:
            break
    return Page(items=items, next=offset if offset < len(waiting) else None, withheld=evidence.withheld)


def _still_open(workspace: Workspace, serving: Router, waiting: _Waiting) -> Item | None:
    case, past = waiting.observation.case, waiting.past
    decision = workspace.router.route(case.text, now=case.now)
    if past.trouble == "rejected":
        settled = decision.status == "ready" and decision.tool != past.routed_tool
    elif awaits_lookup(decision):
        settled = case.tool in (None, decision.tool)
    elif waiting.observation.labelled:
        settled = Outcome(case, decision).as_labelled
    else:
        # Refusing a negated action is right, and so is asking for a value that the request leaves out.
        only_asks = bool(decision.tool and decision.missing and not decision.issues)
        refused = any(issue.code in REFUSALS for issue in decision.issues)
        settled = decision.status in ("ready", "plan") or only_asks or refused
    if settled or past.trouble is None:
        return None
    return Item(
        id=waiting.id,
        trouble=past.trouble,
        times=waiting.observation.times,
        asked_at=case.now,
        tool=case.tool,
        arguments=case.arguments,
        rejected=past.routed_tool if past.trouble == "rejected" else None,
        decision=serving.route(case.text, now=case.now),
    )
