"""From a checked syntax tree to the SQL that is sent. None of the caller's text is sent but in quotes.

sqlglot's own generator writes any node that it knows, some of them unescaped, and rewords casts and calls.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from sqlglot import ErrorLevel, exp

from reach_router.execution.connectors.base import bad_argument
from reach_router.execution.failure import CallFailed
from reach_router.execution.gateway import grammar
from reach_router.execution.gateway.dialects import SqlDialect
from reach_router.execution.gateway.parsing import AS_WRITTEN, TYPE_AS_WRITTEN
from reach_router.execution.gateway.refusals import not_allowed, quoted

_FIELD = re.compile(r"\{(\w+)\}")
_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class SqlWriter:
    """Writes the nodes that the grammar lists, and refuses the rest.

    `tables` holds what stands for each table, by the `id` of its node. No table is written by its name.
    """

    def __init__(self, dialect: SqlDialect, tables: Mapping[int, str]) -> None:
        self._dialect = dialect
        self._tables = tables
        self._forms = grammar.SQLITE_FORMS if dialect.is_sqlite else grammar.POSTGRESQL_FORMS
        self._special: dict[type[exp.Expr], Callable[[Any], str]] = {
            exp.Identifier: lambda node: dialect.identifier(node.name, quoted=node.quoted),
            exp.Literal: self._literal,
            exp.Var: self._var,
            exp.Interval: self._interval,
            exp.Cast: self._sqlite_cast if dialect.is_sqlite else self._fill,
            exp.DataType: self._type,
            exp.Anonymous: self._call,
            exp.Table: self._table,
            exp.Join: self._join,
            exp.Window: self._window,
        }

    def write(self, node: exp.Expr) -> str:
        if type(node) in grammar.HOLDS and not isinstance(node.this, grammar.HOLDS[type(node)]):
            raise self._unsupported(node)
        special = self._special.get(type(node))
        written = special(node) if special else self._fill(node)
        return self._placed(node, written)

    def _fill(self, node: exp.Expr, form: grammar.Form | None = None, known: tuple[str, ...] = ()) -> str:
        form = form or self._forms.get(type(node))
        if form is None:
            raise self._unsupported(node)
        given = {key: value for key, value in node.args.items() if value not in (None, False, "", [])}
        named = {field.removeprefix("not_") for field in _FIELD.findall("".join(form))}
        if given.keys() - named - grammar.REMARKS - {*known}:
            raise self._unsupported(node)
        texts = {key: self._argument(key, given[key]) for key in named & given.keys()}
        texts |= {f"not_{key}": "" for key in named - given.keys()}
        return " ".join(part.format_map(texts) for part in form if {*_FIELD.findall(part)} <= texts.keys())

    def _argument(self, key: str, value: Any) -> str:
        if isinstance(value, list):
            return (" " if key in grammar.SPACED else ", ").join([self._argument(key, one) for one in value])
        if isinstance(value, exp.Expr):
            return self.write(value)
        return "" if value is True else self._keyword(str(value))

    def _placed(self, node: exp.Expr, written: str) -> str:
        """With what the tree leaves unsaid about the node's place."""
        parent, sqlite = node.parent, self._dialect.is_sqlite
        operand = isinstance(parent, exp.Binary | exp.Predicate) and not isinstance(parent, exp.Connector)
        negated = isinstance(node, exp.Not) and operand  # `a NOT IN b` is read as NOT (a IN b)
        quantified = isinstance(node, exp.Select | exp.SetOperation) and isinstance(parent, exp.Any | exp.All)
        if negated or quantified:
            written = f"({written})"
        elif isinstance(node, exp.Subquery) and isinstance(parent, exp.SetOperation) and sqlite:
            written = f"SELECT * FROM {written}"
        # SQLite names a column by the text of its expression.
        selected = isinstance(parent, exp.Select) and node.arg_key == "expressions"
        if sqlite and selected and not isinstance(node.unnest(), exp.Alias | exp.Column | exp.Star):
            written += f" AS {self._dialect.identifier(node.meta.get(AS_WRITTEN, written))}"
        return written

    def _keyword(self, word: str) -> str:
        if word.upper() not in grammar.KEYWORDS or not word.isascii():
            raise not_allowed(f"{quoted(word)} is not allowed")
        return word.upper()

    def _var(self, node: exp.Var) -> str:
        word = self._keyword(node.name)
        return "-1" if word == "ALL" and self._dialect.is_sqlite else word  # the parser reads LIMIT -1 so

    def _literal(self, node: exp.Literal) -> str:
        if node.is_string:
            return self._dialect.string(node.name)
        if not _NUMBER.fullmatch(node.name):
            raise self._unsupported(node)
        return node.name

    def _interval(self, node: exp.Interval) -> str:
        unit = node.args.get("unit")
        if self._dialect.is_sqlite or not isinstance(node.this, exp.Literal):
            raise self._unsupported(node)
        if unit and not isinstance(unit, exp.Var):
            raise self._unsupported(node)
        span = f"{node.this.name} {node.text('unit')}"
        return f"CAST({self._dialect.string(span)} AS INTERVAL)"

    def _sqlite_cast(self, node: exp.Cast) -> str:
        if type(node.to) is not exp.DataType or node.to.this == exp.DataType.Type.USERDEFINED:
            raise self._unsupported(node.to)
        if TYPE_AS_WRITTEN not in node.meta:  # DATE '2026-03-01' would be the number 2026
            cause = "SQLite has no `::` or DATE '…'; write a date as text, and a cast with CAST()"
            raise bad_argument("query", cause)
        name = node.meta[TYPE_AS_WRITTEN].upper()
        kind = next(kind for letters, kind in grammar.SQLITE_TYPES.items() if re.search(letters, name))
        return self._fill(node, (f"CAST({{this}} AS {kind})",), ("to",))

    def _type(self, node: exp.DataType) -> str:
        if node.this == exp.DataType.Type.ARRAY:
            return self._fill(node, ("{expressions}[]",), ("this",))
        if node.this not in grammar.TYPES:
            raise self._unsupported(node)
        return self._fill(node, (grammar.TYPES[node.this], "({expressions})"), ("this",))

    def _call(self, node: exp.Anonymous) -> str:
        name = self._dialect.key(node.name)
        if name not in self._dialect.functions:
            raise not_allowed(f"the function {quoted(node.name)} is not allowed")
        return name + self._fill(node, grammar.CALL, ("this",))

    def _table(self, node: exp.Table) -> str:
        return f"{self._tables[id(node)]} " + self._fill(node, ("AS {alias}", "{joins}"), ("this", "db"))

    def _join(self, node: exp.Join) -> str:
        said = {key: value for key, value in node.args.items() if value and key != "this"}
        # The parser reads SQLite's comma as CROSS JOIN, which there would fix the order of the tables.
        if not said or (said == {"kind": "CROSS"} and self._dialect.is_sqlite):
            return f", {self.write(node.this)}"
        return self._fill(node)

    def _window(self, node: exp.Window) -> str:
        named = {key for key, value in node.args.items() if value} == {"this", "over", "alias"}
        return self._fill(node, grammar.NAMED_WINDOW if named else None)

    def _unsupported(self, node: exp.Expr) -> CallFailed:
        words = node.sql(self._dialect.name, unsupported_level=ErrorLevel.IGNORE) or node.key
        return not_allowed(f"{quoted(words)} is not allowed")
