"""How each parameter has fared: in labelled requests, and in past calls."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reach_router.catalog.schema import Parameter, value_at
from reach_router.catalog.tool import Tool
from reach_router.curation.evidence import Observation, Observations
from reach_router.curation.history import PastCall
from reach_router.curation.phrasing import holds, values_of
from reach_router.curation.suggestion import times
from reach_router.curation.workspace import Workspace
from reach_router.evaluation.runner import route_cases
from reach_router.language.text import fold
from reach_router.language.words import split_name
from reach_router.matching.arguments.normalizer import normalize
from reach_router.matching.arguments.profile import Profile
from reach_router.matching.arguments.validation import check
from reach_router.routing.intake import clock_at

_SHORTEST_QUOTED = 3  # a shorter value may stand in an error's message by chance


@dataclass
class ParameterUse:
    """What went wrong with one parameter, and the values that were right."""

    tool: Tool
    leaf: Parameter
    misread: list[Observation] = field(default_factory=list)
    labelled: list[Observation] = field(default_factory=list)  # all that give it a value
    invalid: list[PastCall] = field(default_factory=list)  # today's schema refuses these
    refused: list[PastCall] = field(default_factory=list)  # by the downstream
    succeeded: list[PastCall] = field(default_factory=list)

    @property
    def rejections(self) -> int:
        return sum(call.times for call in (*self.invalid, *self.refused))

    @property
    def faults(self) -> int:
        return times(self.misread) + self.rejections

    def values(self, calls: list[PastCall]) -> Counter[Any]:
        found: Counter[Any] = Counter()
        for call in calls:
            found.update(dict.fromkeys(self._plain(call.arguments), call.times))
        return found

    def labels(self, observations: list[Observation]) -> Counter[Any]:
        return Counter(value for one in observations for value in self._plain(one.case.arguments))

    @property
    def right_values(self) -> list[Any]:
        """By labels and examples, or else by calls that succeeded, which is weaker. The commonest first."""
        found = self.labels(self.labelled)
        found.update(value for example in self.tool.examples for value in self._plain(example.arguments))
        if len(found) < 2 or self.refused:
            found.update(self.values(self.succeeded))
        return [value for value, _ in found.most_common()]

    def _plain(self, arguments: dict[str, Any] | None) -> list[Any]:
        return [value for value in values_of(arguments, self.leaf) if isinstance(value, str | int | float)]


class CallEffect(NamedTuple):
    """What a changed schema would have made of the past calls of its tool."""

    admitted: int  # of those that the schema refuses
    caught: int  # of those that the downstream refused: now reworded, or refused before they are sent
    broken: int  # of those that succeeded


def parameter_uses(workspace: Workspace, evidence: Observations) -> list[ParameterUse]:
    """Those of the parameters that go wrong, the most often first."""
    uses: dict[Parameter, ParameterUse] = {}

    def use(tool: Tool, leaf: Parameter) -> ParameterUse:
        return uses.setdefault(leaf, ParameterUse(tool, leaf))

    trusted = [one for one in evidence.observations if one.trusted and one.case.arguments is not None]
    for one, outcome in zip(trusted, route_cases(workspace.router, [o.case for o in trusted]), strict=True):
        tool = workspace.catalog.by_id.get(one.case.tool or "")
        for leaf in tool.leaves.values() if tool else ():
            assert tool
            meant = value_at(one.case.arguments or {}, leaf)
            if meant is not None:
                use(tool, leaf).labelled.append(one)
            if outcome.right_tool and meant != value_at(outcome.decision.arguments, leaf):
                use(tool, leaf).misread.append(one)
    for call in evidence.calls:
        tool = workspace.catalog[call.tool]
        invalid = _judged(workspace, workspace.profile(tool.id), call)[1]
        for leaf in tool.leaves.values():
            if leaf in invalid and call.outcome != "ok":
                use(tool, leaf).invalid.append(call)
            elif call.outcome == "refused" and _blames(call, leaf):
                use(tool, leaf).refused.append(call)
            elif call.outcome == "ok" and value_at(call.arguments, leaf) is not None:
                use(tool, leaf).succeeded.append(call)
    return sorted((one for one in uses.values() if one.faults), key=lambda one: -one.faults)


def effect_on_calls(workspace: Workspace, use: ParameterUse, changed: Tool) -> CallEffect:
    profile = Profile(changed, workspace.catalog.meanings.get(changed.id, ()))
    leaf = changed.leaves[use.leaf.name]

    def count(calls: list[PastCall], *outcomes: str) -> int:
        total = 0
        for call in calls:
            arguments, invalid = _judged(workspace, profile, call)
            same = value_at(arguments, leaf) == value_at(call.arguments, leaf)
            total += call.times * (
                ("invalid" if leaf in invalid else "same" if same else "reworded") in outcomes
            )
        return total

    return CallEffect(
        admitted=count(use.invalid, "same", "reworded"),
        caught=count(use.refused, "invalid", "reworded"),
        broken=count(use.succeeded, "invalid"),
    )


def _judged(workspace: Workspace, profile: Profile, call: PastCall) -> tuple[dict[str, Any], set[Parameter]]:
    """The arguments as they would be sent, and the parameters that the schema finds fault with."""
    arguments = normalize(profile, call.arguments, clock_at(workspace.project.settings, None))
    missing, errors = check(profile, arguments)
    names = {*missing, *(re.sub(r"\.\d+(\..*)?$", "", name) for name, _ in errors)}  # without an item's place
    return arguments, {leaf for name, leaf in profile.tool.leaves.items() if name in names}


def _blames(call: PastCall, leaf: Parameter) -> bool:
    """Whether the downstream's message names a parameter that was given, or quotes its value."""
    values = [fold(str(value)) for value in values_of(call.arguments, leaf)]
    said = call.message.replace(call.tool, "")
    named = (
        f" {split_name(leaf.path[-1])} "
        in f" {' '.join(map(split_name, re.findall(r'[A-Za-z0-9_]+', said)))} "
    )
    return bool(values) and (
        named or any(len(one) >= _SHORTEST_QUOTED and holds(said, one) for one in values)
    )
