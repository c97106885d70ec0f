"""A data gateway as a project writes it: an `sql` tool with `tables`, whose caller gives the query."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from reach_router.catalog.entries import explain
from reach_router.catalog.files import Key

LISTING_QUERY = "SHOW TABLES"

_PART = r'"((?:[^"]|"")+)"|([^."*]+)'
_QUERY_START = re.compile(r"[\s(]*(select|with|values|show\s+tables)\b", re.IGNORECASE)
_QUERY_END = re.compile(r"\s*(;|```|[.?!。？]?\s*$)")
_QUOTES = ("`", '"', "'", "“", "「")
_HEADING = "Tables: "
_LISTING = re.compile(rf"\s*(One SELECT in the SQL of \w+\. )?{_HEADING}.*", re.DOTALL)


def is_whole_query(value: str, request: str, start: int, end: int) -> bool:
    """Whether a value from these words is a query, and all of it: a part may be valid, and mean less."""
    is_quoted = request[start] in _QUOTES or request[:start].endswith(_QUOTES)
    is_closed = is_quoted or value.endswith(";") or _QUERY_END.match(request, end)
    return bool(_QUERY_START.match(value) and is_closed and not _QUERY_START.match(request[:start]))


def name_parts(name: str) -> list[tuple[str, bool]]:
    """`sales."Orders"` → each part, and whether it is in quotes."""
    return [(bare or quoted.replace('""', '"'), not bare) for quoted, bare in re.findall(_PART, name)]


def _column(name: str) -> str:
    if not re.fullmatch(_PART, name):
        raise ValueError(f"{name!r} is not the name of a column; list each one")
    return name


def _table(name: str) -> str:
    if not re.fullmatch(rf"(?:(?:{_PART})\.)?(?:{_PART})", name):
        raise ValueError(f"{name!r} is not like orders or sales.orders")
    return name


class GatewayTable(BaseModel):
    """The columns of a table that callers see, and the condition on its rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[Annotated[str, AfterValidator(_column)], ...] = Field(min_length=1)
    where: str = Field(default="", pattern=r"\S")  # one that is left blank must not open the table


class GatewayOptions(BaseModel):
    """The keys of a gateway's `execution`."""

    model_config = ConfigDict(frozen=True)

    url: str
    tables: dict[Annotated[str, AfterValidator(_table)], GatewayTable] = Field(min_length=1)
    max_rows: PositiveInt | None = Field(default=None, alias="maxRows")

    @property
    def dialect(self) -> str:
        return "postgres" if self.url.startswith("postgres") else "sqlite"


def with_gateway_defaults(tool: dict[str, Any]) -> dict[str, Any]:
    """A gateway reads, and takes `query`, whose description tells an agent what there is to query."""
    try:
        options = GatewayOptions.model_validate(tool["execution"])
    except ValidationError:
        return tool  # it is no gateway, or `gateway_faults` names the cause
    key = next((key for key in ("inputSchema", "input_schema") if tool.get(key)), "parameters")
    schema = tool.get(key) or {"type": "object"}
    properties = schema.get("properties", {}) if isinstance(schema, dict) else None
    query = properties.get("query", {"type": "string"}) if isinstance(properties, dict) else None
    if not isinstance(query, dict):
        return tool
    # A tool that was stored has the listing already.
    own = _LISTING.sub("", str(query.get("description", "")))
    database = "PostgreSQL" if options.dialect == "postgres" else "SQLite"
    tables = "; ".join(f"{name}({', '.join(table.columns)})" for name, table in options.tables.items())
    query = query | {"description": f"{own} One SELECT in the SQL of {database}. {_HEADING}{tables}".strip()}
    schema = schema | {"properties": schema.get("properties", {}) | {"query": query}}
    schema.setdefault("required", ["query"])
    # A query that ran out of time would do so again.
    execution = {"retry": {"attempts": 1}} | tool["execution"]
    return tool | {key: schema, "effect": tool.get("effect") or "read", "execution": execution}


def gateway_faults(written: dict[str, Any]) -> Iterator[tuple[tuple[Key, ...], str]]:
    for key in ("query", "batch"):
        if key in written:
            yield (key,), f"a tool with `tables` runs its caller's query, and takes no `{key}`"
    try:
        options = GatewayOptions.model_validate(written)
    except ValidationError as error:
        yield from explain(GatewayOptions, error)
        return
    for name, table in options.tables.items():
        try:
            if table.where:
                condition_parts(table.where, options.dialect)
        except ValueError as error:
            yield ("tables", name, "where"), f"the `where` of {name} {error}"


@lru_cache(maxsize=1_024)
def condition_parts(condition: str, dialect: str) -> list[tuple[Literal["text", "name", "placeholder"], str]]:
    """A row condition, cut at its placeholders and quoted names. Raises `ValueError` if it is none."""
    from sqlglot import Dialect, TokenType, exp  # slow to import
    from sqlglot.errors import SqlglotError

    reader = Dialect.get_or_raise(dialect)
    try:
        tokens = reader.tokenize(condition)
        if any(token.token_type == TokenType.SEMICOLON for token in tokens):
            raise ValueError("must be one SQL condition, without a semicolon")
        [tree] = reader.parser().parse_into(exp.Condition, tokens, condition)
    except (SqlglotError, RecursionError):
        tree = None
    if tree is None:
        raise ValueError("must be one SQL condition, such as tenant = :tenant")
    placeholders = list(tree.find_all(exp.Placeholder, exp.Parameter))
    parts: list[tuple[Literal["text", "name", "placeholder"], str]] = []
    done = 0
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        if token.token_type == TokenType.IDENTIFIER:
            parts += [("text", condition[done : token.start]), ("name", token.text)]
            done = token.end + 1
        elif condition[token.start : following.end + 1] in (":tenant", ":agent"):
            parts += [("text", condition[done : token.start]), ("placeholder", following.text)]
            done = following.end + 1
    if len(placeholders) != sum(kind == "placeholder" for kind, _ in parts):
        raise ValueError("may use no placeholder but :tenant and :agent")
    return [*parts, ("text", condition[done:])]
