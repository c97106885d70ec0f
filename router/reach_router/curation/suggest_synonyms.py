"""Phrases that the synonym tables lack."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from reach_router.catalog.schema import Parameter
from reach_router.catalog.tables import Meaning
from reach_router.catalog.tool import Tool
from reach_router.core.decision import Decision, Issue
from reach_router.core.progress import track
from reach_router.curation.evidence import Observation, Observations
from reach_router.curation.phrasing import Guess, Phrasing, holds, values_of
from reach_router.curation.suggestion import Suggestion, requests, times, with_synonym
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.dataset import Case
from reach_router.language.text import fold

_GUESSES_TRIED = 3
_CLEAR_LEAD = 1.0
_CONVINCING = 1.5
_LONGEST_REQUEST = 300  # characters: in a longer one, too many words could be meant
_LEAST_TIMES = 2  # one unlabelled request may be a slip


def missing_synonyms(workspace: Workspace, evidence: Observations) -> Iterator[Suggestion]:
    """Where a request is labelled with a value that the binder misses, the commonest first."""
    labelled = [one for one in evidence.observations if one.case.tool and one.case.arguments is not None]
    missed: dict[tuple[str, str, str], list[Observation]] = defaultdict(list)
    for observation in track(labelled, "Binding"):
        case = observation.case
        decision = _bound(workspace, case)
        for leaf in workspace.catalog[case.tool or ""].leaves.values():
            for value in values_of(case.arguments, leaf):
                if _could_have_synonym(case, leaf, value) and not _finds(decision, leaf, value):
                    missed[case.tool or "", leaf.name, json.dumps(value)].append(observation)
    for (tool_id, name, value), observations in sorted(missed.items(), key=lambda pair: -times(pair[1])):
        tool = workspace.catalog[tool_id]
        trusted = [one.case for one in labelled if one.case.tool == tool_id and one.trusted]
        search = _Search(workspace, tool, tool.leaves[name], json.loads(value), trusted)
        yield from search.run(observations, evidence.corrections[tool_id, name])


class _Search:
    def __init__(
        self, workspace: Workspace, tool: Tool, leaf: Parameter, value: Any, labelled: Sequence[Case]
    ) -> None:
        self._workspace, self._tool, self._leaf, self._value = workspace, tool, leaf, value
        self._phrasing = Phrasing(workspace, tool, leaf, value, labelled)

    def run(self, observations: list[Observation], corrections: int) -> Iterator[Suggestion]:
        while observations:
            case = observations[0].case
            guesses = self._phrasing.guesses(case, _bound(self._workspace, case))
            guess = next((one for one in guesses[:_GUESSES_TRIED] if self._works(case, one.phrase)), None)
            if guess is None:
                observations = observations[1:]
                continue
            covered = [
                observations[0],
                *(one for one in observations[1:] if holds(one.case.text, guess.phrase)),
            ]
            observations = [one for one in observations if one not in covered]
            yield self._suggestion(guess, guesses, covered, corrections)

    def _works(self, case: Case, phrase: str) -> bool:
        synonym = Meaning(self._leaf.name, self._value, phrase)
        trial = self._workspace.with_catalog(with_synonym(self._workspace.catalog, self._tool.id, synonym))
        return _finds(_bound(trial, case), self._leaf, self._value)

    def _suggestion(
        self, guess: Guess, guesses: list[Guess], covered: list[Observation], corrections: int
    ) -> Suggestion:
        doubts = []
        rival = next((one for one in guesses if one.end <= guess.start or guess.end <= one.start), None)
        if rival and guess.score - rival.score < _CLEAR_LEAD:
            doubts.append(f"{rival.phrase!r} could be the words instead")
        elif guess.score < _CONVINCING and len(covered) == 1:
            doubts.append("little points to these words but that no others fit")
        if not any(one.trusted for one in covered):
            doubts.append("no dataset row or feedback confirms the value")
        if len(guess.phrase) == 1:
            doubts.append("a single character is part of many words")
        if not self._leaf.enum and len(covered) == 1:
            doubts.append("one wording is little to go by, for a parameter with no list of values")
        message = f"{guess.phrase!r} seems to mean {self._leaf.name}={self._value!r} in {requests(covered)}"
        if corrections > 1:
            message += f"; {self._leaf.name} was corrected {corrections:,} times"
        synonym = Meaning(self._leaf.name, self._value, guess.phrase)
        return Suggestion(
            "synonym",
            self._tool.id,
            message,
            "Add the synonym.",
            covered,
            self._leaf.name,
            synonym,
            (),
            doubts,
        )


def unknown_words(workspace: Workspace, evidence: Observations) -> Iterator[Suggestion]:
    """Words that keep raising a doubt, in requests that nobody has labelled."""
    seen: dict[tuple[str, str], list[tuple[Observation, Issue]]] = defaultdict(list)
    for observation in track([one for one in evidence.observations if not one.labelled], "Reading doubts"):
        decision = workspace.router.route(observation.case.text, now=observation.case.now)
        for issue in decision.issues:
            if decision.tool and issue.words and issue.code in ("unexplained_words", "uncertain_value"):
                seen[decision.tool, fold(issue.words)].append((observation, issue))
    found = [
        _unknown(workspace.catalog[tool_id], phrase, [one for one, _ in pairs], pairs[0][1])
        for (tool_id, phrase), pairs in seen.items()
    ]
    often = [one for one in found if times(one.observations) >= _LEAST_TIMES]
    yield from sorted(often, key=lambda one: -times(one.observations))


def _unknown(tool: Tool, phrase: str, observations: list[Observation], issue: Issue) -> Suggestion:
    message = f"{phrase!r} was not understood in {requests(observations)}"
    leaf = tool.leaves.get(issue.parameter or "")
    if leaf and len(issue.options) == 1 and issue.options[0] in leaf.enum:
        synonym = Meaning(leaf.name, issue.options[0], phrase)
        message += f", and resembles {leaf.name}={synonym.value!r}"
        doubts = ["no dataset row or feedback confirms the value"]
        return Suggestion(
            "synonym", tool.id, message, "Add the synonym.", observations, leaf.name, synonym, (), doubts
        )
    choices = " or ".join(leaf.name for leaf in tool.leaves.values() if leaf.enum) or "a parameter"
    remedy = f"If it is a value of {choices}, add a synonym. If it changes nothing, use it in an example."
    return Suggestion("synonym", tool.id, message, remedy, observations)


def _bound(workspace: Workspace, case: Case) -> Decision:
    return workspace.router.route(case.text, now=case.now, tool=case.tool)


def _finds(decision: Decision, leaf: Parameter, value: Any) -> bool:
    in_doubt = any(issue.parameter == leaf.name for issue in decision.issues)
    return value in values_of(decision.arguments, leaf) and not in_doubt


def _could_have_synonym(case: Case, leaf: Parameter, value: Any) -> bool:
    """Dates, ids and amounts are read from the request, and so is a name that stands in it."""
    if len(case.text) > _LONGEST_REQUEST or not leaf.accepts(value):
        return False
    if isinstance(value, bool):
        return True
    if not (written := fold(str(value))) or holds(case.text, written):
        return False
    is_name = isinstance(value, str) and not leaf.format and not any(map(str.isdigit, value))
    return bool(leaf.enum) or is_name
