"""The catalogues and requests that fit the ranker and the judge. The network has seen none of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from suites import SUITES
from suites.suite import ToolSpec

from fitting import corpus
from fitting.corpus import Group, Row
from fitting.variants import Variants
from reach_router.evaluation.dataset import Case

UNKNOWN = "?"
_PUBLIC = ("clinc-10", "clinc-full", "banking-10", "banking-full", "toole", "smp", "snips-70", "sgd")
_MOST_PUBLIC_ROWS = 2_400
_SMALL_CATALOGUES = 14  # of each public set


@dataclass(frozen=True)
class Ask:
    """A request with its right call, if any. `about` is its tool, even if it must not run."""

    case: Case
    about: str | None


@dataclass(frozen=True)
class FittingSet:
    """One catalogue and the requests that are put to it. `source` keeps like ones together in validation."""

    source: str
    tools: list[ToolSpec]
    asks: list[Ask]
    synonyms: list[dict[str, Any]]
    tool_given: bool = False

    def only(
        self, tools: list[ToolSpec], chance: Random, most: int, out_of_scope: float = 0.25
    ) -> "FittingSet":
        """With fewer tools. Some requests for the others stay, as out of scope."""
        kept = {tool["tool"] for tool in tools}
        inside = [ask for ask in self.asks if ask.about in kept]
        inside = chance.sample(inside, min(len(inside), most))
        outside = [ask.case for ask in self.asks if ask.about not in kept and ask.about != UNKNOWN]
        outside = chance.sample(outside, min(len(outside), round(out_of_scope * len(inside)) + 1))
        asks = [*inside, *(Ask(Case(text=case.text, tool=None, now=case.now), None) for case in outside)]
        return replace(
            self, tools=tools, asks=asks, synonyms=[one for one in self.synonyms if one["tool"] in kept]
        )


def public(data: Path) -> Iterator[FittingSet]:
    """Development rows of the public suites: whole, with tools withheld, and as small catalogues."""
    for name in _PUBLIC:
        chance = Random(name)
        (part,) = SUITES[name](data, "dev")
        assert isinstance(part.catalogue, list)
        tools = part.catalogue
        whole = FittingSet(name, tools, [Ask(case, case.tool) for case in part.cases], [])
        yield whole.only(tools, chance, _MOST_PUBLIC_ROWS)
        yield whole.only(chance.sample(tools, len(tools) * 3 // 4), chance, _MOST_PUBLIC_ROWS // 3, 0.33)
        for _ in range(0 if name.endswith("-10") else _SMALL_CATALOGUES):
            some = chance.sample(tools, min(len(tools), chance.choice([1, 2, 3, 5, 8, 15, 30])))
            counts = chance.choice([[0], [1, 2], [3, 5], [10], [0, 3, 30], [0, 1, 10]])
            # Fitting a tagger takes seconds, so these are ranked as if they had no parameters.
            some = [_with_examples(tool, chance.choice(counts), chance) for tool in some]
            yield _tools_only(whole.only(some, chance, 70))


def _with_examples(tool: ToolSpec, count: int, chance: Random) -> ToolSpec:
    examples = [one["text"] if isinstance(one, dict) else one for one in tool.get("examples", ())]
    kept = {key: value for key, value in tool.items() if key != "parameters"}
    return kept | {"examples": chance.sample(examples, min(count, len(examples)))}


def _tools_only(trial: FittingSet) -> FittingSet:
    return replace(
        trial, asks=[Ask(Case(text=ask.case.text, tool=ask.case.tool), ask.about) for ask in trial.asks]
    )


def _ask(group: Group, row: Row) -> Ask:
    case = group.case(row)
    if row.tool is None:
        return Ask(case, UNKNOWN)
    is_general_question = "!ask" in row.roles and not any(piece.values for piece in row.pieces)
    return Ask(case, None if "!other" in row.roles or is_general_question else row.tool)


def _trial(group: Group) -> FittingSet:
    return FittingSet(group.name, group.tools, [_ask(group, row) for row in group.rows], group.synonyms)


def written(data: Path) -> Iterator[FittingSet]:
    """The held-out catalogues: as imported, with examples, small, and among many other tools."""
    groups = [group for group in corpus.catalogues() if group.held_out]
    variants = Variants(groups, corpus.seal_parameters(data))
    strays = [row.text for group in corpus.catalogues() if not group.held_out for row in group.rows[::20]]
    for number, group in enumerate(groups):
        chance = Random(group.name)
        own = _trial(group)
        # Many servers do not say which of their tools only read.
        tools = [_undeclared(tool) for tool in own.tools] if number % 3 == 0 else own.tools
        unrelated = [Ask(Case(text=text, tool=None), None) for text in chance.sample(strays, 4)]
        yield replace(own, tools=tools, asks=[*own.asks, *unrelated, _only_values(group, chance)])
        varied = _trial(variants.of(group, -1))
        if group.name.startswith("fn-"):
            yield from (
                own.only(chance.sample(own.tools, size), chance, 12, 0.1) for size in (1, 1, 1, 1, 1, 2, 3, 4)
            )
        elif number % 3 == 0:
            yield _shown_by_examples(own, chance)
        elif number % 3 == 1:
            others = [
                tool for other in chance.sample(groups, 5) if other is not group for tool in other.tools
            ]
            crowd = {tool["tool"]: tool for tool in [*others, *varied.tools]}
            yield varied.only(list(crowd.values()), chance, 60, 0.1)
        else:
            yield varied.only(
                chance.sample(varied.tools, chance.randint(1, len(varied.tools) - 2)), chance, 50
            )
        if group.name.startswith("biz-") and number % 3:
            yield _shown_by_examples(own, chance)
        complete = [ask for ask in varied.asks if ask.about not in (None, UNKNOWN)]
        yield replace(varied, asks=chance.sample(complete, 15), tool_given=True)
    for group in (one for one in corpus.projects() if one.held_out):
        yield _trial(group)
    for group in (one for one in corpus.functions() if one.held_out):
        chance, own = Random(group.name), _trial(group)
        yield from (own.only(chance.sample(own.tools, size), chance, 12, 0.1) for size in (1, 1, 3, 4))


def _undeclared(tool: ToolSpec) -> ToolSpec:
    return {key: value for key, value in tool.items() if key != "effect"}


def _only_values(group: Group, chance: Random) -> Ask:
    """Values with no word of what to do are no request."""
    pieces = (piece for row in group.rows for piece in row.pieces if piece.values)
    numbers = [piece.text for piece in pieces if type(piece.values[0][1]) is int] or ["seven"]
    return Ask(Case(text=" ".join(chance.choices(numbers, k=chance.randint(1, 3))), tool=None), None)


def _shown_by_examples(trial: FittingSet, chance: Random) -> FittingSet:
    most, labelled = chance.choice([1, 2, 3, 5]), chance.random() < 0.5
    tools, taken = [], []
    for tool in trial.tools:
        own = [ask for ask in trial.asks if ask.case.tool == tool["tool"] and not ask.case.missing]
        own = chance.sample(own, min(most, len(own) // 2))
        taken += own[1:] if chance.random() < 0.2 else own  # people do ask what an example says
        examples = [
            {"text": ask.case.text} | ({"arguments": ask.case.arguments} if labelled else {}) for ask in own
        ]
        tools.append(tool | {"examples": examples})
    return replace(trial, tools=tools, asks=[ask for ask in trial.asks if ask not in taken])
