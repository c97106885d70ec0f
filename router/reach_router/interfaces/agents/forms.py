"""What an agent reads of each tool, and what it may pass. Every word here is paid for in every prompt."""

import json
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

MOST_FOUND = 20


def _from_text(arguments: Any) -> Any:
    """Some models write an object that has no declared properties as a string."""
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(arguments)
    return arguments


Arguments = Annotated[dict[str, Any], BeforeValidator(_from_text)]


class Form(BaseModel):
    """The arguments of one of an agent's tools.

    In `description`, `{prefix}` is what precedes the tools' names.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: ClassVar[str]
    description: ClassVar[str]
    read_only: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Models often fill in null or "" for an option that they mean to leave out."""
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {key: value for key, value in given.items() if key not in optional or value not in (None, "")}

    @classmethod
    def describe(cls, prefix: str = "") -> str:
        return cls.description.format(prefix=prefix)

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        schema = cls.model_json_schema(schema_generator=_Terse)
        del schema["title"], schema["description"]  # the class's name and docstring
        return schema


class SearchForm(Form):
    """The arguments of an agent's `search`."""

    name = "search"
    description = (
        "Find the tools for a task in the catalogue, best first, with their input schemas. "
        "Run one with {prefix}call."
    )
    read_only = True

    text: str = Field(description="The task, in plain words")
    top_n: int = Field(default=5, ge=1, le=MOST_FOUND)


class AskForm(Form):
    """The arguments of an agent's `ask`."""

    name = "ask"
    description = (
        "Have a task done from its plain words, in English or Chinese: picks the tool, fills in its "
        "arguments and runs it. State every value. If the reply has a `question`, nothing has run."
    )

    text: str = Field(description="The request, or the answer to a question")
    after: str | None = Field(
        default=None, description="The `request_id` of the question that this answers, or of what `it` is"
    )
    run_plans: bool = Field(default=False, description="Also run it if it takes several calls")


class CallForm(Form):
    """The arguments of an agent's `call`."""

    name = "call"
    description = "Run a tool that {prefix}search found."

    tool: str
    arguments: Arguments = Field(default_factory=dict, description="As the tool's input schema says")


class FetchForm(Form):
    """The arguments of an agent's `fetch`."""

    name = "fetch"
    description = "Read more of a truncated result, or the result of a call that waited for approval."
    read_only = True

    reference: str
    offset: int = Field(default=0, ge=0)
    limit: int | None = Field(default=None, ge=1)
    where: str | None = Field(default=None, description="A CEL filter, such as row.amount > 100")
    fields: list[str] | None = Field(default=None, description="Only these fields of each row")


class FeedbackForm(Form):
    """The arguments of an agent's `feedback`."""

    name = "feedback"
    description = (
        "Say whether {prefix}ask understood a request, or give the call that it meant. Runs nothing."
    )

    request_id: str
    correct: bool | None = None
    tool: str | None = None
    arguments: Arguments | None = Field(default=None, description="All the right ones")


FORMS: tuple[type[Form], ...] = (SearchForm, AskForm, CallForm, FetchForm)
MCP_FORMS: tuple[type[Form], ...] = (*FORMS, FeedbackForm)


class _Terse(GenerateJsonSchema):
    """Without titles, and without the unions with null that some providers refuse."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)
