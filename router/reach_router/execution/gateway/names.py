"""What each name in a query stands for: a listed table, a CTE, or a column of either."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from reach_router.execution.gateway.dialects import SqlDialect
from reach_router.execution.gateway.parsing import AS_WRITTEN
from reach_router.execution.gateway.refusals import not_allowed, quoted
from reach_router.execution.gateway.tables import FilteredTable

_MOST_LISTED = 30


class Names:
    """Resolves the names of one query, and refuses those that the tool does not list."""

    def __init__(self, tables: Iterable[FilteredTable], dialect: SqlDialect) -> None:
        self._tables = {table.key: table for table in tables}
        self._dialect = dialect
        self._outputs: dict[int, frozenset[str]] = {}

    def key(self, name: exp.Expr | None) -> str | None:
        return self._dialect.key(name.name, quoted=name.quoted) if isinstance(name, exp.Identifier) else None

    def alias(self, source: exp.Expr) -> str | None:
        """The name by which the query knows a source or a CTE."""
        alias = source.args.get("alias")
        return self.key(alias.this if alias else source.this)

    def table(self, node: exp.Table) -> FilteredTable | exp.CTE:
        name, schema = self.key(node.this), self.key(node.args.get("db"))
        cte = next((cte for cte in self._ctes(node) if self.alias(cte) == name), None)
        if cte and not node.args.get("db"):
            return cte
        table = self._tables.get((schema or self._dialect.default_schema, name or ""))
        if table is None or node.args.get("catalog"):
            written = ".".join(part.name or part.key for part in node.parts)
            listed = _listing(table.name for table in self._tables.values())
            raise not_allowed(f"{quoted(written)} is not among the tables that may be queried: {listed}")
        return table

    def check_column(self, column: exp.Column) -> None:
        """The filtered forms lack all other columns. But PostgreSQL would read `t.f` as the call `f(t)`."""
        name, qualifier = self.key(column.this), self.key(column.args.get("table"))
        found = [*self._candidates(column, qualifier)]
        known = frozenset().union(*found)
        if column.is_star and (found or not qualifier):
            return
        if name not in known or (qualifier and not all(name in names for names in found)):
            may_be_text = not qualifier and column.this.args.get("quoted")
            hint = ". If it is text, put it in single quotes" if may_be_text else ""
            raise self._no_column(".".join(part.name for part in column.parts), known, hint)

    def check_using(self, join: exp.Join) -> None:
        known = frozenset().union(*map(self._columns, _sources(join.this)))
        for name in join.args.get("using") or ():
            if self.key(name) not in known:
                raise self._no_column(name.name, known)

    def _no_column(self, written: str, known: frozenset[str], hint: str = "") -> Exception:
        listed = f": {_listing(sorted(known))}" if known else ""
        return not_allowed(
            f"{quoted(written)} is not among the columns that may be queried there{listed}{hint}"
        )

    def _ctes(self, node: exp.Expr) -> Iterator[exp.CTE]:
        """Those in sight, the nearest first."""
        inside = None
        while node.parent:
            if isinstance(node, exp.CTE):
                inside = node
            child, node = node, node.parent
            if not (clause := node.args.get("with_")):
                continue
            ctes: list[exp.CTE] = clause.expressions
            if child is not clause or inside is None:
                yield from ctes
            elif clause.args.get("recursive") or self._dialect.is_sqlite:
                recurs = isinstance(inside.this, exp.SetOperation)
                yield from (cte for cte in ctes if recurs or cte is not inside)
            else:
                yield from ctes[: inside.index]

    def _candidates(self, node: exp.Expr, qualifier: str | None) -> Iterator[frozenset[str]]:
        """The columns of each source that a column could belong to."""
        derived = False  # whether the way up has just left a subquery in FROM, which sees no sibling
        while node.parent:
            child, node = node, node.parent
            if isinstance(node, exp.From | exp.Join) and child.arg_key == "this":
                derived = isinstance(child, exp.Subquery) and isinstance(child.this, exp.Query)
            modifies = child.arg_key in ("order", "limit", "offset")
            if not (isinstance(node, exp.Select) or (isinstance(node, exp.Query) and modifies)):
                continue
            if derived or child.arg_key == "with_":
                derived = False
                continue
            selects = _branches(node)
            named = [one for select in selects for one in _sources(select) if qualifier == self.alias(one)]
            if qualifier is None:
                named = [one for select in selects for one in _sources(select)]
                named += selects if child.arg_key != "expressions" else []  # the names that it gives
            yield from map(self._columns, named)
            # Within FROM, a source of that name may still be out of sight.
            if (
                qualifier
                and named
                and isinstance(node, exp.Select)
                and child.arg_key not in ("from_", "joins")
            ):
                return

    def _columns(self, source: exp.Expr) -> frozenset[str]:
        if id(source) not in self._outputs:
            self._outputs[id(source)] = frozenset(filter(None, self._output(source)))
        return self._outputs[id(source)]

    def _output(self, source: exp.Expr) -> Iterable[str | None]:
        alias = source.args.get("alias")
        if alias and alias.args.get("columns"):
            return map(self.key, alias.columns)
        if isinstance(source, exp.Table):
            table = self.table(source)
            return table.columns if isinstance(table, FilteredTable) else self._columns(table)
        if isinstance(source, exp.Values):
            return (f"column{n}" for n, _ in enumerate(source.expressions[0].expressions, 1))
        if isinstance(source, exp.Select):
            return (name for one in source.expressions for name in self._selected(one, source))
        if isinstance(source, exp.Subquery | exp.Lateral | exp.CTE | exp.SetOperation):
            return frozenset().union(*map(self._columns, _sources(source.this, whole=True)))
        return ()

    def _selected(self, expression: exp.Expr, select: exp.Select) -> Iterable[str | None]:
        if isinstance(expression, exp.Star | exp.Column) and expression.is_star:
            qualifier = self.key(expression.args.get("table"))
            named = (one for one in _sources(select) if qualifier in (None, self.alias(one)))
            return frozenset().union(*map(self._columns, named))
        if isinstance(expression, exp.Alias):
            return [self.key(expression.args["alias"])]
        if isinstance(expression, exp.Column):
            return [self.key(expression.this)]
        if self._dialect.is_sqlite and not isinstance(expression, exp.Paren):
            return [self._dialect.key(expression.meta.get(AS_WRITTEN, ""))]
        if isinstance(expression, exp.Paren | exp.Cast | exp.Window | exp.Filter):
            return self._selected(expression.this, select)
        return [self._dialect.key(expression.name)] if isinstance(expression, exp.Anonymous) else []


def _sources(node: exp.Expr, *, whole: bool = False) -> Iterator[exp.Expr]:
    """What a SELECT reads from, or what a source is joined of. A `whole` SELECT is one source."""
    if isinstance(node, exp.Select):
        if whole:
            yield node
            return
        if clause := node.args.get("from_"):
            yield from _sources(clause.this)
    elif (
        isinstance(node, exp.Subquery) and not node.alias and isinstance(node.this, exp.Table | exp.Subquery)
    ):
        yield from _sources(node.this)
    else:
        yield node
    for join in node.args.get("joins") or ():
        yield from _sources(join.this)


def _branches(query: exp.Expr) -> list[exp.Expr]:
    if isinstance(query, exp.SetOperation):
        return [*_branches(query.this), *_branches(query.expression)]
    return _branches(query.this) if isinstance(query, exp.Subquery) else [query]


def _listing(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MOST_LISTED]) + ", …" * (len(listed) > _MOST_LISTED)
