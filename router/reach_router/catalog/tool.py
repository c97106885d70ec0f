"""A tool, in every form that a project may write it."""

import re
from copy import deepcopy
from functools import cached_property
from typing import Annotated, Any, Literal

import jsonschema_rs
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from reach_router.catalog.expressions import Expression
from reach_router.catalog.gateway import with_gateway_defaults
from reach_router.catalog.handling import Batch, Cache, RetryOptions
from reach_router.catalog.provider_schema import plain_names
from reach_router.catalog.schema import Parameter, compile_schema, flatten, resolve

_LONGEST_DERIVED_ID = 150  # the rest of an id is for a prefix

Effect = Literal["read", "idempotent", "write"]
Name = Annotated[str, Field(pattern=r"\S")]

CONNECTORS = ("agent", "command", "file", "grpc", "http", "kafka", "mcp", "python", "redis", "sql")
ENTRY_POINTS = "reach_router.connectors"

_ID = re.compile(r"[\w.:/@-]{1,200}")
_ID_KEYS = ("tool", "name", "id")
# Keys of the MCP and OpenAI formats that say nothing about routing or running.
_FOREIGN_KEYS = ("annotations", "icons", "_meta", "strict", "cache_control")


def as_id(name: object) -> str:
    """Any name as a tool's id, with room left for a prefix."""
    return re.sub(r"[^\w.:/@-]+", "_", str(name).strip())[:_LONGEST_DERIVED_ID]


class Entry(BaseModel):
    """Something written in a project file. An unknown key is a mistake."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", serialize_by_alias=True, coerce_numbers_to_str=True
    )


class Example(Entry):
    """A request that a tool is for.

    `arguments` is `None` where they are not labelled, and `{}` where the text states none.
    """

    text: str = Field(pattern=r"\S")
    arguments: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_text(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str | int | float) else data


class Execution(Entry):
    """How a tool is reached. Keys other than these belong to the connector."""

    model_config = ConfigDict(extra="allow")

    type: Name
    auth: str | None = None
    timeout_ms: PositiveInt | None = Field(default=None, alias="timeoutMs")
    retry: RetryOptions | None = None
    cache: Cache | None = None
    batch: Batch | None = None

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def is_gateway(self) -> bool:
        return self.type == "sql" and "tables" in self.options


class ResultShape(Entry):
    """Which fields of a reply come back, and how many rows."""

    fields: tuple[str, ...] | None = None
    max_items: PositiveInt | None = Field(default=None, alias="maxItems")


class Approval(Entry):
    """The role that must approve a tool's calls, and when."""

    role: Name
    when: Expression | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_role(cls, data: Any) -> Any:
        if isinstance(data, bool):
            raise ValueError("name the role that approves, as in `approval: finance`")
        return {"role": data} if isinstance(data, str) else data


class Tool(Entry):
    """Something that can be called: what it does, what it takes and how it is reached."""

    id: str = Field(validation_alias=AliasChoices(*_ID_KEYS), serialization_alias="tool")
    description: str = Field(pattern=r"\S")
    title: str | None = None
    parameters: dict[str, Any] = Field(
        default_factory=lambda: {"type": "object", "properties": {}},
        validation_alias=AliasChoices("parameters", "inputSchema", "input_schema"),
    )
    examples: tuple[Example, ...] = ()
    negative_examples: tuple[str, ...] = Field(default=(), alias="negativeExamples")
    effect: Effect = "write"
    execution: Execution | None = None
    result: ResultShape = ResultShape()
    output_schema: dict[str, Any] | None = Field(default=None, alias="outputSchema")
    version: str | None = None
    owner: str | None = None
    tags: tuple[str, ...] = ()
    pinned: bool = False
    sensitive: tuple[str, ...] = ()
    approval: Approval | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_format(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if data.get("type") == "function":
            del data["type"]
            if isinstance(data.get("function"), dict):
                data |= data.pop("function")
        annotations = data.get("annotations")
        if isinstance(annotations, dict) and annotations.get("readOnlyHint") is True:
            data.setdefault("effect", "read")
        if isinstance(data.get("execution"), dict) and set(data["execution"]) == {"taskSupport"}:
            del data["execution"]  # MCP's key of the same name
        if isinstance(data.get("execution"), dict) and data["execution"].get("type") == "sql":
            data = with_gateway_defaults(data)
        return {key: value for key, value in data.items() if key not in _FOREIGN_KEYS and value is not None}

    @field_validator("id")
    @classmethod
    def _usable_id(cls, name: str) -> str:
        if not _ID.fullmatch(name):
            raise ValueError(f"{name!r} must be 1 to 200 letters, digits or any of . _ - : / @")
        return name

    @field_validator("effect", mode="before")
    @classmethod
    def _any_case(cls, effect: Any) -> Any:
        return effect.lower() if isinstance(effect, str) else effect

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def states_effect(self) -> bool:
        """If not, it counts as a write only because nobody has said."""
        return "effect" in self.model_fields_set

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        return compile_schema(self.parameters)

    @cached_property
    def output_validator(self) -> jsonschema_rs.Validator | None:
        """To JSON Schema a `format` only annotates, and servers mean it loosely."""
        return None if self.output_schema is None else compile_schema(self.output_schema, formats=False)

    @cached_property
    def leaves(self) -> dict[str, Parameter]:
        """The parameters that take a value, by dotted name."""
        return {parameter.name: parameter for parameter in flatten(self.parameters)}

    @cached_property
    def plain_names(self) -> dict[str, str]:
        """What LLM providers are told in place of the parameter names that they refuse."""
        return plain_names(self.parameters)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """By dotted name. They are not sent, but fill a place in `execution` that needs a value."""
        root = self.parameters
        schemas = {
            name: resolve(part, root) for name, part in resolve(root, root).get("properties", {}).items()
        }
        schemas |= {name: leaf.array or leaf.schema for name, leaf in self.leaves.items()}
        return {name: schema["default"] for name, schema in schemas.items() if "default" in schema}

    def with_defaults(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """What the call means to a backend that keeps to the schema."""
        arguments = deepcopy(arguments)
        for leaf in self.leaves.values():
            holder: Any = arguments
            for key in leaf.path[:-1]:
                holder = holder.get(key) if isinstance(holder, dict) else None
            schema = leaf.array or leaf.schema
            if isinstance(holder, dict) and "default" in schema:
                holder.setdefault(leaf.path[-1], deepcopy(schema["default"]))
        return arguments
