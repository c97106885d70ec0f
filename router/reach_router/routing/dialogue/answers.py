"""What a short message means after a decision: an answer, a follow-up or a new request."""

from copy import deepcopy
from itertools import pairwise
from typing import Any

from reach_router.catalog.kinds import reference_words
from reach_router.catalog.schema import put_value, value_at
from reach_router.core.decision import Decision, Issue, Origin, Trace, new_request_id
from reach_router.core.plan import Plan
from reach_router.language.actions import action_kinds
from reach_router.language.lexicon import words
from reach_router.language.request import Request
from reach_router.language.text import Text
from reach_router.language.words import split_name, stem, stems
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.normalizer import normalize_value
from reach_router.matching.arguments.offers.pairs import pair_offers
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.slots import TEMPORAL, Slot
from reach_router.matching.arguments.tool_view import ToolView
from reach_router.matching.judge.judge import Judge
from reach_router.routing import cascade
from reach_router.routing.dialogue.questions import Topic, next_topic, options_for
from reach_router.routing.dialogue.repeating import as_first_asked, asked_again
from reach_router.routing.dialogue.reply import MARKS, UserReply
from reach_router.routing.dialogue.things import thing_meant
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.mention import DOUBTS, Selection, items_of
from reach_router.routing.references.rewriting import issue_about

_ABOUT_THE_WHOLE_CALL = ("unconfirmed_call", "several_calls", "uncertain_tool")


class Dialogue:
    """One turn after an earlier decision."""

    def __init__(self, pipeline: Pipeline, earlier: Decision, top_n: int) -> None:
        self._snapshot = pipeline.snapshot
        self._earlier = as_first_asked(earlier)
        self._clock = pipeline.request.clock
        self._top_n = top_n
        self._pipeline = pipeline
        self._access = pipeline.access
        self._request = self._pipeline.request
        self._language = Text(earlier.text).language
        self._reply = UserReply(pipeline.request)

    def resume(self) -> Decision:
        earlier = self._earlier
        # The earlier decision may be another caller's, or older than the policy.
        named = [earlier.tool, *(earlier.options if earlier.status == "ambiguous" else ())]
        if any(map(self._access.withholds, named)):
            return self._pipeline.refuse()
        if earlier.plan and earlier.status == "needs_input":
            is_open = bool(earlier.issues) and earlier.issues[0].code in DOUBTS
            return self._complete(earlier.plan) if is_open else self._confirm(earlier.plan)
        if earlier.status == "ambiguous":
            return self._choose_tool()
        catalog = self._snapshot.catalog
        if earlier.tool is None or not (earlier.tool in catalog or earlier.tool in catalog.plans):
            return self._afresh()
        profile = self._snapshot.binder.knowledge(earlier.tool).profile
        if topic := next_topic(earlier.missing, earlier.issues):
            return self._answer(topic, profile)
        if profile.tool.writes:
            return self._afresh()

        def follow_up(pipeline: Pipeline) -> Decision | None:
            return Dialogue(pipeline, earlier, self._top_n)._follow_up(profile)

        return cascade.decide(self._pipeline, self._top_n, follow_up=follow_up)

    def _afresh(self) -> Decision:
        return cascade.decide(self._pipeline, self._top_n)

    def _confirm(self, plan: Plan) -> Decision:
        if self._pipeline.withholds(plan):
            return self._pipeline.refuse()
        if not self._reply.says("yes"):
            return self._declined() if self._reply.says("no") else self._again()
        update = {"request_id": new_request_id(), "llm_calls": 0, "trace": Trace()}
        return self._pipeline.planned(self._earlier.model_copy(update=update), plan)

    def _complete(self, plan: Plan) -> Decision:
        """The thing that a step is for, which the plan lacks as an input."""
        earlier, catalog = self._earlier, self._snapshot.catalog
        if self._pipeline.withholds(plan):
            return self._pipeline.refuse()
        issue, *others = earlier.issues
        uses = (
            (self._snapshot.binder.knowledge(step.tool).profile, name)
            for step in plan.steps
            if step.tool in catalog
            for name, leaf in catalog[step.tool].leaves.items()
            if f"${{inputs.{issue.parameter}}}" in items_of(value_at(step.arguments, leaf))
        )
        profile, name = next(uses, (None, ""))
        slot = profile.by_name[name] if profile else None
        target = self._thing_for(slot, issue, profile) if profile and slot else None
        if profile is None or target is None:
            return self._declined() if self._reply.says("no") else self._again(slot)
        if code := target.doubt_for(profile.tool):
            if fresh := self._new_request():
                return fresh
            others.insert(0, issue_about(target, code, str(issue.parameter), self._pipeline))
        else:
            plan = plan.with_inputs({str(issue.parameter): target.things[0].value})
        draft = earlier.model_copy(update={"request_id": new_request_id(), "llm_calls": 0, "issues": others})
        return self._pipeline.conclude_plan(draft, plan, self._language)

    def _again(self, slot: Slot | None = None) -> Decision:
        """The answer settled nothing: the question stands, unless this is plainly a new request."""
        return self._new_request() or asked_again(
            self._earlier, self._language, slot, hedged=self._reply.is_hedged
        )

    def _new_request(self) -> Decision | None:
        fresh = cascade.decide(self._pipeline, self._top_n, unaided=True)
        if (
            fresh.status in ("ready", "plan")
            and (fresh.chance or 1) >= self._snapshot.settings.routing.min_write_chance
            and len(self._request.tokens) > 1
            and fresh.tool != self._earlier.tool
        ):
            return fresh
        return None

    def _declined(self) -> Decision:
        issue = make_issue("declined", self._language, words=self._request.text.original)
        return Decision(status="no_match", issues=[issue], text=self._earlier.text, now=self._clock.now)

    def _choose_tool(self) -> Decision:
        options = [tool_id for tool_id in self._earlier.options if tool_id in self._snapshot.catalog]
        picked = self._reply.picked(self._earlier.options)
        chosen = None if picked is None else self._earlier.options[picked]
        if chosen is None and not self._reply.is_hedged:
            said = set(stems(self._reply.said))
            own = {
                tool_id: self._snapshot.binder.knowledge(tool_id).profile.own_stems & said
                for tool_id in options
            }
            leaders = [
                tool_id
                for tool_id in options
                if all(own[tool_id] > own[other] for other in options if other != tool_id)
            ]
            chosen = leaders[0] if leaders and not self._request.values else None
        if chosen in options:
            return cascade.decide(self._pipeline.about(self._earlier.text), self._top_n, chosen, unaided=True)
        return self._declined() if self._reply.says("no") else self._again()

    def _answer(self, topic: Topic, profile: Profile) -> Decision:
        slot = profile.by_name.get(topic.parameter or "")
        if slot is None:
            if topic.issue and self._reply.says("yes"):
                # The question showed the whole call, so the yes confirms it too.
                shown = [issue for issue in self._earlier.issues if issue.code in _ABOUT_THE_WHOLE_CALL]
                return self._updated({}, [topic.issue, *shown])
            return self._declined() if self._reply.says("no") else self._again()
        is_about_a_thing = topic.issue is not None and topic.issue.code in DOUBTS
        if is_about_a_thing or (
            not topic.issue and slot.name in self._snapshot.catalog.lookups.get(profile.tool.id, ())
        ):
            if target := self._thing_for(slot, topic.issue, profile):
                return self._with_thing(target, slot, topic.issue, profile)
            if self._reply.says("no") or (is_about_a_thing and self._reply.said not in words("leave_out")):
                return self._declined() if self._reply.says("no") else self._again(slot)
        values = None if is_about_a_thing else self._values_for(slot, topic.issue, profile)
        if values is None:
            if topic.issue and not slot.parameter.required and self._reply.said in words("leave_out"):
                return self._updated({slot: None}, [topic.issue])
            return self._declined() if self._reply.says("no") else self._again(slot)
        settled = [issue for issue in self._earlier.issues if issue.parameter == slot.name]
        return self._updated(values, settled)

    def _thing_for(self, slot: Slot, issue: Issue | None, profile: Profile) -> Selection | None:
        def by_id() -> list[Any]:
            return items_of((self._values_for(slot, None, profile) or {slot: []})[slot])

        return thing_meant(self._reply, self._pipeline, profile.tool, slot.name, issue, by_id)

    def _with_thing(self, target: Selection, slot: Slot, issue: Issue | None, profile: Profile) -> Decision:
        settled = [issue] if issue else []
        if code := target.doubt_for(profile.tool):
            doubt = issue_about(target, code, slot.name, self._pipeline)
            others = [one for one in self._earlier.issues if one not in settled]
            return self._new_request() or self._updated({}, self._earlier.issues, [doubt, *others])
        [thing], answer = target.things, self._request.text.original
        known = value_at(self._earlier.arguments, slot.parameter) or []  # the rest of a list of names
        value = [*known, thing.value] if slot.parameter.many else thing.value
        origin = Origin(
            words=answer,
            start=0,
            end=len(answer),
            source="lookup" if thing.name else "answer",
            match=thing.name,
        )
        values = {slot: normalize_value(profile, slot, value, self._clock)}
        return self._updated(values, settled, origins={slot.name: origin})

    def _values_for(self, slot: Slot, issue: Issue | None, profile: Profile) -> dict[Slot, Any] | None:
        options = options_for(slot, issue)
        picked = 0 if len(options) == 1 and self._reply.says("yes") else self._reply.picked(options)
        if slot.kind in TEMPORAL and (
            ends := self._range_for(slot, profile, None if picked is None else options[picked])
        ):
            return ends
        if picked is not None:
            return {slot: normalize_value(profile, slot, options[picked], self._clock)}
        if slot.kind != "boolean" and (self._reply.says("no") or self._reply.says("yes")):
            return None
        if both := self._joined_for(slot, profile):
            return both
        if slot.kind == "text":
            quoted = [
                span.value
                for span in self._request.spans
                if span.kind == "quoted" and span.end - span.start >= len(self._reply.said)
            ]
            written = quoted[0] if quoted else self._request.text.original.strip()
            prose = slot.sort in ("prose", "title") or quoted
            value = normalize_value(profile, slot, written if prose else written.strip(MARKS), self._clock)
            return {slot: value} if prose or not self._reply.is_hedged else None
        if slot.kind == "boolean" or (
            not self._reply.is_hedged
            and (slot.kind != "id" or (self._reply.said.isascii() and " " not in self._reply.said))
        ):
            start = self._request.text.lower.find(self._reply.said)
            written = (
                self._request.text.words(start, start + len(self._reply.said))
                if start >= 0
                else self._reply.said
            )
            value = normalize_value(profile, slot, written, self._clock)
            if written and all(map(slot.parameter.accepts, value if slot.parameter.many else [value])):
                return {slot: value}
        return self._bound_for(slot, profile)

    def _joined_for(self, slot: Slot, profile: Profile) -> dict[Slot, Any] | None:
        """The answer "acme/api" gives the owner and the repository, while both are lacking."""
        lacking = [
            name for name in profile.tool.parameters.get("required", ()) if name in self._earlier.missing
        ]
        for offer in pair_offers(ToolView(self._request, profile)):
            in_order = [part.name for part in offer.values] == lacking[:2]
            if in_order and slot in offer.values and offer.end - offer.start >= len(self._reply.said):
                return offer.values
        return None

    def _range_for(self, slot: Slot, profile: Profile, option: Any) -> dict[Slot, Any] | None:
        """A question about dates that fill both ends of a range is answered for both."""
        partner = profile.partner(slot)
        if partner is None or partner.name in self._earlier.trace.arguments or slot.pole != "from":
            return None
        written = self._request.text.original if option is None else str(option)
        is_range = any(
            span.kind == "when" and any(p.first != p.last for p in span.value.readings)
            for span in Request(Text(written), self._clock).spans
        )
        if option is None and not is_range:
            return None
        binding = self._snapshot.binder.bind_only(
            profile.tool.id, [slot, partner], Request(Text(written), self._clock)
        )
        return binding.values if binding and binding.values.keys() == {slot, partner} else None

    def _bound_for(self, slot: Slot, profile: Profile) -> dict[Slot, Any] | None:
        """An answer in a sentence: "it's 731906", "50 euros", 深圳仓."""
        if slot.sort == "identifier" and self._reply.asks_to_see(profile.tool):
            return None
        # An amount and its currency are one answer.
        beside = [
            other
            for other in profile.slots
            if other.sort == "currency" and other is not slot and slot.kind == "number"
        ]
        binding = self._snapshot.binder.bind_only(profile.tool.id, [slot, *beside[:1]], self._request)
        return binding.values if binding and slot in binding.values and not self._reply.is_hedged else None

    def _follow_up(self, profile: Profile) -> Decision | None:
        binding = self._pipeline.binding(profile.tool.id)
        reading = binding.reading
        length = len(self._request.text.lower)
        cued = any(
            cue.start == 0 or cue.end >= len(self._request.text.lower.rstrip(MARKS))
            for cue in reading.cues_in(0, length, "follow_up")
        )
        cue_words = {word for cue in reading.cues for word in self._request.words_in(cue.start, cue.end)}
        unbound = [word for word in reading.weighty_words(0, length) if word not in cue_words]
        names_slots = all(set(stems(word)) <= profile.links.keys() for word in unbound)
        knows_words = all(set(stems(word)) <= profile.vocabulary for word in unbound)
        commands = any(verb.commands for verb in reading.verbs)
        if not binding.best.offers or not (
            knows_words
            if cued
            else names_slots
            and not commands
            and not set(stems(" ".join(unbound))) & set(stems(split_name(profile.tool.id)))
        ):
            return None
        issues = list(map(binding.issue, Judge(binding, None).all_findings()))
        if any(issue.code in REFUSALS or issue.code == "other_action" for issue in issues):
            return None
        if any(
            span.ordinal and reading.is_bound(span.start, span.end) and slot.sort == "identifier"
            for span in self._request.spans
            for slot in binding.values
        ):
            return None  # "the second one" is a row of the result
        objects = words("object") | words("determiner") | reference_words("bare") | reference_words("several")
        if any(
            reading.is_bound(verb.start, verb.end) and action_kinds(stem(verb.word)) and then.word in objects
            for verb, then in pairwise(self._request.tokens)
            if not verb.word.endswith("ed")
        ):
            return None  # "close them" does not ask for the closed ones
        earlier, context = self._earlier.trace.arguments, self._pipeline.situation.context
        stale = (name for name, origin in earlier.items() if origin.source == "context" and name in context)
        values: dict[Slot, Any] = {profile.by_name[name]: None for name in stale if name in profile.by_name}
        values |= binding.values
        return self._updated(values, [], issues, binding.origins)

    def _updated(
        self,
        values: dict[Slot, Any],
        settled: list[Issue],
        raised: list[Issue] | None = None,
        origins: dict[str, Origin] | None = None,
    ) -> Decision:
        earlier = self._earlier
        arguments, traced = deepcopy(earlier.arguments), dict(earlier.trace.arguments)
        answer = self._request.text.original
        for slot, value in values.items():
            put_value(arguments, slot.parameter, value)
            if value is None:
                traced.pop(slot.name, None)
            else:
                traced[slot.name] = (origins or {}).get(slot.name) or Origin(
                    words=answer, start=0, end=len(answer), source="answer"
                )
        update = {
            "arguments": arguments,
            "issues": [issue for issue in earlier.issues if issue not in settled] + (raised or []),
            "trace": earlier.trace.model_copy(update={"arguments": traced, "llm": None, "timings_ms": {}}),
            "request_id": new_request_id(),
            "llm_calls": 0,
            "returned": [],
        }
        return self._pipeline.conclude(earlier.model_copy(update=update), self._language)
