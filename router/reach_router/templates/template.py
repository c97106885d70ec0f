"""A template, as it is stored."""

import json
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.language.text import Text
from reach_router.retrieval.store import digest
from reach_router.templates.units import units_of

GAP_MARK = "\ufffc"
LONGEST_REQUEST = 500  # characters; no longer one comes twice
_ID_LENGTH = 12


class Gap(BaseModel):
    """Where a value stood: a parsed `value`, the `figure` of one whose unit is wording, or free `words`."""

    model_config = ConfigDict(frozen=True)

    parameters: tuple[str, ...]  # two, where one phrase gives both ends of a range
    form: Literal["value", "figure", "words"]
    width: int = 0  # of words: how many there were


class Template(BaseModel):
    model_config = ConfigDict(frozen=True)

    wording: tuple[str | Gap, ...]  # text and gaps in turn, text first and last
    tool: str
    fixed: dict[str, Any] = {}  # the choices that the wording itself makes, by parameter
    schema_digest: str
    excused: tuple[tuple[str, str], ...] = ()  # what the guards say of the wording itself
    words_digest: str = ""  # of the free words that it was taught with, unless the tool has secrets
    overrules: bool = False  # it corrected a reading that the binder was sure of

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
        return digest(self.shape, call)[:_ID_LENGTH]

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


def schema_digest(tool: Tool) -> str:
    return digest(json.dumps(tool.parameters, sort_keys=True), tool.effect, sorted(tool.sensitive))
