"""A caller's query, with every table replaced by its filtered form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from reach_router.execution.connectors.base import bad_argument
from reach_router.execution.gateway.dialects import SqlDialect
from reach_router.execution.gateway.names import Names
from reach_router.execution.gateway.parsing import parse_select
from reach_router.execution.gateway.refusals import not_allowed
from reach_router.execution.gateway.tables import FilteredTable
from reach_router.execution.gateway.writing import SqlWriter

_COMPARISONS = (exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between)


class Rewritten(NamedTuple):
    """The SQL to send, and the tables that it reads."""

    sql: str
    tables: list[FilteredTable]


def rewrite(query: str, tables: Sequence[FilteredTable], dialect: SqlDialect) -> Rewritten:
    """Raises `CallFailed` for a query that may not run."""
    try:
        return _rewritten(parse_select(query, dialect), Names(tables, dialect), dialect)
    except RecursionError:
        raise bad_argument("query", "it is nested too deeply, or refers to itself") from None


def _rewritten(tree: exp.Expr, names: Names, dialect: SqlDialect) -> Rewritten:
    if tree.find(exp.Placeholder, exp.Parameter):
        raise not_allowed("it may have no placeholder, such as :tenant; write each value out")
    # Under its own name, a CTE could stand in for a table that a row condition reads.
    ctes = {id(cte): f"reach cte {n}" for n, cte in enumerate(tree.find_all(exp.CTE), 1)}
    forms: dict[int, str] = {}
    writer, read = SqlWriter(dialect, forms), {}
    nodes = list(tree.find_all(exp.Table))
    for node in nodes:
        if isinstance(table := names.table(node), FilteredTable):
            read[table.name] = table
            forms[id(node)] = table.form([writer.write(one) for one in _comparisons(node, table, names)])
        else:
            forms[id(node)] = dialect.identifier(ctes[id(table)])
    for column in tree.find_all(exp.Column):
        if names.key(column.args.get("db")):  # the filtered form is in no schema
            column.set("db", None)
        names.check_column(column)
    for join in tree.find_all(exp.Join):
        names.check_using(join)
    for node in nodes:
        if not node.args.get("alias"):
            node.set("alias", exp.TableAlias(this=node.this.copy()))
    for cte in tree.find_all(exp.CTE):
        cte.args["alias"].set("this", exp.to_identifier(ctes[id(cte)]))
    for values in list(tree.find_all(exp.Values)):
        if isinstance(values.parent, exp.From | exp.Join):  # the tree has no node for its parentheses
            values.replace(holder := exp.Subquery(alias=values.args.pop("alias", None)))
            holder.set("this", values)
    return Rewritten(writer.write(tree), list(read.values()))


def _comparisons(node: exp.Table, table: FilteredTable, names: Names) -> Iterator[exp.Expr]:
    """Those of a visible column with constants. They fail on no row, so they may use the table's indexes."""
    select, alias = node.parent and node.parent.parent, node.args.get("alias")
    if not isinstance(select, exp.Select) or not select.args.get("where") or (alias and alias.columns):
        return
    qualifiers = [names.alias(node), *([] if select.args.get("joins") or node.args.get("joins") else [None])]
    where = select.args["where"].this.unnest()
    for part in where.flatten() if isinstance(where, exp.And) else [where]:
        if not isinstance(part, _COMPARISONS) or not isinstance(column := part.this, exp.Column):
            continue
        visible = names.key(column.this) in table.columns.keys() - table.masked
        others = (one for one in part.iter_expressions() if one.arg_key != "this")
        constant = all(isinstance(one, exp.Literal) for one in others)
        if visible and constant and names.key(column.args.get("table")) in qualifiers:
            inner = part.copy()
            inner.set("this", exp.Column(this=column.this.copy()))
            yield inner
