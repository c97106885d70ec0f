"""A request with a stand-in id in the place of each mention, and the way back from its decision.

The binder and the judge know "archive customer 417", and not "archive Acme". So they are shown the former,
every one of their rules applies to it, and the real id is put in afterwards.
"""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from reach_router.catalog.kinds import Kind, kind_of
from reach_router.catalog.schema import Parameter, put_value, value_at
from reach_router.core.decision import Decision, Issue, Origin
from reach_router.core.plan import Plan, Step
from reach_router.language.text import is_han
from reach_router.matching.arguments.issues import make_issue
from reach_router.matching.arguments.normalizer import normalize_value
from reach_router.plans.check.references import literal
from reach_router.plans.check.rewriting import inlined
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.directory import MOST_OPTIONS
from reach_router.routing.references.mention import (
    DecidedCall,
    Referent,
    Selection,
    ThingMention,
    calls_of,
    items_of,
    kinds_taken,
)
from reach_router.routing.references.pronouns import outputs_of

_MOST_CALLS = 20


class Substitution(NamedTuple):
    """A mention as one of its referents, and the id that stands in for it."""

    mention: ThingMention
    referent: Referent
    stand_in: str
    start: int  # in the request as it was typed
    end: int
    phrase: str

    def is_value(self, value: Any) -> bool:
        return isinstance(value, str | int) and str(value).lower() == self.stand_in.lower()


def issue_about(target: Selection, code: str, parameter: str, pipeline: Pipeline) -> Issue:
    options = [{"name": thing.name, "value": thing.value} for thing in target.things[: MOST_OPTIONS + 1]]
    language = pipeline.request.text.language
    return make_issue(code, language, words=target.words, parameter=parameter, options=options)


class RewrittenRequest:
    """`replacements` are in order, and do not overlap."""

    def __init__(self, pipeline: Pipeline, replacements: Sequence[Substitution]) -> None:
        self._pipeline = pipeline
        self._catalog = pipeline.snapshot.catalog
        self._original = pipeline.request.text.original
        self.replacements = replacements
        self._places: list[tuple[int, int]] = []
        text, copied = "", 0
        for one in replacements:
            text += self._original[copied : one.start]
            # Lest the id run into a number or a word beside it.
            text += " " * (
                one.phrase != self._original[one.start : one.end] and _joins(text[-1:], one.phrase)
            )
            self._places.append((len(text), len(text) + len(one.phrase)))
            text, copied = text + one.phrase, one.end
            text += " " * _joins(one.phrase, self._original[copied : copied + 1])
        self.text = text + self._original[copied:]

    def swallowed(self, decision: Decision) -> list[ThingMention]:
        """Those that are no argument of their own: part of a text, or of no value at all."""
        calls = calls_of(decision, self._catalog)
        return [one.mention for one in self.replacements if not any(self._uses(one, calls))]

    def fits(self, decision: Decision) -> bool:
        """Whether each stand-in went to a parameter of its kind, and nowhere else."""
        calls = calls_of(decision, self._catalog)
        for one in self.replacements:
            uses = list(self._uses(one, calls))
            kinds = (kinds_taken(calls[number].tool, leaf.name, self._catalog) for number, leaf in uses)
            if not uses or not all(one.referent.kind in taken for taken in kinds):
                return False
            if one.referent.source == "step" and not all(self._earlier(one, calls, at) for at, _ in uses):
                return False
        return True

    def _uses(self, one: Substitution, calls: list[DecidedCall]) -> Iterator[tuple[int, Parameter]]:
        for number, call in enumerate(calls):
            yield from (
                (number, leaf) for leaf, value in call.given() if any(map(one.is_value, items_of(value)))
            )

    def _placed(self, call: DecidedCall) -> list[tuple[Substitution, Parameter]]:
        return [(one, leaf) for one in self.replacements for _, leaf in self._uses(one, [call])]

    def _earlier(self, one: Substitution, calls: list[DecidedCall], number: int) -> Any:
        """The one thing of its kind that the steps before this have: an argument, or else an output."""
        kind, found = one.referent.kind, []
        for call in calls[:number]:
            taken = (
                value
                for leaf, value in call.given()
                if kind in kinds_taken(call.tool, leaf.name, self._catalog)
            )
            own = [value for value in taken if not self._is_of_a_step(value)]
            path = outputs_of(call.tool).get(kind)
            found += own or (
                [f"${{{call.prefix[:-1]}{path}}}"] if path and not self._takes(call, kind) else []
            )
        return found[0] if found and all(value == found[0] for value in found) else None

    def _takes(self, call: DecidedCall, kind: Kind) -> bool:
        return any(kind in kinds_taken(call.tool, leaf.name, self._catalog) for leaf, _ in call.given())

    def _is_of_a_step(self, value: Any) -> bool:
        return any(one.referent.source == "step" and one.is_value(value) for one in self.replacements)

    def restored(self, decision: Decision) -> Decision | None:
        """The decision about the request as it was typed. It must fit. `None` if it cannot be made."""
        calls = [
            call._replace(arguments=deepcopy(call.arguments)) for call in calls_of(decision, self._catalog)
        ]
        for one in (one for one in self.replacements if one.referent.source == "step"):
            filled = [
                (number, leaf, self._earlier(one, calls, number)) for number, leaf in self._uses(one, calls)
            ]
            for number, leaf, value in filled:
                put_value(calls[number].arguments, leaf, items_of(value) if leaf.many else value)
        draft = self._as_typed(decision, calls_of(decision, self._catalog))
        is_plural = any(
            len(one.referent.targets) > 1 and not leaf.many
            for one in self.replacements
            for _, leaf in self._uses(one, calls)
        )
        if decision.plan or (is_plural and decision.status == "ready"):
            return self._as_a_plan(draft, calls)
        return self._as_a_call(draft, calls[0])

    def _as_a_call(self, draft: Decision, call: DecidedCall) -> Decision:
        issues, origins = [], dict(draft.trace.arguments)
        for one, leaf in self._placed(call):
            targets = one.referent.targets
            if len(targets) > 1 and not leaf.many:  # the call is in doubt, and so is not repeated
                things = tuple(thing for target in targets for thing in target.things)
                targets = (Selection(origins[leaf.name].words, things, "unclear_reference"),)
            doubts = [(target, target.doubt_for(call.tool)) for target in targets]
            issues += [
                issue_about(target, code, leaf.name, self._pipeline) for target, code in doubts if code
            ]
            values = [self._typed(call, leaf, target) for target, code in doubts if not code]
            kept = [item for item in items_of(value_at(call.arguments, leaf)) if not one.is_value(item)]
            put_value(
                call.arguments, leaf, ([*kept, *values] or None) if leaf.many else next(iter(values), None)
            )
            if value_at(call.arguments, leaf) is None:
                origins.pop(leaf.name, None)
        update = {
            "arguments": call.arguments,
            "issues": [*issues, *draft.issues],
            "chance": 0.0 if issues else draft.chance,
            "trace": draft.trace.model_copy(update={"arguments": origins}),
        }
        return self._pipeline.conclude(draft.model_copy(update=update))

    def _typed(self, call: DecidedCall, leaf: Parameter, target: Selection) -> Any:
        profile = self._pipeline.snapshot.binder.knowledge(call.tool.id).profile
        value, clock = target.things[0].value, self._pipeline.request.clock
        return items_of(
            normalize_value(profile, profile.by_name[leaf.name], [value] if leaf.many else value, clock)
        )[0]

    def _as_a_plan(self, draft: Decision, calls: list[DecidedCall]) -> Decision | None:
        """A step is repeated for each of several things. A thing in doubt is an input without a value."""
        if draft.plan:
            plan = inlined(draft.plan)
        else:
            name = re.sub(r"\W", "_", calls[0].tool.id)[-56:]
            calls = [calls[0]._replace(prefix=f"{name}.", arguments=literal(calls[0].arguments))]
            plan = Plan(steps=(Step(id=name, tool=calls[0].tool.id),))
            origins = {f"{name}.{key}": origin for key, origin in draft.trace.arguments.items()}
            draft = draft.model_copy(update={"trace": draft.trace.model_copy(update={"arguments": origins})})
        doubts: dict[str, Issue] = {}
        steps: list[Step] = []
        copies: dict[str, list[str]] = {}
        for step, call in zip(plan.steps, calls, strict=True):
            variants = self._variants(call, doubts)
            if not variants:
                return None
            copies[step.id] = [step.id, *(f"{step.id}_for_{n}" for n in range(2, len(variants) + 1))]
            after = tuple(name for earlier in step.after for name in copies.get(earlier, [earlier]))
            for name, arguments in zip(copies[step.id], variants, strict=True):
                steps.append(step.model_copy(update={"id": name, "arguments": arguments, "after": after}))
        plan = plan.model_copy(update={"steps": tuple(steps), "inputs": dict.fromkeys(doubts)})
        rest = json.dumps([(step.when, step.for_each) for step in steps])
        if any(one.stand_in in rest for one in self.replacements):
            return None
        draft = draft.model_copy(update={"arguments": {}, "issues": [*doubts.values(), *draft.issues]})
        return self._pipeline.conclude_plan(draft, plan)

    def _variants(self, call: DecidedCall, doubts: dict[str, Issue]) -> list[dict[str, Any]]:
        """The call's arguments, once for each thing. Nothing where that may not be what is meant."""
        variants = [call.arguments]
        for one, leaf in self._placed(call):
            values = [self._in_a_step(call, leaf, target, doubts) for target in one.referent.targets]
            values = [value for number, value in enumerate(values) if value not in values[:number]]
            if leaf.many:
                values = [
                    [*(item for item in value_at(variants[0], leaf) if not one.is_value(item)), *values]
                ]
            # "Refund 50 on them" may be 50 in all.
            amounts = (
                other
                for other, value in call.given()
                if isinstance(value, int | float) and not isinstance(value, bool)
            )
            is_shared = call.tool.writes and any(
                not kind_of(other.name, call.tool).key for other in amounts if other is not leaf
            )
            if len(values) > 1 and (len(variants) > 1 or is_shared or len(values) > _MOST_CALLS):
                return []
            variants = [_with(arguments, leaf, value) for arguments in variants for value in values]
        return variants

    def _in_a_step(
        self, call: DecidedCall, leaf: Parameter, target: Selection, doubts: dict[str, Issue]
    ) -> Any:
        code = target.doubt_for(call.tool)
        if code is None:
            return literal(self._typed(call, leaf, target))
        name = next((name for name, issue in doubts.items() if issue.words == target.words), None)
        if name is None:
            name = re.sub(r"\W", "_", leaf.path[-1], flags=re.ASCII) + f"_{len(doubts) + 1}" * bool(doubts)
            doubts[name] = issue_about(target, code, name, self._pipeline)
        return f"${{inputs.{name}}}"

    def _as_typed(self, decision: Decision, calls: list[DecidedCall]) -> Decision:
        """With the request's own words in its text, trace and issues."""
        origins = {name: self._origin(origin) for name, origin in decision.trace.arguments.items()}
        for one in self.replacements:
            found = [
                thing.name for target in one.referent.targets for thing in target.things[:1] if thing.name
            ]
            for number, leaf in self._uses(one, calls):
                origins[calls[number].prefix + leaf.name] = Origin(
                    words=self._original[
                        slice(*(span := self._pipeline.request.text.source(*one.mention[:2])))
                    ],
                    start=span[0],
                    end=span[1],
                    source=one.referent.source,
                    match=", ".join(found) or None,
                )
        if decision.plan and decision.plan.inputs:  # which are about to be written into its steps
            origins = {name: origin for name, origin in origins.items() if name not in decision.plan.inputs}
        update = {
            "text": self._original if decision.text == self.text else decision.text,
            "issues": [self._issue(issue, decision.tool or "") for issue in decision.issues],
            "trace": decision.trace.model_copy(update={"arguments": origins}),
        }
        return decision.model_copy(update=update)

    def _origin(self, origin: Origin) -> Origin:
        if not origin.words or self.text[origin.start : origin.end] != origin.words:
            return origin  # of an earlier turn
        start, end = self._typed_at(origin.start, is_end=False), self._typed_at(origin.end, is_end=True)
        return origin.model_copy(update={"words": self._original[start:end], "start": start, "end": end})

    def _typed_at(self, position: int, *, is_end: bool) -> int:
        shift = 0
        for one, (start, end) in zip(self.replacements, self._places, strict=True):
            if position <= start:
                return min(position + shift, one.start)
            if position < end:
                return one.end if is_end else one.start
            is_spaced = position > end and _joins(one.phrase, self._original[one.end : one.end + 1])
            shift = one.end - end - is_spaced
        return position + shift

    def _issue(self, issue: Issue, tool: str) -> Issue:
        """One that offers a stand-in as a value becomes a doubt about the whole call."""
        language = self._pipeline.request.text.language
        if any(one.stand_in in str(option) for one in self.replacements for option in issue.options):
            return make_issue("uncertain_tool", language, words=self._original, tool=tool)
        start = self.text.find(issue.words)
        if start < 0 or not issue.words:
            return issue
        said = self._origin(
            Origin(words=issue.words, start=start, end=start + len(issue.words), source="")
        ).words
        message = re.sub("“.*”", lambda _: f"“{said if len(said) <= 80 else said[:79] + '…'}”", issue.message)
        return issue.model_copy(update={"words": said, "message": message})


def _with(arguments: dict[str, Any], leaf: Parameter, value: Any) -> dict[str, Any]:
    put_value(copy := deepcopy(arguments), leaf, value)
    return copy


def _joins(left: str, right: str) -> bool:
    """Whether two texts would be read as one word or number. 五 after an id would be."""
    if not (left and right and left[-1].isalnum() and right[0].isalnum()):
        return False
    return not (is_han(right[0]) or is_han(left[-1])) or right[0].isnumeric()
