"""A function's signature and docstring as JSON Schemas, and JSON arguments as the objects that it takes."""

import inspect
from collections import abc
from collections.abc import Callable, Iterator
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, create_model
from pydantic.errors import PydanticUndefinedAnnotation
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from reach_router.catalog.schema import Schema, flatten, subschemas

_STREAMS = (
    abc.Iterator,
    abc.Iterable,
    abc.Generator,
    abc.AsyncIterator,
    abc.AsyncIterable,
    abc.AsyncGenerator,
)
_NO_SCHEMA = (
    PydanticUserError,
    PydanticUndefinedAnnotation,
    NameError,
    TypeError,
    SyntaxError,
    AttributeError,
)


class _PlainSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # it would only repeat the name


class Signature:
    """Raises `ValueError` for a function that no JSON can call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        inner = innermost(function)
        if inspect.isclass(inner):
            raise ValueError("it is a class; give a function, or a method of an object")
        self._signature = inspect.signature(function)
        owner = inner if inspect.isroutine(inner) else type(inner).__call__
        self._names = getattr(inspect.unwrap(owner), "__globals__", {})
        self._docstring = docstring_parser.parse(_docstring(inner, owner))
        fixed = {name for layer in _layers(function) if isinstance(layer, partial) for name in layer.keywords}
        # Fields are numbered, since a model cannot have one named `_id`, `json` or `model_config`.
        self._fields = {
            f"reach_field_{index}": one
            for index, one in enumerate(self._signature.parameters.values())
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD) and one.name not in fixed
        }
        if next(iter(self._signature.parameters), None) in ("self", "cls"):
            raise ValueError("it is a method without its object; give `object.method`")
        self._model = self._model_of(self._fields)

    @property
    def description(self) -> str:
        """Without the sections for parameters, results and examples."""
        parts = (self._docstring.short_description, self._docstring.long_description)
        gap = "\n\n" if self._docstring.blank_after_short_description else " "
        return gap.join(filter(None, parts)).strip()

    @property
    def parameters(self) -> Schema:
        schema = self._model.model_json_schema(schema_generator=_PlainSchema)
        del schema["title"]
        described = {
            name.strip(): " ".join(one.description.split())
            for one in self._docstring.params
            for name in one.arg_name.split(",")
            if one.description
        }
        for key, one in self._fields.items():
            if one.name in described:
                field = schema["properties"].get(self._model.model_fields[key].alias, {})
                field.setdefault("description", described[one.name])
        for _, _, part in subschemas(schema):
            if "default" in part and part["default"] is None:
                del part["default"]
        return schema

    @property
    def secrets(self) -> list[str]:
        return [leaf.name for leaf in flatten(self.parameters) if leaf.format == "password"]

    @property
    def returns(self) -> Schema | None:
        """`None` where the annotation says nothing that JSON Schema can."""
        try:
            kind = self._resolved(self._signature.return_annotation)
            if kind in (Parameter.empty, type(None)):
                return None
            if get_origin(kind) in _STREAMS:
                kind = list[get_args(kind)[0]]  # type: ignore[misc]
            return TypeAdapter(kind).json_schema(mode="serialization", schema_generator=_PlainSchema) or None
        except _NO_SCHEMA:
            return None

    def bind(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Positional and keyword arguments. Raises pydantic's `ValidationError`."""
        given = self._model.model_validate_json(to_json(arguments))
        positional, keywords = [], {}
        for key, one in self._fields.items():
            # The function's own default is left to it: it may be a sentinel, which a copy would not be.
            is_own = key not in given.model_fields_set and one.default is not one.empty
            is_own &= not isinstance(one.default, FieldInfo)
            if one.kind == one.POSITIONAL_ONLY:
                positional.append(one.default if is_own else getattr(given, key))
            elif not is_own:
                keywords[one.name] = getattr(given, key)
        return positional, keywords

    def _model_of(self, fields: dict[str, Parameter]) -> type[BaseModel]:
        # It is also asked about the fields of a dataclass or TypedDict within.
        config = ConfigDict(alias_generator=lambda key: fields[key].name if key in fields else key)
        try:
            written: dict[str, Any] = {key: self._field(one) for key, one in fields.items()}
            model: type[BaseModel] = create_model("Arguments", __config__=config, **written)
            model.model_json_schema(schema_generator=_PlainSchema)
        except _NO_SCHEMA as error:
            if len(fields) > 1:  # to name the one at fault
                for key, one in fields.items():
                    self._model_of({key: one})
            names = ", ".join(str(one).partition(" = ")[0] for one in fields.values())
            if isinstance(error, NameError):
                raise ValueError(f"the type of `{names}` cannot be found: {error} in its module") from None
            remedy = "give it a JSON, date, enum or pydantic type, or fix its value with functools.partial"
            if isinstance(error, PydanticUserError) and error.code == "typed-dict-version":
                remedy = "before Python 3.12, pydantic needs the TypedDict of typing_extensions"
            raise ValueError(f"no request can give `{names}`; {remedy}") from None
        return model

    def _field(self, one: Parameter) -> tuple[Any, Any]:
        kind = self._resolved(one.annotation)
        if kind is one.empty:
            kind = type(one.default) if type(one.default) in (str, int, float, bool) else Any
        if get_origin(kind) is Annotated and (texts := [x for x in get_args(kind)[1:] if isinstance(x, str)]):
            kind = Annotated[kind, Field(description=texts[-1])]
        return kind, ... if one.default is one.empty else one.default

    def _resolved(self, annotation: Any) -> Any:
        """One at a time, since a result's type may be imported for type checkers alone."""
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return get_type_hints(holder, self._names, include_extras=True)["it"]


def innermost(function: Callable[..., Any]) -> Any:
    """What has the name and the docstring, below decorators and partials."""
    return list(_layers(function))[-1]


def _layers(function: Any) -> Iterator[Any]:
    yield function
    inner = function.func if isinstance(function, partial) else getattr(function, "__wrapped__", None)
    if inner is not None:
        yield from _layers(inner)


def _docstring(inner: Any, owner: Any) -> str:
    """An object's `__call__` says more than its class, if it has one of its own."""
    return (owner.__doc__ if owner is not inner else None) or inspect.getdoc(inner) or ""
