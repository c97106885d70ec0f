"""Which reading of a request's mentions makes it a call."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice, product
from time import perf_counter
from typing import NamedTuple

from reach_router.catalog.kinds import verbs_of
from reach_router.catalog.schema import Parameter, put_value
from reach_router.core import stages
from reach_router.core.decision import Candidate, Decision, Issue
from reach_router.matching.arguments.issues import make_issue
from reach_router.routing.dialogue.questions import ask_which_tool
from reach_router.routing.local import Local
from reach_router.routing.pipeline import Pipeline
from reach_router.routing.references.attempt import FirstDecision, overlap
from reach_router.routing.references.directory import Grade
from reach_router.routing.references.mention import Selection, ThingMention, calls_of, kinds_taken
from reach_router.routing.references.names import NameFinder
from reach_router.routing.references.naming import NamedThings, look_up, needs_a_lookup, searches
from reach_router.routing.references.pointing import narrows, owned_by_another, pointers_of
from reach_router.routing.references.pronouns import UNCLEAR, may_point
from reach_router.routing.references.rewriting import RewrittenRequest, issue_about
from reach_router.routing.references.stand_ins import Choice, replacements_for

Route = Callable[[Pipeline], Local]

_MOST_ROUTES = 6  # of readings; each costs as much as a request
_SHORT_REQUEST = 500  # characters
_MOST_MENTIONS = 8
_FINAL = frozenset({"negated_action", "hypothetical_action", "forbidden"})
_SURE_OF_THE_TOOL = 0.5
_DONE = ("ready", "plan")


class Resolution(NamedTuple):
    """The request as it was routed in the end, and the decision about it as it was typed."""

    pipeline: Pipeline
    local: Local
    decision: Decision
    rewritten: RewrittenRequest | None = None
    is_open: bool = True  # to an LLM, which would not hear of a doubt about which thing is meant

    def in_place_of(self, other: Decision) -> Decision:
        """Another decision about the routed text, if it too takes each id for what it is."""
        if self.rewritten is None:
            return other
        restored = self.rewritten.restored(other) if self.rewritten.fits(other) else None
        trace = self.decision.trace.model_copy(update={"llm": other.trace.llm})
        return restored or self.decision.model_copy(update={"llm_calls": other.llm_calls, "trace": trace})


def resolve(pipeline: Pipeline, route: Route) -> Resolution:
    """`route` decides one text. It is called once, unless the request has a mention."""
    situation, has_lookups = pipeline.situation, bool(pipeline.snapshot.catalog.lookups)
    if situation.directories and (known := _by_cached_names(pipeline, route)):
        return known
    local = route(pipeline)
    plain = Resolution(
        pipeline, local, local.decision, None, local.decision.text == pipeline.request.text.original
    )
    points = bool(situation.earlier or local.parts) and may_point(pipeline.match.request)
    if not (has_lookups or points) or any(issue.code in _FINAL for issue in local.decision.issues):
        return plain
    started, attempt = perf_counter(), FirstDecision(pipeline, local)
    unread = pipeline.match.request.unread
    if unread and not attempt.in_text(unread):
        return plain  # it is a question, whatever its names stand for
    pointers = pointers_of(attempt) if points else []
    # Beside a pronoun, an unknown word in a text is hardly a name as well.
    is_due = has_lookups and needs_a_lookup(attempt)
    if is_due and pointers:
        others = (one for one in attempt.guesses if not attempt.begins_a_text(one))
        is_due = any(one.marked or not attempt.in_text(one) for one in others)
    if not (is_due or pointers):
        return plain
    named = NamedThings(attempt, look_up(attempt)) if is_due else None
    resolver = _Resolver(attempt, route, named, pointers)
    most = _MOST_ROUTES if len(attempt.text.lower) <= _SHORT_REQUEST else 2
    found = resolver.best(plain, 1 if unread else most) or resolver.unresolved(plain)
    found.decision.trace.timings_ms["resolve"] = stages.ended("resolve", started)
    return found


def _by_cached_names(pipeline: Pipeline, route: Route) -> Resolution | None:
    """A plain request with whole names that are cached need not be routed as it was typed first."""
    directories, catalog, request = (
        pipeline.situation.directories,
        pipeline.snapshot.catalog,
        pipeline.match.request,
    )
    tools = directories.tools_with_a_name_in(request.text.lower) if directories else []
    if not directories or not tools or len(request.clauses[0].closing.strip(".?!。")) or may_point(request):
        return None
    candidates = [Candidate(tool=tool, score=0.0) for tool in tools]
    attempt = FirstDecision(pipeline, Local(pipeline.draft(candidates=candidates)), candidates=len(tools))
    finder = NameFinder(attempt.wording, catalog, attempt.lookups_of(attempt.tools))
    finder.open_cached(directories)
    named = NamedThings(attempt, finder)
    names = named.mentions
    others = (*attempt.guesses, *((one.start, one.end) for one in request.values))
    if (
        not names
        or searches(attempt)
        or any(one.referents[0].grade not in (Grade.SHORT, Grade.WHOLE) for one in names)
        or any(overlap(one, cue) for one in names for cue in request.cues)
        or not all(any(overlap(one, other) for one in names) for other in others)
    ):
        return None
    found = _Resolver(attempt, route, named, []).best(None, most=1)
    if found is None or found.decision.status != "ready":
        return None
    # The long way would read the lists of the other tools that may be meant, and might take the name as text.
    own = FirstDecision(found.pipeline, found.local)
    verbs = verbs_of(own.calls[0].tool) if own.calls[0].tool.writes else frozenset()
    rivals = own.lookups_of([tool for tool in own.tools if verbs & verbs_of(tool)])
    is_alone = all(kind in finder.kinds for kind in rivals) and not any(one.is_text for one in own.bound)
    return found if is_alone else None


class _Resolver:
    def __init__(
        self, attempt: FirstDecision, route: Route, named: NamedThings | None, pointers: list[ThingMention]
    ) -> None:
        self._attempt = attempt
        self._pipeline = attempt.pipeline
        self._route = route
        self._named = named
        self._pointers = pointers
        self._routes = 0
        self._unrouted: Resolution | None = None  # the first reading that has its things, and no tool

    def best(self, plain: Resolution | None, most: int) -> Resolution | None:
        """The first reading that is ready, or else the one with the fewest doubts."""
        pending = deque(self._choices())
        tried: list[Choice] = []
        fitting: list[Resolution] = []
        while pending and self._routes < most:
            if (choice := pending.popleft()) in tried or not (rewritten := self._rewritten(choice)):
                continue
            tried.append(choice)
            is_as_typed = plain and rewritten.text == self._attempt.text.original
            pipeline, local = plain[:2] if plain and is_as_typed else self._routed(rewritten)
            if found := self._fitting(rewritten, pipeline, local):
                if local.decision.status in _DONE:
                    return self._unless_rivalled(found, choice)
                fitting.append(found)
            elif local.decision.tool is None and local.decision.plan is None:
                is_clear = all(one.is_found and one.grade >= Grade.SHORT for _, one in choice)
                self._unrouted = self._unrouted or (
                    Resolution(pipeline, local, local.decision, rewritten) if is_clear else None
                )
                pending.extendleft(self._without_guesses(choice))
            elif 0 < len(dropped := rewritten.swallowed(local.decision)) < len(choice):
                pending.appendleft(tuple(one for one in choice if one[0] not in dropped))
        return min(fitting, key=lambda one: len(one.local.decision.issues), default=None)

    def _choices(self) -> Iterator[Choice]:
        readings: list[list[ThingMention]] = [*(self._named.readings() if self._named else ()), []]
        whole = [
            sorted([*names, *self._pointers_beside(names)], key=lambda one: one.start) for names in readings
        ]
        # Where steps cannot be chained, the question about them should still have the right ids.
        for mentions in (*whole, *readings[: bool(self._attempt.parts and not self._attempt.earlier)]):
            if 0 < len(mentions) <= _MOST_MENTIONS:
                for referents in islice(product(*(one.referents for one in mentions)), _MOST_ROUTES // 2):
                    yield tuple(zip(mentions, referents, strict=True))

    @staticmethod
    def _without_guesses(choice: Choice) -> list[Choice]:
        """A word that no list has may have been no name."""
        found = tuple(one for one in choice if one[1].is_found or one[1].source != "lookup")
        return [found] if 0 < len(found) < len(choice) else []

    def _pointers_beside(self, names: list[ThingMention]) -> Iterator[ThingMention]:
        """After a customer's name, "it" is not the earlier call's customer."""
        for pointer in self._pointers:
            before = {name.referents[0].kind for name in names if name.end <= pointer.start}
            referents = tuple(
                one for one in pointer.referents if one.source == "step" or one.kind not in before
            )
            if referents and not any(overlap(pointer, name) for name in names):
                yield pointer._replace(referents=referents)

    def _rewritten(self, choice: Choice) -> RewrittenRequest | None:
        replacements = replacements_for(choice, self._attempt)
        return RewrittenRequest(self._pipeline, replacements) if replacements else None

    def _routed(self, rewritten: RewrittenRequest) -> tuple[Pipeline, Local]:
        self._routes += 1
        pipeline = self._pipeline.about(rewritten.text)
        return pipeline, self._route(pipeline)

    def _fitting(self, rewritten: RewrittenRequest, pipeline: Pipeline, local: Local) -> Resolution | None:
        decision, plain = local.decision, self._attempt.decision
        if not rewritten.fits(decision):
            return None
        # Almost any words are some call once an id is among them, so a doubtful one must have been likely.
        referents = [one.referent for one in rewritten.replacements]
        is_known = all(one.is_found or one.source == "step" for one in referents)
        is_unlikely = plain.confidence >= _SURE_OF_THE_TOOL or not is_known
        if decision.issues and is_unlikely and decision.tool not in (plain.tool, *plain.options):
            return None
        restored = rewritten.restored(decision)
        if restored is None:
            return None
        used = [one.mention for one in rewritten.replacements]
        misread = (one for one in self._attempt.bound_in(restored) if one.is_misread)
        if any(not any(overlap(one, mention) for mention in used) for one in misread):
            return None  # a name that this reading left alone would be sent as an id
        if self._named and (left := self._named.left_over(restored, used)):
            restored = self._unexplained(restored, left)
        if owned := owned_by_another(self._attempt, restored, used):
            restored = self._unexplained(restored, owned)
        is_open = decision.text == rewritten.text and len(restored.issues) == len(decision.issues)
        return Resolution(pipeline, local, restored, rewritten, is_open)

    def _unless_rivalled(self, found: Resolution, choice: Choice) -> Resolution:
        """A customer and a deal may have the same name, and "delete Phoenix" fit both."""
        for number, (mention, chosen) in enumerate(choice):
            for other in mention.referents[mention.referents.index(chosen) + 1 :]:
                least = Grade.PART if chosen.grade <= Grade.PART else Grade.SHORT
                if (
                    other.source != "lookup"
                    or other.grade < least
                    or other.grade == Grade.FIELD < chosen.grade
                ):
                    continue
                rewritten = self._rewritten((*choice[:number], (mention, other), *choice[number + 1 :]))
                rival = rewritten and self._fitting(rewritten, *self._routed(rewritten))
                if rival and rival.local.decision.status in _DONE:
                    either = self._either(found.decision, rival.decision, mention)
                    return found._replace(decision=either, is_open=False)
        return found

    def _either(self, one: Decision, other: Decision, mention: ThingMention) -> Decision:
        if one.plan or other.plan or one.tool == other.tool:
            return self._unexplained(one, mention)
        draft = self._pipeline.draft(confidence=one.confidence, candidates=one.candidates)
        rivals = [self._attempt.catalog[str(decision.tool)] for decision in (one, other)]
        return ask_which_tool(draft, rivals, self._attempt.text.language)

    def unresolved(self, plain: Resolution) -> Resolution:
        """An LLM may still find the tool for a reading whose things are clear."""
        doubted = self._doubted()
        if self._unrouted:
            return self._unrouted._replace(decision=doubted)
        return plain._replace(decision=doubted, is_open=plain.is_open and doubted is plain.decision)

    def _doubted(self) -> Decision:
        """No reading fits. The first decision must not go on as if the words had not been said."""
        attempt, plain = self._attempt, self._attempt.decision
        if not calls_of(plain, attempt.catalog) or (attempt.parts and plain.issues):
            return plain
        for mention in (*(self._named.pressing() if self._named else ()), *self._pointers):
            is_a_name = mention not in self._pointers
            if leaf := None if plain.plan else self._parameter_for(mention, is_a_name=is_a_name):
                taken = kinds_taken(attempt.catalog[str(plain.tool)], leaf.name, attempt.catalog)
                own = (
                    one.targets[0] for one in mention.referents if one.kind in taken and one.source != "step"
                )
                target = next(own, Selection(attempt.text.words(mention.start, mention.end)))
                code = target.doubt or (
                    ("near_name" if target.things else "unknown_name") if is_a_name else UNCLEAR
                )
                return self._asking(leaf, issue_about(target, code, leaf.name, self._pipeline))
            if (plain.plan and (is_a_name or narrows(attempt, mention))) or (
                is_a_name and mention.referents[0].is_found
            ):
                return self._unexplained(plain, mention)
        return plain

    def _parameter_for(self, mention: ThingMention, *, is_a_name: bool) -> Parameter | None:
        """The one that took those words, or else an open one: of their kind, or required."""
        attempt = self._attempt
        leaves = [one.leaf for one in attempt.bound if not one.is_text and overlap(one, mention)]
        kinds = {one.kind for one in mention.referents if one.is_found}
        for call, leaf in sorted(attempt.open, key=lambda one: not one[1].required):
            is_wanted = attempt.is_identifying(call, leaf) and (leaf.required or narrows(attempt, mention))
            if attempt.is_looked_up(call, leaf) if is_a_name else is_wanted:
                is_its_kind = not kinds.isdisjoint(kinds_taken(call.tool, leaf.name, attempt.catalog))
                leaves.insert(
                    0
                    if is_its_kind and not any(overlap(one, mention) for one in attempt.bound)
                    else len(leaves),
                    leaf,
                )
        own = attempt.catalog[str(attempt.decision.tool)].leaves.values()
        return next((leaf for leaf in leaves if leaf in own), None)

    def _asking(self, leaf: Parameter, issue: Issue) -> Decision:
        draft = self._attempt.decision.model_copy(deep=True)
        put_value(draft.arguments, leaf, None)
        draft.trace.arguments.pop(leaf.name, None)
        others = [one for one in draft.issues if one.parameter != leaf.name]
        return self._pipeline.conclude(draft.model_copy(update={"issues": [issue, *others], "chance": 0.0}))

    def _unexplained(self, decision: Decision, mention: ThingMention) -> Decision:
        text = self._attempt.text
        said, tool = text.words(mention.start, mention.end), calls_of(decision, self._attempt.catalog)[0].tool
        if any(said in one.words for one in decision.issues):
            return decision
        issue = make_issue("unexplained_words", text.language, words=said, tool=tool.id)
        draft = decision.model_copy(update={"issues": [*decision.issues, issue], "chance": 0.0})
        return (
            self._pipeline.conclude_plan(draft, draft.plan) if draft.plan else self._pipeline.conclude(draft)
        )
