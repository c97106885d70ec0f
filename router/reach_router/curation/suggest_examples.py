"""Requests that find no tool, and parameters that keep going wrong. Examples are the cure for both."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from reach_router.catalog.tool import Example
from reach_router.curation.evidence import Observation, Observations
from reach_router.curation.parameter_use import parameter_uses
from reach_router.curation.suggestion import Suggestion, requests, times
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.folds import unseen, wording
from reach_router.evaluation.metrics import Outcome
from reach_router.evaluation.runner import route_cases
from reach_router.language.lexicon import is_light
from reach_router.language.text import Text, is_han
from reach_router.language.words import stem
from reach_router.matching.arguments.guards.intent import REFUSALS
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.encoding import Encoder

Routed = dict[Observation, Outcome]

_LEAST_TIMES = 2  # one request may be a slip
_MOST_EXAMPLES = 3  # few enough to read before applying
_LONGEST_EXAMPLE = 300
_NEAR = 0.1  # the mean confidence below which no tool is worth naming
_LEAST_LIKENESS = 0.4  # on average, between the members of a cluster


def corrected_parameters(workspace: Workspace, evidence: Observations) -> Iterator[Suggestion]:
    for use in parameter_uses(workspace, replace(evidence, calls=[])):
        tool_id, name, observations = use.tool.id, use.leaf.name, use.misread
        if times(observations) >= _LEAST_TIMES:
            message = f"{name} is misread in {requests(observations)}"
            if corrections := evidence.corrections[tool_id, name]:
                message += f", and feedback corrected it in {corrections:,}"
            examples, remedy = _cure(workspace, tool_id, observations)
            yield Suggestion(
                "corrected_parameter", tool_id, message, remedy, observations, name, None, examples
            )
    for (tool_id, name), count in evidence.corrections.most_common():
        if count >= _LEAST_TIMES and tool_id in workspace.catalog and workspace.catalog[tool_id].sensitive:
            message = f"{name} was corrected {count:,} times, in requests that may hold a secret"
            remedy = "Add examples with `arguments`, worded as people ask, with made-up values."
            yield Suggestion("corrected_parameter", tool_id, message, remedy, parameter=name)


def unrouted_requests(workspace: Workspace, evidence: Observations) -> Iterator[Suggestion]:
    """Labelled requests are grouped by their tool, and the others by what they say."""
    routed = _routed(workspace, [one for one in evidence.observations if one.case.tool or not one.labelled])
    by_tool: dict[str | None, list[Observation]] = defaultdict(list)
    for observation, outcome in routed.items():
        refused = any(issue.code in REFUSALS for issue in outcome.decision.issues)
        is_lost = not outcome.right_tool if observation.labelled else outcome.decision.tool is None
        if is_lost and not refused:
            by_tool[observation.case.tool].append(observation)
    unlabelled = by_tool.pop(None, [])
    encoder = load_encoder(workspace.project.settings.encoder, workspace.project.folder)
    groups = [
        [unlabelled[at] for at in group] for group in cluster([one.case.text for one in unlabelled], encoder)
    ]
    found = [_for_tool(workspace, tool_id or "", observations) for tool_id, observations in by_tool.items()]
    found += [_for_cluster(workspace, group, routed) for group in groups if times(group) >= _LEAST_TIMES]
    yield from sorted(found, key=lambda one: -times(one.observations))


def _for_tool(workspace: Workspace, tool_id: str, observations: list[Observation]) -> Suggestion:
    trusted = [one for one in observations if one.trusted]
    examples, remedy = _cure(workspace, tool_id, trusted or observations)
    doubts = [] if trusted else ["no dataset row or feedback confirms the tool"]
    message = f"{requests(observations)} for it went to another tool or to none"
    return Suggestion("unrouted", tool_id, message, remedy, observations, examples=examples, doubts=doubts)


def _for_cluster(workspace: Workspace, group: list[Observation], routed: Routed) -> Suggestion:
    votes: Counter[str] = Counter()
    for decision in (routed[observation].decision for observation in group):
        votes.update({candidate.tool: decision.confidence for candidate in decision.candidates[:1]})
    message = f"{requests(group)} of one kind found no tool"
    tool_id, weight = next(iter(votes.most_common(1)), ("", 0))
    if weight < _NEAR * len(group):
        remedy = "No tool is near. If these are in scope, add a tool with them as its examples."
        return Suggestion("unrouted", None, message, remedy, group)
    examples, remedy = _cure(workspace, tool_id, group)
    doubts = [f"{tool_id} is only the nearest tool, and these may need a new one"]
    return Suggestion("unrouted", tool_id, message, remedy, group, examples=examples, doubts=doubts)


def _cure(
    workspace: Workspace, tool_id: str, observations: Sequence[Observation]
) -> tuple[list[Example], str]:
    ranked = sorted(observations, key=lambda one: (-one.times, len(one.case.text)))
    rules = [workspace.deciding_rule(one.case.text, one.case.now) for one in ranked]
    if rule := next(filter(None, rules), None):
        return [], f"The rule at {workspace.rule_place(rule)} decides before any example. Narrow it."
    if tool_id not in workspace.draft.tools:
        return [], "Register the tool again, with such requests among its examples."
    new = {wording(case.text) for case in unseen([one.case for one in ranked], workspace.catalog)}
    examples = [
        Example(text=one.case.text, arguments=one.case.arguments if one.trusted else None)
        for one in ranked
        if wording(one.case.text) in new and len(one.case.text) <= _LONGEST_EXAMPLE
    ]
    if not examples:
        return [], "These are examples already, or too long to be. Write a rule for their wording."
    return examples[:_MOST_EXAMPLES], "Add the examples."


def _routed(workspace: Workspace, observations: Sequence[Observation]) -> Routed:
    return dict(
        zip(observations, route_cases(workspace.router, [one.case for one in observations]), strict=True)
    )


def cluster(texts: Sequence[str], encoder: Encoder) -> list[list[int]]:
    """Indices. An English encoder finds all Chinese alike, so Chinese goes by its characters alone."""
    if len(texts) < 2:
        return [[index] for index in range(len(texts))]
    read = list(map(Text, texts))
    vectors = np.array([encoder.encode(text.plain).vector * (text.language == "en") for text in read])
    likeness = np.maximum(vectors @ vectors.T, _overlap(read))
    tree = linkage(squareform(np.clip(1 - likeness, 0, None), checks=False), "average")
    labels = fcluster(tree, 1 - _LEAST_LIKENESS, "distance")
    return [np.flatnonzero(labels == label).tolist() for label in dict.fromkeys(labels)]


def _overlap(texts: Sequence[Text]) -> np.ndarray:
    """The cosines between the texts' sets of words."""
    columns: dict[str, int] = {}
    cells = [
        (len(units) ** -0.5, row, columns.setdefault(unit, len(columns)))
        for row, units in enumerate(map(_units, texts))
        for unit in units
    ]
    weights, rows, places = zip(*cells, strict=True)
    matrix = csr_array((weights, (rows, places)))
    return np.asarray((matrix @ matrix.T).toarray())


def _units(text: Text) -> set[str]:
    content = [token.word for token in text.tokens if token.word.isalpha() and not is_light(token.word)]
    return {unit for word in content for unit in (word if is_han(word[0]) else [stem(word)])} or {text.lower}
