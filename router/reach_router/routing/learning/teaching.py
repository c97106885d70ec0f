"""Learning from what `ask` ran, from what followed it, and from feedback on it."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Any

from reach_router.core.decision import (
    ADMIN,
    RESOLVED,
    Caller,
    Decision,
    Learned,
    Origin,
    Trace,
    answered_parameters,
    unstated_parameters,
)
from reach_router.core.errors import InputError, StorageError
from reach_router.matching.retrieval.store import digest
from reach_router.routing.context import without_context
from reach_router.routing.intake import check_request, clock_at, turn
from reach_router.routing.learning import promotion
from reach_router.routing.learning.cases import CASES_NEEDED, CaseCounter, Meant, lesson_of
from reach_router.routing.learning.generalize import generalize
from reach_router.routing.learning.generalize_plan import generalize_plan
from reach_router.routing.learning.review import NO_TEACHING, Review
from reach_router.routing.learning.store import TemplateStore, editing
from reach_router.routing.learning.template import LONGEST_REQUEST
from reach_router.routing.live import LiveCatalog
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot
from reach_router.routing.tenants import Tenants
from reach_router.storage.asked import Asked, find_asked

_WITHHELD_REQUESTS_KEPT = 1_000

logger = logging.getLogger("reach_router")


class Teacher:
    """The entry for all learning: successes, cases, feedback and a curator's edits."""

    def __init__(self, live: LiveCatalog, tenants: Tenants) -> None:
        self._live = live
        self._tenants = tenants
        # The audit trail withholds texts that may hold a secret. Feedback finds the newest of them here.
        self._withheld: dict[str, Decision] = {}
        self._lock = Lock()

    def before_audit(self, snapshot: Snapshot, decision: Decision) -> dict[str, Any] | None:
        """For a request that the audit trail will redact: what confirming it teaches, without secrets."""
        if not snapshot.catalog.has_sensitive or not snapshot.settings.templates.enabled:
            return None
        with self._lock:
            self._withheld[decision.request_id] = decision
            if len(self._withheld) > _WITHHELD_REQUESTS_KEPT:
                del self._withheld[next(iter(self._withheld))]
        if decision.status != "ready" or not decision.tool or not snapshot.catalog[decision.tool].sensitive:
            return None
        if answered_parameters(decision):
            return None  # its text may hold the secret that an answer replaced
        tool_request = _pipeline(snapshot, decision).tool_request(decision.tool)
        return generalize(tool_request, _stated(decision), "confirmation").model_dump(mode="json")

    def note_success(self, snapshot: Snapshot, decision: Decision, caller: Caller) -> None:
        """The call has run, so a failure to learn from it is only logged."""
        if not snapshot.settings.templates.enabled or decision.stage == "rule":
            return
        sources = {origin.source for origin in decision.trace.arguments.values()}
        try:
            if decision.trace.template:
                with self.editing(caller.tenant, durable=False) as store:
                    store.count_use(decision.trace.template)
            elif sources & set(RESOLVED):
                return
            elif "step" in sources:  # worked out with no LLM, and run only at the caller's word
                self._learn(snapshot, decision, caller, proven=True)
            elif not any(snapshot.catalog[tool].writes for tool in _tools(decision)):
                self._learn(snapshot, decision, caller)
        except StorageError:
            logger.exception("nothing could be learned from request %s", decision.request_id)

    def note_answer(self, question: Decision, settled: Decision, caller: Caller) -> Learned | None:
        """An answer has led to a call, and the call has run."""
        if set(unstated_parameters(settled).values()) & set(RESOLVED):
            return None
        meant = settled.plan or (settled.tool or "", _stated(settled))
        return self._note_case(question, meant, caller, was_asked=True, answered=answered_parameters(settled))

    def note_call(
        self, after: str | Decision, tool: str, arguments: dict[str, Any], caller: Caller
    ) -> Learned | None:
        """A call has run, and is said to be what an earlier request meant."""
        request_id = after if isinstance(after, str) else after.request_id
        try:
            asked = self._find(request_id, caller)
        except (InputError, StorageError) as error:
            if isinstance(after, str):
                return Learned(note=str(error))
            return self._note_case(after, (tool, arguments), caller, was_asked=False)
        request = self._withheld.get(request_id) if isinstance(after, str) else after
        if request is None and asked.redacted:
            return Learned(note="the audit trail withholds this request's text; give its decision as `after`")
        return self._note_case(request or _audited(asked), (tool, arguments), caller, was_asked=True)

    def _note_case(
        self,
        request: Decision,
        meant: Meant,
        caller: Caller,
        *,
        was_asked: bool,
        answered: Collection[str] = (),
    ) -> Learned | None:
        """The call has run, so a failure to learn from it is only reported."""
        try:
            snapshot = self._tenants.snapshot(caller.tenant, caller.agent)
            if not snapshot.settings.templates.enabled:
                return None
            check_request(snapshot.settings, request.text)
            pipeline = _pipeline(snapshot, request)
            with turn(request.text):
                lesson = lesson_of(pipeline, request, meant, answered)
            if lesson.template is None:
                return Learned(note=lesson.note)
            counter = CaseCounter(pipeline, snapshot.policy.access(caller), was_asked=was_asked)
            with self.editing(caller.tenant, durable=False) as store:
                cases = counter.count(store, digest(request.request_id), lesson.template)
            if len(cases) < CASES_NEEDED:
                return Learned(note=f"{len(cases)} of the {CASES_NEEDED} agreeing cases that a wording needs")
            with turn(request.text):
                template, waits = counter.weigh(lesson.template, cases)
            with self.editing(caller.tenant, durable=False) as store:
                return counter.enter(store, template, waits)
        except InputError as error:
            return Learned(note=str(error))
        except StorageError:
            logger.exception("nothing could be learned from a request of %s", caller.agent)
            return Learned(note="the lesson could not be stored")

    def feedback(
        self,
        request_id: str,
        correct: bool | None,
        tool: str | None,
        arguments: Mapping[str, Any] | None,
        text: str | None,
        caller: Caller | None,
        plan: Any = None,
    ) -> Learned:
        corrects = tool is not None or arguments is not None
        if corrects and plan is not None:
            raise InputError("a correction is a call or a plan, and not both")
        corrects |= plan is not None
        if correct is True and corrects:
            raise InputError("a request cannot be both correct and corrected")
        if not corrects and not isinstance(correct, bool):
            raise InputError(
                "feedback needs correct=True, correct=False, or the right tool, arguments or plan"
            )
        # With no caller, it is the operator's, for any tenant.
        access = self._live.snapshot.policy.access(caller or Caller(roles=[ADMIN]))
        if not access.teaches(None):
            raise InputError(NO_TEACHING)
        asked = self._find(request_id, caller)
        if not access.is_admin and (asked.forbidden or not access.teaches(asked.tool)):
            raise InputError(NO_TEACHING)
        snapshot = self._tenants.snapshot(asked.tenant, asked.agent)
        if not snapshot.settings.templates.enabled:
            raise InputError("feedback is off (templates.enabled)")
        review = Review(snapshot, asked, self._withheld.get(request_id), text, access)
        with turn(text or asked.text):
            if plan is not None:
                review.correct_plan(plan)
            elif corrects:
                review.correct(tool, arguments)
            elif correct:
                review.confirm()
            else:
                review.reject()
        with self.editing(asked.tenant, durable=True) as store:
            learned = review.enter(store, self._live.snapshot)
        if not learned.activated or asked.stage == "rule":
            return learned
        with turn(text or asked.text):
            obstacle = review.obstacle(lambda: self._tenants.snapshot(asked.tenant, asked.agent))
        return learned.model_copy(update={"note": obstacle or learned.note})

    @contextmanager
    def editing(self, tenant: str, *, durable: bool) -> Iterator[TemplateStore]:
        with editing(self._live.database, tenant, durable=durable) as store:
            yield store
        self._tenants.apply(tenant, store)

    def _learn(self, snapshot: Snapshot, decision: Decision, caller: Caller, *, proven: bool = False) -> None:
        if len(decision.text) > LONGEST_REQUEST:
            return
        pipeline = _pipeline(snapshot, decision)
        if decision.plan:
            template = generalize_plan(decision.plan, pipeline).template
        else:
            template = generalize(
                pipeline.tool_request(decision.tool or ""), _stated(decision), "success"
            ).template
        # Where the binder itself found free words, a template could only find them less well.
        if template and (proven or decision.stage == "llm" or not template.has_free_words):
            with self.editing(caller.tenant, durable=False) as store:
                promotion.note_success(
                    store, template, caller.agent, pipeline, snapshot.catalog, proven=proven
                )
                store.trim(snapshot.settings.templates.max_templates, template.id)

    def _find(self, request_id: str, caller: Caller | None) -> Asked:
        usable = (
            isinstance(request_id, str)
            and request_id.isascii()
            and request_id.isalnum()
            and self._live.has_database
        )
        asked = find_asked(self._live.database, request_id) if usable else None
        if asked is None or (caller is not None and not _may_review(caller, asked)):
            raise InputError(
                f"no `ask` has the id {str(request_id)[:64]!r}; `route` and `call` store no request"
            )
        return asked


def _may_review(caller: Caller, asked: Asked) -> bool:
    return caller.tenant == asked.tenant and (ADMIN in caller.roles or caller.agent == asked.agent)


def _audited(asked: Asked) -> Decision:
    """As much of a decision as a case needs."""
    origins = {
        name: Origin(words="", start=0, end=0, source=source) for name, source in asked.unstated.items()
    }
    return Decision(
        status="no_match",
        text=asked.text or "",
        arguments=asked.arguments,
        now=asked.now,
        trace=Trace(arguments=origins),
        request_id=asked.request_id,
    )


def _stated(decision: Decision) -> dict[str, Any]:
    return without_context(decision.arguments, unstated_parameters(decision))


def _tools(decision: Decision) -> list[str]:
    return [step.tool for step in decision.plan.steps] if decision.plan else [decision.tool or ""]


def _pipeline(snapshot: Snapshot, decision: Decision) -> Pipeline:
    return Pipeline(snapshot, decision.text, clock_at(snapshot.settings, decision.now))
