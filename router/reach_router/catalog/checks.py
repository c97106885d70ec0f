"""What can be wrong with a tool that has the right shape."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

import jsonschema_rs
from rapidfuzz.distance import DamerauLevenshtein

from reach_router.catalog.files import Key
from reach_router.catalog.gateway import gateway_faults
from reach_router.catalog.schema import Schema, compile_schema, resolve, subschemas, types_of
from reach_router.catalog.tool import CONNECTORS, ENTRY_POINTS, Execution, Tool
from reach_router.core.errors import suggestion

Fault = tuple[tuple[Key, ...], str]

# Schemas and connectors may carry keys that Reach does not know, so only a near miss counts as a typo.
_KEYWORDS = frozenset(
    {"type", "properties", "required", "items", "enum", "description", "format", "pattern", "default"}
    | {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "anyOf"}
    | {"oneOf", "allOf", "additionalProperties", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_ALL_TYPES = f"; the types are {', '.join(_TYPES)}"
_HANDLING_KEYS = ("type", "auth", "timeoutMs", "retry", "cache", "batch")
_RETRY_KEYS = ("attempts", "backoffMs")
_EXECUTION_KEYS = frozenset(
    {"url", "query", "seed", "function", "method", "headers", *_HANDLING_KEYS}
    | {"send", "body", "contentType", "credentials", "command", "args", "env", "cwd", "tool"}
    | {"tables", "maxRows"}
)
_CONNECTOR_KEYS = {"sql": {"url", "query", "seed", "tables", "maxRows"}, "python": {"function", "convert"}}
_STARTS_AS_QUERY = re.compile(r"[\s(]*(select|with|values)\b", re.IGNORECASE)
_MAY_WRITE = re.compile(r";|\b(insert|update|delete|merge|replace|into|share)\b", re.IGNORECASE)


def tool_faults(tool: Tool, max_depth: int) -> list[Fault]:
    faults = [(("parameters", *path), cause) for path, cause in _schema_faults(tool.parameters, max_depth)]
    if not faults and types_of(resolve(tool.parameters, tool.parameters)) - {"object"}:
        faults.append((("parameters", "type"), "the parameters must be of type 'object'"))
    if not faults:
        faults += _name_faults(tool)
    if tool.output_schema is not None:
        faults += [
            (("outputSchema", *path), cause) for path, cause in _schema_faults(tool.output_schema, max_depth)
        ]
    if execution := tool.execution:
        found = list(_execution_faults(tool, execution))
        found += gateway_faults(execution.model_dump(exclude_none=True)) if execution.is_gateway else ()
        faults += [(("execution", *path), cause) for path, cause in found]
    return faults


def parameter_names(tool: Tool) -> set[str]:
    """Every leaf, and every object on the way to one."""
    return {
        ".".join(leaf.path[:end]) for leaf in tool.leaves.values() for end in range(1, len(leaf.path) + 1)
    }


def no_such_parameter(tool: Tool, name: str) -> str:
    return f"{tool.id} has no parameter {name!r}{suggestion(name, tool.leaves)}"


def _execution_faults(tool: Tool, execution: Execution) -> Iterator[Fault]:
    if execution.type not in CONNECTORS and execution.type not in (installed := _installed_connectors()):
        known = [*CONNECTORS, *installed]
        hint = suggestion(execution.type, known) or f"; there are {', '.join(known)}"
        yield ("type",), f"no connector {execution.type!r} is installed{hint}"
    allowed = _CONNECTOR_KEYS.get(execution.type)
    for key in execution.options:
        if is_typo(key, _EXECUTION_KEYS) or (allowed and key not in allowed):
            yield (key,), f"unknown key {key!r}{suggestion(key, _EXECUTION_KEYS - {key})}"
    for key in (execution.retry and execution.retry.model_extra) or ():
        if is_typo(key, _RETRY_KEYS):
            yield ("retry", key), f"unknown key {key!r}{suggestion(key, _RETRY_KEYS)}"
    for key in ("cache", "batch"):
        if getattr(execution, key) and tool.writes:
            yield (key,), f"`{key}` is only for a `read`"
    statements: dict[tuple[Key, ...], Any] = {("query",): execution.options.get("query")}
    if batch := execution.batch:
        if batch.each not in tool.leaves:
            yield ("batch", "each"), no_such_parameter(tool, batch.each)
        for key in batch.execution.keys() & _HANDLING_KEYS:
            yield ("batch", "execution", key), "a batch form changes only the connector's own keys"
        statements["batch", "execution", "query"] = batch.execution.get("query")
    for path, statement in statements.items() if execution.type == "sql" and not tool.writes else ():
        if isinstance(statement, str) and (
            why := why_not_a_read(statement, str(execution.options.get("url")))
        ):
            yield path, f"the query of a `read` must only read, and {why}"


def _installed_connectors() -> list[str]:
    from importlib.metadata import entry_points  # slow to import

    return sorted(entry_points(group=ENTRY_POINTS).names)


def _name_faults(tool: Tool) -> Iterator[Fault]:
    names = parameter_names(tool)
    for index, name in enumerate(tool.sensitive):
        if name not in names:
            yield ("sensitive", index), no_such_parameter(tool, name)
    for index, example in enumerate(tool.examples):
        for name in example.arguments or ():
            if names and name not in names and not tool.parameters.get("additionalProperties"):
                yield ("examples", index, "arguments", name), no_such_parameter(tool, name)


def _schema_faults(schema: Schema, max_depth: int) -> Iterator[Fault]:
    typos: list[Fault] = []
    for depth, path, part in subschemas(schema):
        if depth > max_depth:
            yield (), f"the schema is nested deeper than the limit of {max_depth} (limits.schema_depth)"
            return
        typos += [
            ((*path, key), f"unknown schema keyword {key!r}{suggestion(key, _KEYWORDS)}")
            for key in part
            if is_typo(str(key), _KEYWORDS)
        ]
    yield from typos
    try:
        compile_schema(schema)
    except jsonschema_rs.ValidationError as error:
        where = ".".join(map(str, error.instance_path)) or "its root"
        cause = error.message
        if error.instance_path[-1:] == ["type"] and error.kind.name == "anyOf":  # its message lists no types
            cause = f"{error.instance!r} is no type{suggestion(error.instance, _TYPES) or _ALL_TYPES}"
        yield tuple(error.instance_path), f"invalid schema at {where}: {cause}"
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        yield (), f"invalid schema: {str(error).splitlines()[0]}"


def is_typo(key: str, known: Iterable[str]) -> bool:
    return key not in known and any(
        DamerauLevenshtein.distance(key.lower(), name.lower()) <= 1 for name in known
    )


def why_not_a_read(statement: str, url: str) -> str | None:
    """What a function does cannot be seen from here. The read-only connection stops that."""
    if _STARTS_AS_QUERY.match(statement) and not _MAY_WRITE.search(statement):
        return None  # most projects are thus spared the parser, which is slow to import

    from sqlglot import exp, parse
    from sqlglot.errors import SqlglotError

    logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # or it prints what it cannot parse
    # The parser knows `IN (:ids)`, and not `IN :ids`.
    listed = re.sub(r"(?i)\bIN\s+(:\w+)", r"IN (\1)", statement)
    try:
        trees = parse(listed, dialect="postgres" if url.startswith("postgres") else "sqlite")
    except (SqlglotError, RecursionError) as error:
        return f"it cannot be parsed ({str(error).splitlines()[0]})"
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        return f"it has {len(statements)} statements"
    [tree] = statements
    if writing := tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock):
        return f"it has {'a row lock' if isinstance(writing, exp.Lock) else writing.key.upper()}"
    return None if isinstance(tree, exp.Query | exp.Values) else "it is not a SELECT"
