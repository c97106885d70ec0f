"""A template, as it is stored."""

import json
import re
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.core.plan import Plan
from reach_router.language.text import Text
from reach_router.matching.retrieval.store import digest
from reach_router.matching.rules import extents
from reach_router.plans.check.constants import Reading
from reach_router.routing.learning.units import units_of

GAP_MARK = "\ufffc"
LONGEST_REQUEST = 500  # characters; no longer one comes twice
_ID_LENGTH = 12
_NAME = re.compile(r"(?<![\w.])[\w-]+")


class Gap(BaseModel):
    """Where a value stood: a parsed `value`, the `figure` of one whose unit is wording, or free `words`."""

    model_config = ConfigDict(frozen=True)

    parameters: tuple[str, ...]  # two, where one phrase gives both ends of a range
    form: Literal["value", "figure", "words"]
    width: int = 0  # of words: how many there were


class Template(BaseModel):
    """The wording of a request, with gaps for its values, and the call that it stands for."""

    model_config = ConfigDict(frozen=True)

    wording: tuple[str | Gap, ...]  # text and gaps in turn, text first and last
    tool: str
    fixed: dict[str, Any] = {}  # the choices that the wording itself makes, by parameter
    schema_digest: str
    excused: tuple[tuple[str, str], ...] = ()  # what the guards say of the wording itself
    words_digest: str = ""  # of the free words that it was taught with, unless the tool has secrets
    request_digest: str = ""  # of the one request that it serves, where `fixed` holds that request's values
    overrules: bool = False  # it corrected a reading that the binder was sure of
    # Those whom it serves, where nobody has confirmed it. It is no part of the stored definition.
    agents: frozenset[str] | None = Field(default=None, exclude=True)

    @cached_property
    def gaps(self) -> list[Gap]:
        return [part for part in self.wording if isinstance(part, Gap)]

    @cached_property
    def pattern(self) -> list[str | int]:
        """The key of each word, and the number of each gap."""
        text = Text("".join(part if isinstance(part, str) else GAP_MARK for part in self.wording))
        numbers = iter(range(len(self.gaps)))
        return [next(numbers) if unit.key == GAP_MARK else unit.key for unit in units_of(text)]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(part for part in self.pattern if isinstance(part, str))

    @cached_property
    def shape(self) -> str:
        """The same for all templates with this wording, whatever they call."""
        return digest(self.pattern)

    @cached_property
    def id(self) -> str:
        call = self.tool, [(gap.parameters, gap.form) for gap in self.gaps], sorted(self.fixed.items())
        return digest(self.request_digest or self.shape, call)[:_ID_LENGTH]

    @property
    def meaning(self) -> str:
        """The same for all that make one call of their wording, whatever kind of value fills a gap."""
        filled = [gap.parameters for gap in self.gaps]
        return digest(self.tool, self.schema_digest, filled, sorted(self.fixed.items()))

    @property
    def tools(self) -> list[str]:
        return [self.tool]

    @property
    def has_free_words(self) -> bool:
        return any(gap.form == "words" for gap in self.gaps)

    @property
    def sentence(self) -> str:
        return "".join(
            part if isinstance(part, str) else f"{{{'..'.join(part.parameters)}}}" for part in self.wording
        )

    def around(self, gap: int) -> tuple[str, str]:
        return str(self.wording[2 * gap]), str(self.wording[2 * gap + 2])

    def suits(self, catalog: Catalog) -> bool:
        """A template whose tool has changed or gone is suspended."""
        return self.tool in catalog and schema_digest(catalog[self.tool]) == self.schema_digest


class Use(BaseModel):
    """What a gap's words give to a plan: the arguments of a step, or else a constant of an expression."""

    model_config = ConfigDict(frozen=True)

    inputs: tuple[str, ...]
    tool: str = ""
    parameters: tuple[str, ...] = ()
    reading: Reading = "text"


class PlanTemplate(Template):
    """Its gaps name the plan's inputs, and `tool` lists the plan's tools for people to read."""

    plan: Plan
    uses: tuple[tuple[Use, ...], ...]  # for each gap

    @cached_property
    def id(self) -> str:
        """What an LLM happens to call its steps makes no difference."""
        numbers = {step.id: f"#{number}" for number, step in enumerate(self.plan.steps)}
        steps = [step.model_dump(mode="json", exclude={"tool"}) for step in self.plan.steps]
        graph = _NAME.sub(lambda word: numbers.get(word[0], word[0]), json.dumps(steps, sort_keys=True))
        return digest(self.shape, self.tools, graph, repr(self.uses))[:_ID_LENGTH]

    @property
    def meaning(self) -> str:
        return self.id

    @property
    def tools(self) -> list[str]:
        return [step.tool for step in self.plan.steps]

    def suits(self, catalog: Catalog) -> bool:
        known = [catalog[tool] for tool in dict.fromkeys(self.tools) if tool in catalog]
        return tools_digest(known) == self.schema_digest


def stored_template(definition: dict[str, Any]) -> Template:
    return (PlanTemplate if "plan" in definition else Template).model_validate(definition)


def request_digest(text: Text) -> str:
    start, end = extents(text)[0]
    return digest(text.plain[start:end].split())


def tools_digest(tools: list[Tool]) -> str:
    return digest([(tool.id, schema_digest(tool)) for tool in tools])


def schema_digest(tool: Tool) -> str:
    return digest(json.dumps(tool.parameters, sort_keys=True), tool.effect, sorted(tool.sensitive))
