"""Arguments that a schema does not declare. JSON Schema lets them pass, and no condition or pin sees them."""

import re
from collections.abc import Iterator
from typing import Any

from reach_router.catalog.schema import Schema, compile_schema, follow
from reach_router.core.errors import suggestion

_BRANCHES = ("allOf", "anyOf", "oneOf")
_CONDITIONALS = ("if", "then", "else")
_DEPENDENTS = ("dependentSchemas", "dependencies")
_MORE = ("additionalProperties", "unevaluatedProperties")
_LONGEST_NAME = 80


def undeclared(root: Schema, arguments: dict[str, Any], *, restricted: bool) -> Iterator[str]:
    """A message for each. Where policy has `restricted` the arguments, no schema admits a look-alike.

    Many backends take `Amount` for `amount`, or `user_id` for `userId`.
    """

    def within(written: list[Any], value: Any, path: str) -> Iterator[str]:
        schemas = _applying(written, root)
        if isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, dict | list):
                    yield from within([_of_item(one, index) for one in schemas], item, f"{path}{index}.")
            return
        names = {name for one in schemas for key in ("properties", "required") for name in _listed(one, key)}
        more = [one[key] for one in schemas for key in _MORE if one.get(key, False) is not False]
        # A parameter that is an object of no stated shape takes whatever it holds.
        is_free = bool(path) and not any(one.get("properties") for one in schemas)
        alike = set(map(_bare, names)) if restricted else set()
        for name, inner in value.items():
            own = [schema for one in schemas for schema in _of_property(one, name)]
            if name not in names and (_bare(name) in alike or not (own or more or is_free)):
                shown = name[:_LONGEST_NAME]
                yield f"{path}{shown}: there is no such parameter{suggestion(shown, names)}"
            elif isinstance(inner, dict | list) and (own or more):
                yield from within(own or more, inner, f"{path}{name[:_LONGEST_NAME]}.")

    return within([root], arguments, "")


def _applying(written: list[Any], root: Schema) -> list[Schema]:
    """These schemas, and all that they bring to bear on the same value."""
    found: dict[int, Schema] = {}
    pending = list(written)
    while pending:
        schema = pending.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            pending += [follow(schema["$ref"], root)] if isinstance(schema.get("$ref"), str) else []
            pending += [branch for key in _BRANCHES for branch in schema.get(key, ())]
            pending += [schema.get(key) for key in _CONDITIONALS]
            pending += [inner for key in _DEPENDENTS for inner in schema.get(key, {}).values()]
    return list(found.values())


def _listed(schema: Schema, key: str) -> list[str]:
    return list(schema[key]) if isinstance(schema.get(key), dict | list) else []


def _of_property(schema: Schema, name: str) -> Iterator[Any]:
    if name in schema.get("properties", ()):
        yield schema["properties"][name]
    for pattern, inner in schema.get("patternProperties", {}).items():
        if compile_schema({"pattern": pattern}).is_valid(name):  # in the validator's dialect, not Python's
            yield inner


def _of_item(schema: Schema, index: int) -> Any:
    items = schema.get("items")
    leading = items if isinstance(items, list) else schema.get("prefixItems", ())
    if index < len(leading):
        return leading[index]
    return schema.get("additionalItems") if isinstance(items, list) else items


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
