"""Validating what was written, with each mistake explained at its place."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, TypeVar, get_args, get_origin

from pydantic import AliasChoices, BaseModel, ValidationError

from reach_router.catalog.files import Key, Place
from reach_router.core.errors import Problem, suggestion
from reach_router.core.validation import plain_cause

Model = TypeVar("Model", bound=BaseModel)


def detached(entry: Any) -> Any:
    """A copy that the caller's later changes cannot reach. A `Tool` is immutable already."""
    return deepcopy(dict(entry)) if isinstance(entry, Mapping) else entry


def validate(model: type[Model], data: Any, place: Place, problems: list[Problem]) -> Model | None:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems += [place.at(*path).problem(cause) for path, cause in explain(model, error)]
        return None


def explain(model: type[BaseModel], error: ValidationError) -> Iterator[tuple[tuple[Key, ...], str]]:
    details = error.errors(include_url=False)
    unknown = [detail["loc"] for detail in details if detail["type"] == "extra_forbidden"]
    for detail in details:
        path = detail["loc"]
        dotted = ".".join(map(str, path))
        if detail["type"] == "extra_forbidden":
            yield path, unknown_key(path[-1], _keys_at(model, path[:-1]))
        elif detail["type"] == "missing":
            misspelt = any(other[:-1] == path[:-1] and suggestion(other[-1], path[-1:]) for other in unknown)
            if not misspelt:
                yield path[:-1], f"{dotted!r} is required"
        elif detail["type"] == "string_pattern_mismatch":
            yield path, f"{dotted} is empty"
        elif detail["type"] in ("model_type", "dict_type"):
            yield path, f"{dotted or 'an entry'} must be a mapping of keys to values"
        elif detail["type"] == "tuple_type":
            yield path, f"{dotted} must be a list"
        else:
            cause = plain_cause(detail)
            if detail["type"] == "literal_error":
                cause += f", not {detail['input']!r}"
            yield path, f"{dotted}: {cause}" if dotted else cause


def unknown_key(key: Key, known: list[str]) -> str:
    if key in known:
        return f"{key!r} repeats what another key of this entry already says"
    return f"unknown key {key!r}{suggestion(key, known) or '; the keys here are ' + ', '.join(known)}"


def _keys_at(model: type[BaseModel], path: tuple[Key, ...]) -> list[str]:
    keys: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        keys |= dict.fromkeys(map(str, alias.choices if isinstance(alias, AliasChoices) else [alias]), field)
    names = [key for key in path if isinstance(key, str)]
    if not names:
        return list(keys)
    annotation = keys[names[0]].annotation
    named = get_origin(annotation) is dict  # the next key is the user's own name for an entry
    inner = next(
        kind
        for kind in (annotation, *get_args(annotation))
        if isinstance(kind, type) and issubclass(kind, BaseModel)
    )
    return _keys_at(inner, tuple(names[1 + named :]))
