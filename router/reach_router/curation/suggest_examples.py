"""Requests that find no tool, and parameters that keep going wrong. Examples are the cure for both."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from reach_router.catalog.schema import value_at
from reach_router.catalog.tool import Example
from reach_router.curation.clusters import cluster
from reach_router.curation.evidence import Evidence, Sighting
from reach_router.curation.suggestion import Suggestion, requests, times
from reach_router.curation.workbench import Workbench
from reach_router.evaluation.folds import unseen, wording
from reach_router.evaluation.metrics import Outcome
from reach_router.evaluation.runner import route_cases
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.retrieval.encoders import load_encoder

Routed = dict[Sighting, Outcome]

_LEAST_TIMES = 2  # one request may be a slip
_MOST_EXAMPLES = 3  # few enough to read before applying
_LONGEST_EXAMPLE = 300
_NEAR = 0.1  # the mean confidence below which no tool is worth naming


def corrected_parameters(bench: Workbench, evidence: Evidence) -> Iterator[Suggestion]:
    routed = _routed(
        bench, [one for one in evidence.sightings if one.trusted and one.case.arguments is not None]
    )
    misread: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for sighting, outcome in routed.items():
        if (tool_id := outcome.decision.tool) and outcome.right_tool:
            for leaf in bench.catalog[tool_id].leaves.values():
                if value_at(sighting.case.arguments or {}, leaf) != value_at(
                    outcome.decision.arguments, leaf
                ):
                    misread[tool_id, leaf.name].append(sighting)
    for (tool_id, name), sightings in sorted(misread.items(), key=lambda pair: -times(pair[1])):
        if times(sightings) >= _LEAST_TIMES:
            message = f"{name} is misread in {requests(sightings)}"
            if corrections := evidence.corrections[tool_id, name]:
                message += f", and feedback corrected it in {corrections:,}"
            examples, remedy = _cure(bench, tool_id, sightings)
            yield Suggestion("corrected_parameter", tool_id, message, remedy, sightings, name, None, examples)
    for (tool_id, name), count in evidence.corrections.most_common():
        if count >= _LEAST_TIMES and tool_id in bench.catalog and bench.catalog[tool_id].sensitive:
            message = f"{name} was corrected {count:,} times, in requests that may hold a secret"
            remedy = "Add examples with `arguments`, worded as people ask, with made-up values."
            yield Suggestion("corrected_parameter", tool_id, message, remedy, parameter=name)


def unrouted_requests(bench: Workbench, evidence: Evidence) -> Iterator[Suggestion]:
    """Labelled requests are grouped by their tool, and the others by what they say."""
    routed = _routed(bench, [one for one in evidence.sightings if one.case.tool or not one.labelled])
    by_tool: dict[str | None, list[Sighting]] = defaultdict(list)
    for sighting, outcome in routed.items():
        refused = any(issue.code in REFUSALS for issue in outcome.decision.issues)
        is_lost = not outcome.right_tool if sighting.labelled else outcome.decision.tool is None
        if is_lost and not refused:
            by_tool[sighting.case.tool].append(sighting)
    unlabelled = by_tool.pop(None, [])
    encoder = load_encoder(bench.project.settings.encoder, bench.project.folder)
    groups = [
        [unlabelled[at] for at in group] for group in cluster([one.case.text for one in unlabelled], encoder)
    ]
    found = [_for_tool(bench, tool_id or "", sightings) for tool_id, sightings in by_tool.items()]
    found += [_for_cluster(bench, group, routed) for group in groups if times(group) >= _LEAST_TIMES]
    yield from sorted(found, key=lambda one: -times(one.sightings))


def _for_tool(bench: Workbench, tool_id: str, sightings: list[Sighting]) -> Suggestion:
    trusted = [one for one in sightings if one.trusted]
    examples, remedy = _cure(bench, tool_id, trusted or sightings)
    doubts = [] if trusted else ["no dataset row or feedback confirms the tool"]
    message = f"{requests(sightings)} for it went to another tool or to none"
    return Suggestion("unrouted", tool_id, message, remedy, sightings, examples=examples, doubts=doubts)


def _for_cluster(bench: Workbench, group: list[Sighting], routed: Routed) -> Suggestion:
    votes: Counter[str] = Counter()
    for decision in (routed[sighting].decision for sighting in group):
        votes.update({candidate.tool: decision.confidence for candidate in decision.candidates[:1]})
    message = f"{requests(group)} of one kind found no tool"
    tool_id, weight = next(iter(votes.most_common(1)), ("", 0))
    if weight < _NEAR * len(group):
        remedy = "No tool is near. If these are in scope, add a tool with them as its examples."
        return Suggestion("unrouted", None, message, remedy, group)
    examples, remedy = _cure(bench, tool_id, group)
    doubts = [f"{tool_id} is only the nearest tool, and these may need a new one"]
    return Suggestion("unrouted", tool_id, message, remedy, group, examples=examples, doubts=doubts)


def _cure(bench: Workbench, tool_id: str, sightings: Sequence[Sighting]) -> tuple[list[Example], str]:
    ranked = sorted(sightings, key=lambda one: (-one.times, len(one.case.text)))
    rules = [bench.taker(one.case.text, one.case.now) for one in ranked]
    if rule := next(filter(None, rules), None):
        return [], f"The rule at {bench.rule_place(rule)} decides before any example. Narrow it."
    if tool_id not in bench.draft.tools:
        return [], "Register the tool again, with such requests among its examples."
    new = {wording(case.text) for case in unseen([one.case for one in ranked], bench.catalog)}
    examples = [
        Example(text=one.case.text, arguments=one.case.arguments if one.trusted else None)
        for one in ranked
        if wording(one.case.text) in new and len(one.case.text) <= _LONGEST_EXAMPLE
    ]
    if not examples:
        return [], "These are examples already, or too long to be. Write a rule for their wording."
    return examples[:_MOST_EXAMPLES], "Add the examples."


def _routed(bench: Workbench, sightings: Sequence[Sighting]) -> Routed:
    return dict(zip(sightings, route_cases(bench.router, [one.case for one in sightings]), strict=True))
