"""A caller's text as the syntax tree of one SELECT."""

from functools import cache
from typing import Any

from sqlglot import Dialect, Parser, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from reach_router.execution.connectors.base import bad_argument
from reach_router.execution.gateway.dialects import SqlDialect
from reach_router.execution.gateway.refusals import not_allowed

AS_WRITTEN = "as_written"  # the key of a selected expression's text, in its `meta`
TYPE_AS_WRITTEN = "type_as_written"  # and of the type's, in that of a CAST()

_SPECIAL_SYNTAX = {"sqlite": ("CAST",), "postgres": ("CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")}
_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.VALUES)
_ARROWS = {
    TokenType.ARROW: lambda _, this, path: exp.JSONExtract(this=this, expression=path),
    TokenType.DARROW: lambda _, this, path: exp.JSONExtractScalar(this=this, expression=path),
}
# The parser backtracks, and on some short texts would do so for hours.
_STEPS_PER_TOKEN = 50
_ONE_SELECT = "only one SELECT may be run"


def parse_select(query: str, dialect: SqlDialect) -> exp.Expr:
    reader = Dialect.get_or_raise(dialect.name)
    try:
        tokens = reader.tokenize(query)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        if not tokens:
            raise bad_argument("query", "it is empty")
        if tokens[0].token_type not in _STARTS or any(t.token_type == TokenType.SEMICOLON for t in tokens):
            raise not_allowed(_ONE_SELECT)
        [tree] = _parser(dialect.name)(dialect=reader).parse(tokens, query)
    except ParseError as error:
        at = error.errors[0] if error.errors else {}
        near = f" near {at['highlight'][:40]!r}, on line {at['line']}" if at.get("highlight") else ""
        raise bad_argument("query", f"it cannot be parsed{near}") from None
    except SqlglotError:
        raise bad_argument("query", "it cannot be parsed; is a quote or a comment left open?") from None
    if not isinstance(tree, exp.Query | exp.Values) or tree.find(exp.DML, exp.Into, exp.Lock):
        raise not_allowed(_ONE_SELECT)
    return tree


@cache
def _parser(name: str) -> type[Parser]:
    """sqlglot's, without what it does to translate: a function stays a name and its arguments."""
    base: Any = Dialect.get_or_raise(name).parser_class

    class AsWritten(base):  # type: ignore[misc]
        """Parses a query, and leaves its functions as they were written."""

        FUNCTIONS = LAMBDAS = {}  # type: ignore[var-annotated]  # noqa: RUF012
        FUNCTION_PARSERS = {key: base.FUNCTION_PARSERS[key] for key in _SPECIAL_SYNTAX[name]}  # noqa: RUF012
        NO_PAREN_FUNCTION_PARSERS = {key: base.NO_PAREN_FUNCTION_PARSERS[key] for key in ("ANY", "CASE")}  # noqa: RUF012
        steps = 0

        def _advance(self, times: int = 1) -> None:
            self.steps += 1
            if self.steps > _STEPS_PER_TOKEN * len(self._tokens):
                raise RecursionError  # a ParseError would only make it try another reading
            super()._advance(times)

        def _parse_expression(self) -> exp.Expr | None:
            first = self._curr
            expression: exp.Expr | None = super()._parse_expression()
            if expression:
                expression.meta[AS_WRITTEN] = self._find_sql(first, self._prev)
            return expression

        def _parse_cast(self, *args: Any, **keywords: Any) -> exp.Expr:
            cast: exp.Expr = super()._parse_cast(*args, **keywords)
            before = (
                at for at in reversed(range(self._index)) if self._tokens[at].token_type == TokenType.ALIAS
            )
            written = self._tokens[next(before, 0) + 1 : self._index]
            cast.meta[TYPE_AS_WRITTEN] = " ".join(token.text for token in written)
            return cast

    arrows = "CONCAT_OPERATORS" if name == "sqlite" else "JSON_OPERATORS"
    setattr(AsWritten, arrows, getattr(base, arrows) | _ARROWS)
    return AsWritten
