"""Synonyms, lookups and sentence rules, as written in `rules/`."""

from datetime import datetime
from typing import Any, NamedTuple, Self

from pydantic import AliasChoices, Field, NonNegativeInt, field_validator, model_validator

from reach_router.catalog.tool import Entry, Example


def _listed(data: Any, one: str, many: str) -> Any:
    """People write `phrase: x` and `phrases: x` for a list of one."""
    if not isinstance(data, dict):
        return data
    data = {many if key == one and many not in data else key: value for key, value in data.items()}
    if many in data and not isinstance(data[many], list | tuple):
        data[many] = [data[many]]
    return data


class Synonym(Entry):
    """Phrases that stand for one value of a parameter."""

    tool: str = "*"  # an id or a glob
    parameter: str
    value: Any
    phrases: tuple[str, ...] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _one_phrase(cls, data: Any) -> Any:
        return _listed(data, "phrase", "phrases")


class Meaning(NamedTuple):
    """A synonym as it applies to one tool: `value` has the parameter's type and `phrase` is folded."""

    parameter: str
    value: Any
    phrase: str


class LookupEntry(Entry):
    """The read that lists the things whose names may stand for a parameter's id."""

    tool: str = "*"  # an id or a glob
    parameter: str
    source: str = Field(alias="from")
    match: tuple[str, ...] = Field(default=("name",), min_length=1)  # the fields of a row that name it
    value: str = "id"
    search: str | None = None  # the source's parameter that takes the name
    arguments: dict[str, Any] = Field(default_factory=dict)  # the source's others
    ttl_ms: NonNegativeInt = Field(default=30_000, alias="ttlMs")

    @model_validator(mode="before")
    @classmethod
    def _one_field(cls, data: Any) -> Any:
        return _listed(data, "match", "match")


class RuleTest(Example):
    """A request and what should become of it. What is not written is not checked."""

    tool: str | None = None
    missing: tuple[str, ...] | None = None
    now: datetime | None = None
    match: bool = True  # whether the rule that it stands under takes it

    @field_validator("now", mode="before")
    @classmethod
    def _from_iso(cls, value: Any) -> Any:
        """Pydantic would read a number as seconds since 1970."""
        return value if isinstance(value, datetime | None) else datetime.fromisoformat(str(value))

    @property
    def names_tool(self) -> bool:
        """`tool: null` says that nothing should run, which an absent `tool` does not."""
        return "tool" in self.model_fields_set


class Rule(Entry):
    """Sentences or a regex that send a request to a tool, before any model is asked."""

    tool: str = Field(validation_alias=AliasChoices("tool", "plan"))  # or the name of a plan
    sentences: tuple[str, ...] = ()
    regex: str | None = None
    fixed: dict[str, Any] = Field(default_factory=dict, alias="set")
    tests: tuple[RuleTest, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _one_sentence(cls, data: Any) -> Any:
        return _listed(data, "sentence", "sentences")

    @model_validator(mode="after")
    def _has_a_pattern(self) -> Self:
        if not self.sentences and not self.regex:
            raise ValueError("a rule needs `sentences` or `regex`")
        return self
