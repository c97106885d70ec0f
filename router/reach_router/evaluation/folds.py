"""A catalogue's own examples as held-out requests."""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.project import Project
from reach_router.catalog.schema import value_at
from reach_router.catalog.tool import Example, Tool
from reach_router.core.decision import Caller
from reach_router.core.errors import InputError
from reach_router.core.progress import track
from reach_router.evaluation.dataset import Case
from reach_router.evaluation.metrics import Outcome
from reach_router.evaluation.runner import route_cases
from reach_router.evaluation.variants import in_memory, open_router
from reach_router.language.text import fold

# Letters and digits, and the marks that change what a number says.
_TELLING = re.compile(r"\w|(?<=\d)\W+(?=\d)|(?<![a-z0-9])[-.](?=\d)|[$€£¥%<>=+]")


@dataclass(frozen=True)
class Fold:
    """Tools without some of their examples, and those examples as labelled requests."""

    tools: list[Tool]  # without the examples that are the cases
    cases: list[Case]


def split(catalog: Catalog, count: int) -> Iterator[Fold]:
    """Each tool's examples are dealt evenly. Copies of a text go together, or one would betray the other."""
    chance = random.Random(0)
    dealt: dict[str, int] = {}
    for tool in catalog:
        for example in chance.sample(tool.examples, len(tool.examples)):
            dealt.setdefault(wording(example.text), len(dealt) % count)
    if len(dealt) < count:
        raise InputError(f"{count} folds need {count} examples or more, and the tools have {len(dealt)}")
    for number in range(count):
        yield _without(catalog, {words for words, place in dealt.items() if place == number})


def cross_validate(
    project: Project, catalog: Catalog, count: int, caller: Caller | None = None
) -> list[Outcome]:
    outcomes = []
    for part in track(list(split(catalog, count)), "Folds"):
        outcomes += route_cases(open_router(in_memory(project, part.tools)), part.cases, caller=caller)
    return outcomes


def unseen(cases: Sequence[Case], catalog: Catalog) -> list[Case]:
    """The cases that are no tool's example, even with other letter case, spaces or punctuation."""
    texts = [example.text for tool in catalog for example in tool.examples]
    texts += [text for tool in catalog for text in tool.negative_examples]
    seen = set(map(wording, texts))
    return [case for case in cases if wording(case.text) not in seen]


def wording(text: str) -> str:
    """Equal for requests that differ only in letter case, spaces or punctuation. "1.5" is not "15"."""
    return "".join(_TELLING.findall(fold(text))) or text


def _without(catalog: Catalog, held: Collection[str]) -> Fold:
    tools, cases = [], []
    for tool in catalog:
        kept = tuple(example for example in tool.examples if wording(example.text) not in held)
        tools.append(tool.model_copy(update={"examples": kept}))
        cases += [example_case(tool, example) for example in tool.examples if wording(example.text) in held]
    return Fold(tools, cases)


def example_case(tool: Tool, example: Example) -> Case:
    if example.arguments is None:
        return Case(text=example.text, tool=tool.id)
    values = {leaf: value_at(example.arguments, leaf) for leaf in tool.leaves.values()}
    missing = [leaf.name for leaf, value in values.items() if leaf.required and value is None]
    # An example has no `now`, so a date such as "yesterday" was labelled for a day that nobody knows.
    dates = [value for leaf, value in values.items() if value and leaf.format in ("date", "date-time")]
    years = re.findall(r"\d{4}", str(dates))
    timeless = not dates or any(year in example.text for year in years)
    arguments = example.arguments if timeless else None
    return Case(text=example.text, tool=tool.id, arguments=arguments, missing=missing)
