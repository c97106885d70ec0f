"""One piece of feedback on one audited request: first worked out, then entered in one transaction."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic_core import PydanticSerializationError, from_json, to_json

from reach_router.catalog.schema import value_at
from reach_router.catalog.tool import Tool
from reach_router.core.decision import RESOLVED, Decision, Learned
from reach_router.core.errors import InputError, suggestion
from reach_router.core.plan import Plan
from reach_router.matching.arguments.normalizer import normalize
from reach_router.matching.arguments.validation import check
from reach_router.policy.access import Access
from reach_router.routing.cascade import decide_locally
from reach_router.routing.intake import check_request, clock_at, known_tool
from reach_router.routing.learning import promotion
from reach_router.routing.learning.generalize import (
    Evidence,
    Generalization,
    generalize,
    secrets_of,
    without_supplied,
)
from reach_router.routing.learning.generalize_plan import generalize_plan
from reach_router.routing.learning.store import TemplateProposal, TemplateStore
from reach_router.routing.learning.template import Template
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.snapshot import Snapshot
from reach_router.storage.asked import Asked

NO_TEACHING = "only admin, or a role with a `teach` grant for the tool, may give this feedback"
_NO_TEXT = "the audit trail withholds this request's text, which may hold a secret; give it again as `text`"
_SHIELDS = "its template keeps such requests from becoming a write, so only an admin may retire it"
# What the guards say of any wording that they do not know, which is what teaching is for.
_ONLY_UNFAMILIAR = frozenset({"no_action", "unexplained_words"})
_RESOLVED = "a name or a pronoun stood for an id, which is found anew each time and never stored"
_MOST_FAULTS = 20
_BYTES_A_CHARACTER = 4


class Review:
    """Turns a confirmation, a rejection or a correction into changes of the templates."""

    def __init__(
        self, snapshot: Snapshot, asked: Asked, remembered: Decision | None, text: str | None, access: Access
    ) -> None:
        """`remembered` or else `text` supplies what the audit trail redacted."""
        self._snapshot = snapshot
        self._asked = asked
        self._access = access
        self._clock = clock_at(snapshot.settings, asked.now)
        self._routed_plan = remembered.plan if remembered else _stored_plan(asked)
        self._routed = None if self._routed_plan else snapshot.catalog.by_id.get(asked.tool or "")
        self._planned = self._taught_tools(self._routed_plan)  # of the routed plan, and of the right one
        self._routed_arguments = remembered.arguments if remembered else asked.arguments
        self._knows_call = remembered is not None or not asked.redacted
        text = remembered.text if remembered else text if asked.redacted else asked.text
        if text is not None:
            check_request(snapshot.settings, text)
        self._pipeline = None if text is None else Pipeline(snapshot, text, self._clock)

        self._verdict: Literal["confirmed", "rejected", "corrected", "planned"] = "confirmed"
        self._tool: Tool | None = None
        self._arguments: dict[str, Any] = {}
        self._right = Generalization()
        self._wrong = Generalization()
        self._misreading: list[str] = []  # templates

    def confirm(self) -> None:
        self._tool, self._arguments = self._routed, self._routed_arguments
        self._right = self._generalize_routed("confirmation")

    def reject(self) -> None:
        self._verdict = "rejected"
        self._wrong = self._generalize_routed("correction")
        self._misreading = [self._asked.served_by] if self._asked.served_by else []

    def correct(self, tool: str | None, arguments: Mapping[str, Any] | None) -> None:
        self._tool = self._named_tool(tool)
        self._arguments = self._bound(self._tool) if arguments is None else self._valid(self._tool, arguments)
        if (self._tool, self._arguments) != (self._routed, self._routed_arguments):
            self.reject()
        self._verdict = "corrected"
        self._right = self._generalize(self._tool, self._arguments, "correction")
        if self._right.template and self._asked.status == "ready":
            self._right.template = self._right.template.model_copy(update={"overrules": True})
        self._misreading += self._templates_that_fit(plans_only=True)
        if self._pipeline and self._snapshot.templates:
            self._misreading += (
                match.template.id
                for match in self._snapshot.templates.matches(self._pipeline)
                if (match.template.tool, match.call.arguments) != (self._tool.id, self._arguments)
                and self._access.teaches(match.template.tool)
            )

    def correct_plan(self, written: Any) -> None:
        if self._pipeline is None:
            raise InputError(_NO_TEXT)
        reader = Pipeline(self._snapshot, self._pipeline.request.text.original, self._clock, self._access)
        plan, faults = reader.read_plan(written)
        if plan is None or faults:
            raise InputError("; ".join(map(str, faults[:_MOST_FAULTS])))
        self._require_stateable(plan.written())
        self._planned += self._taught_tools(plan)
        self.reject()
        self._verdict = "planned"
        self._right = generalize_plan(plan, self._pipeline)
        self._misreading += self._templates_that_fit()

    def _templates_that_fit(self, *, plans_only: bool = False) -> list[str]:
        templates, pipeline = self._snapshot.templates, self._pipeline
        if not templates or not pipeline:
            return []
        found: list[Template] = [match.template for match in templates.plan_matches(pipeline)]
        found += () if plans_only else (match.template for match in templates.matches(pipeline))
        return [one.id for one in found if all(map(self._access.teaches, one.tools))]

    def _taught_tools(self, plan: Plan | None) -> list[Tool]:
        names = [step.tool for step in plan.steps] if plan else []
        if not all(map(self._access.teaches, names)):
            raise InputError(NO_TEACHING)
        return [self._snapshot.catalog[name] for name in names if name in self._snapshot.catalog]

    def enter(self, store: TemplateStore, untaught: Snapshot) -> Learned:
        """`untaught` is the project's own snapshot, without what the tenant has learned."""
        settings, catalog = self._snapshot.settings.templates, self._snapshot.catalog
        template, example, note = self._right.template, self._right.example, self._right.note
        shields = self._would_uncover_a_write(store, untaught)
        retired = [] if shields else self._unlearn(store)
        displaced = promotion.displaced(store, template, self._pipeline, catalog) if template else []
        activated, pending = template.id if template else None, None
        if shields or self._needs_a_curator():
            proposal = TemplateProposal(agent=self._asked.agent, example=example, displaces=displaced)
            if template and promotion.propose(store, template, proposal, catalog):
                activated, pending, note = None, template.id, promotion.WAITS
            note = note or (_SHIELDS if shields else None)
        else:
            retired += promotion.activate(store, template, displaced) if template else []
            if example and self._tool and settings.max_examples:
                store.add_example(self._tool, example, self._asked.agent, activated, settings.max_examples)
        if newest := template or self._wrong.template:
            store.trim(settings.max_templates, newest.id)
        self._log(store)
        if self._asked.stage == "rule" and self._verdict != "confirmed":
            note = "a rule decided this request, and rules come before templates; change the rule"
        retired = [one for one in retired if one not in (activated, pending)]
        if self._verdict == "rejected" and not retired:
            note = note or "no template made this decision, so it stands until you give the right call"
        return Learned(activated=activated, pending=pending, retired=retired, note=note)

    def obstacle(self, taught: Callable[[], Snapshot]) -> str | None:
        """What keeps the corrected request from becoming the right call, now that its template is active."""
        if self._verdict != "corrected" or self._pipeline is None or self._tool is None:
            return None
        again = Pipeline(taught(), self._pipeline.request.text.original, self._clock)
        decision = decide_locally(again, 1).decision
        if decision.tool != self._tool.id or decision.stage != "template":
            return f"its template does not take the request, which the {decision.stage} stage still decides"
        is_open = decision.question and not (
            decision.missing and self._asked.unstated.keys() >= {*decision.missing}
        )
        return f"the request is not ready even so: {decision.question}" if is_open else None

    def _needs_a_curator(self) -> bool:
        """A lesson holds for the whole tenant, whose other callers may have rights that its teacher lacks."""
        template, catalog = self._right.template, self._snapshot.catalog
        if self._access.is_admin:
            return False
        tools = [catalog[name] for name in template.tools] if template else filter(None, [self._tool])
        excused = {code for code, _ in template.excused} if template else set()
        return any(tool.writes for tool in tools) or not excused <= _ONLY_UNFAMILIAR

    def _would_uncover_a_write(self, store: TemplateStore, untaught: Snapshot) -> bool:
        """Without the read that was taught for this wording, the ranker would choose a write."""
        if self._access.is_admin or self._verdict == "confirmed" or not self._asked.served_by:
            return False
        served, catalog = store.record(self._asked.served_by), self._snapshot.catalog
        if not (served and served.taught and served.template.suits(catalog)):
            return False
        if any(catalog[name].writes for name in served.template.tools):
            return False
        if self._pipeline is None:
            return served.template.overrules
        favourite = Pipeline(untaught, self._pipeline.request.text.original, self._clock).favourite()
        return favourite is not None and untaught.catalog[favourite].writes

    @property
    def _involves_secrets(self) -> bool:
        return any(tool and tool.sensitive for tool in (self._routed, self._tool, *self._planned))

    def _unlearn(self, store: TemplateStore) -> list[str]:
        wrong = self._wrong.template
        doomed = list(dict.fromkeys([*self._misreading, *([wrong.id] if wrong else [])]))
        retired = [template_id for template_id in doomed if store.retire(template_id)]
        # Kept as retired so that successes cannot teach it, unless a misread secret may be in its wording.
        could_return = self._asked.status in ("ready", "plan") and not self._right.template
        if wrong and could_return and not self._involves_secrets and not store.record(wrong.id):
            store.put(wrong, "retired", taught=True, successes=0)
        for template_id in doomed:
            store.drop_examples(template=template_id)
        if self._wrong.example:
            store.drop_examples(text=self._wrong.example.text)
        return retired

    def _generalize_routed(self, evidence: Evidence) -> Generalization:
        if self._routed_plan and self._pipeline:
            if set(self._asked.unstated.values()) & set(RESOLVED):
                return Generalization(note=_RESOLVED)
            if self._pipeline.faults(self._routed_plan):
                return Generalization(note="the plan no longer fits its tools")
            return generalize_plan(self._routed_plan, self._pipeline)
        if self._asked.status == "plan":
            return Generalization(
                note="the audit trail withholds this plan; correct the request, and give its `text`"
            )
        if self._routed is None:
            return Generalization(note="the request became no call; correct it with the tool that it meant")
        if self._knows_call:
            return self._generalize(self._routed, self._routed_arguments, evidence)
        unknown = Generalization(
            note="the audit trail withholds this call; correct the request, and give its `text`"
        )
        lesson = Generalization.model_validate(self._asked.lesson) if self._asked.lesson else unknown
        return lesson if lesson.template and lesson.template.suits(self._snapshot.catalog) else unknown

    def _generalize(self, tool: Tool, arguments: dict[str, Any], evidence: Evidence) -> Generalization:
        if self._pipeline is None:
            return Generalization(note=_NO_TEXT)
        if tool.sensitive and (
            self._asked.answered or (self._asked.status != "ready" and evidence != "correction")
        ):
            return Generalization(note="which of this request's words are sensitive is not certain")
        if set(self._asked.unstated.values()) & set(RESOLVED):
            return Generalization(note=_RESOLVED)
        text = self._pipeline.request.text.original
        arguments = without_supplied(tool, text, arguments, self._routed_arguments, self._asked.unstated)
        tool_request = self._pipeline.tool_request(tool.id)
        if check(tool_request.profile, arguments).errors:
            return Generalization(note=f"the arguments do not fit the schema of {tool.id}")
        secrets = secrets_of(self._routed, self._routed_arguments) if self._routed else []
        return generalize(tool_request, arguments, evidence, self._asked.answered, secrets)

    def _named_tool(self, name: str | None) -> Tool:
        if name is None:
            if self._routed is None:
                raise InputError("the request was routed to no tool, so the correction must name one")
            return self._routed
        tool_id = known_tool(self._snapshot, name, self._access)
        if not self._access.teaches(tool_id):
            raise InputError(NO_TEACHING)
        return self._snapshot.catalog[tool_id]

    def _bound(self, tool: Tool) -> dict[str, Any]:
        if self._pipeline is None:
            raise InputError(_NO_TEXT)
        return self._routed_arguments if tool is self._routed else self._pipeline.binding(tool.id).arguments

    def _valid(self, tool: Tool, given: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise InputError("the arguments must be a JSON object")
        try:
            plain = from_json(to_json(dict(given)), allow_inf_nan=False)
        except (PydanticSerializationError, ValueError) as error:
            raise InputError(f"the arguments are not JSON values: {error}") from None
        self._require_stateable(plain)
        profile = self._snapshot.binder.knowledge(tool.id).profile
        arguments = normalize(profile, plain, self._clock)
        known = {leaf.path[0] for leaf in tool.leaves.values()}
        faults = [
            f"{tool.id} has no {key!r}{suggestion(key, known)}" for key in arguments if key not in known
        ]
        errors = check(profile, arguments, hidden=bool(tool.sensitive)).errors
        if faults := faults or [f"{name}: {message}" for name, message in errors]:
            raise InputError("; ".join(faults))
        return arguments

    def _require_stateable(self, meant: Any) -> None:
        """Its values are looked for in the request, and stored."""
        most = _BYTES_A_CHARACTER * self._snapshot.settings.limits.request_chars
        if len(to_json(meant)) > most:
            limit = f"{most:,} bytes (limits.request_chars)"
            raise InputError(f"the correction holds more than a request can state, which is {limit}")

    def _log(self, store: TemplateStore) -> None:
        """Under a wrong reading any value may be a secret, so a tool that has some leaves only names."""
        secret = self._involves_secrets
        changes = []
        for name, leaf in self._tool.leaves.items() if self._tool else ():
            before, after = value_at(self._routed_arguments, leaf), value_at(self._arguments, leaf)
            if before != after:
                changes.append({"parameter": name} | ({} if secret else {"from": before, "to": after}))
        store.log_feedback(
            request_id=self._asked.request_id,
            agent=self._asked.agent,
            verdict=self._verdict,
            text=None if secret else self._asked.text,
            routed_tool=self._asked.tool,
            tool=self._tool.id if self._tool else None,
            changes=changes,
        )


def _stored_plan(asked: Asked) -> Plan | None:
    return Plan.model_validate(asked.plan) if asked.plan else None
