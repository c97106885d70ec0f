"""The SQL that a caller may write: for each node of the syntax tree, the text that is sent for it.

A part is left out if the node lacks an argument that it names. A node, or an argument, that is not named
here is refused.
"""

from sqlglot import exp

Form = tuple[str, ...]

_WITH = "{with_}"
_ENDING = ("{order}", "{limit}", "{offset}")
_WINDOW = ("(", "{alias}", "PARTITION BY {partition_by}", "{order}", "{spec}", ")")

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.And: "AND", exp.Or: "OR", exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<",
    exp.LTE: "<=", exp.NullSafeEQ: "IS NOT DISTINCT FROM", exp.NullSafeNEQ: "IS DISTINCT FROM",
    exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.DPipe: "||",
    exp.BitwiseAnd: "&", exp.BitwiseOr: "|", exp.BitwiseLeftShift: "<<", exp.BitwiseRightShift: ">>",
    exp.Escape: "ESCAPE", exp.Collate: "COLLATE", exp.JSONExtract: "->", exp.JSONExtractScalar: "->>",
}  # fmt: skip
_POSTGRESQL_OPERATORS: dict[type[exp.Expr], str] = {
    exp.Pow: "^", exp.RegexpLike: "~", exp.RegexpILike: "~*", exp.JSONBExtract: "#>",
    exp.JSONBExtractScalar: "#>>", exp.JSONBContainsTopKey: "?", exp.ArrayContainsAll: "@>",
    exp.ArrayContainedBy: "<@", exp.ArrayOverlaps: "&&",
}  # fmt: skip
_MATCHES = {exp.Like: "LIKE", exp.ILike: "ILIKE", exp.Glob: "GLOB", exp.SimilarTo: "SIMILAR TO"}
_SETS = {exp.Union: "UNION", exp.Intersect: "INTERSECT", exp.Except: "EXCEPT"}

_FORMS: dict[type[exp.Expr], Form] = {
    **{node: ("{this}", word, "{expression}") for node, word in _OPERATORS.items()},
    **{node: ("{this}", "{negate}NOT", word, "{expression}") for node, word in _MATCHES.items()},
    **{
        node: (_WITH, "{this}", word, "{not_distinct}ALL", "{expression}", *_ENDING)
        for node, word in _SETS.items()
    },
    exp.Select: (
        *(_WITH, "SELECT", "{distinct}", "{expressions}", "{from_}", "{joins}", "{where}", "{group}"),
        *("{having}", "WINDOW {windows}", *_ENDING),
    ),
    exp.With: ("WITH", "{recursive}RECURSIVE", "{expressions}"),
    exp.CTE: ("{alias}", "AS", "{materialized}MATERIALIZED", "({this})"),
    exp.Subquery: (_WITH, "({this})", "AS {alias}", "{joins}", *_ENDING),
    exp.Lateral: ("LATERAL {this}", "AS {alias}"),
    exp.Values: ("VALUES {expressions}",),
    exp.TableAlias: ("{this}", "({columns})"),
    exp.From: ("FROM {this}",),
    exp.Join: ("{method}", "{side}", "{kind}", "JOIN {this}", "ON {on}", "USING ({using})"),
    exp.Where: ("WHERE {this}",),
    exp.Group: ("GROUP BY {expressions}",),
    exp.Rollup: ("ROLLUP ({expressions})",),
    exp.Cube: ("CUBE ({expressions})",),
    exp.GroupingSets: ("GROUPING SETS ({expressions})",),
    exp.Having: ("HAVING {this}",),
    exp.Order: ("{this}", "ORDER BY {expressions}"),
    exp.Ordered: ("{this}", "{desc}DESC", "{nulls_first}NULLS FIRST", "{not_nulls_first}NULLS LAST"),
    exp.Limit: ("LIMIT {expression}",),
    exp.Offset: ("OFFSET {expression}",),
    exp.Fetch: ("FETCH FIRST", "{count}", "ROWS", "{limit_options}"),
    exp.LimitOptions: ("{with_ties}WITH TIES", "{not_with_ties}ONLY"),
    exp.Distinct: ("DISTINCT", "ON {on}", "{expressions}"),
    exp.Alias: ("{this} AS {alias}",),
    exp.Column: ("{table}.", "{this}"),
    exp.Star: ("*",),
    exp.Null: ("NULL",),
    exp.Boolean: ("{this}TRUE", "{not_this}FALSE"),
    exp.Paren: ("({this})",),
    exp.Tuple: ("(", "{expressions}", ")"),
    exp.Not: ("NOT {this}",),
    exp.Neg: ("- {this}",),
    exp.Pos: ("+ {this}",),
    exp.BitwiseNot: ("~ {this}",),
    exp.Is: ("{this} IS", "{negate}NOT", "{expression}"),
    exp.In: ("{this} IN", "{query}", "{not_query}(", "{expressions}", "{not_query})"),
    exp.Between: ("{this} BETWEEN", "{symmetric}SYMMETRIC", "{low} AND {high}"),
    exp.Exists: ("EXISTS ({this})",),
    exp.Any: ("ANY {this}",),
    exp.All: ("ALL {this}",),
    exp.Case: ("CASE", "{this}", "{ifs}", "ELSE {default}", "END"),
    exp.If: ("WHEN {this} THEN {true}",),
    exp.Cast: ("CAST({this} AS {to})",),
    exp.DataTypeParam: ("{this}",),
    exp.AtTimeZone: ("{this} AT TIME ZONE {zone}",),
    exp.CurrentDate: ("CURRENT_DATE",),
    exp.CurrentTime: ("CURRENT_TIME",),
    exp.CurrentTimestamp: ("CURRENT_TIMESTAMP",),
    exp.Localtimestamp: ("LOCALTIMESTAMP",),
    exp.Extract: ("EXTRACT({this} FROM {expression})",),
    exp.StrPosition: ("POSITION({substr} IN {this})",),
    exp.Substring: ("SUBSTRING({this}", ", {start}", ", {length}", ")"),
    exp.Trim: ("TRIM(", "{position}", "{expression}", "FROM {this})"),
    exp.Filter: ("{this} FILTER ({expression})",),
    exp.WithinGroup: ("{this} WITHIN GROUP ({expression})",),
    exp.Window: ("{this}", "{over}", "{not_over}AS", *_WINDOW),
    exp.WindowSpec: (
        *("{kind} BETWEEN {start}", "{start_side}", "AND", "{end}", "{end_side}", "{not_end}CURRENT ROW"),
        "EXCLUDE {exclude}",
    ),
}
POSTGRESQL_FORMS: dict[type[exp.Expr], Form] = _FORMS | {
    **{node: ("{this}", word, "{expression}") for node, word in _POSTGRESQL_OPERATORS.items()},
    exp.Array: ("ARRAY[", "{expressions}", "]"),  # to SQLite, brackets are quotes
    exp.Bracket: ("{this}[{expressions}]",),
}
SQLITE_FORMS: dict[type[exp.Expr], Form] = _FORMS | {
    exp.NullSafeEQ: ("{this} IS {expression}",),
    exp.NullSafeNEQ: ("{this} IS NOT {expression}",),
}
CALL = ("(", "{expressions}", ")")
NAMED_WINDOW = ("{this} {over} {alias}",)  # in parentheses, it could not have a frame

# What these may hold. Anything else there would be read as a table, or a function that gives rows.
HOLDS: dict[type[exp.Expr], tuple[type[exp.Expr], ...]] = {
    exp.From: (exp.Table, exp.Subquery, exp.Lateral),
    exp.Join: (exp.Table, exp.Subquery, exp.Lateral),
    exp.Lateral: (exp.Subquery,),
    exp.Subquery: (exp.Select, exp.SetOperation, exp.Subquery, exp.Table, exp.Values),
    exp.CTE: (exp.Select, exp.SetOperation, exp.Subquery, exp.Values),
}

# Arguments that say how the text was read, and change nothing in its own dialect.
REMARKS = frozenset(
    {"typed", "safe", "nested", "source_offset", "direction", "rows"}
    | {"zero_based_dow", "uses_session_timezone"}
)
SPACED = ("joins", "ifs")  # lists without commas

KEYWORDS = frozenset(
    {"NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "OUTER", "CROSS", "LEADING", "TRAILING", "BOTH", "ALL"}
    | {"OVER", "ROWS", "RANGE", "GROUPS", "UNBOUNDED", "PRECEDING", "FOLLOWING", "CURRENT ROW"}
    | {"TIES", "GROUP", "NO OTHERS", "BINARY", "NOCASE", "RTRIM"}
    | {"CENTURY", "DECADE", "YEAR", "ISOYEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOW", "ISODOW", "DOY"}
    | {"HOUR", "MINUTE", "SECOND", "MILLISECONDS", "MICROSECONDS", "EPOCH"}
)

# SQLite has five types, and takes the first whose letters are in the name. Any other name is NUMERIC.
SQLITE_TYPES = {
    "INT": "INTEGER",
    "CHAR|CLOB|TEXT": "TEXT",
    "BLOB": "BLOB",
    "REAL|FLOA|DOUB": "REAL",
    "": "NUMERIC",
}

_TYPE = exp.DataType.Type
TYPES = {
    _TYPE.FLOAT: "REAL",
    _TYPE.DOUBLE: "DOUBLE PRECISION",
    _TYPE.DECIMAL: "NUMERIC",
    **{
        kind: kind.name
        for kind in (
            *(_TYPE.SMALLINT, _TYPE.INT, _TYPE.BIGINT, _TYPE.BOOLEAN, _TYPE.CHAR, _TYPE.VARCHAR, _TYPE.TEXT),
            *(_TYPE.DATE, _TYPE.TIME, _TYPE.TIMESTAMP, _TYPE.TIMESTAMPTZ, _TYPE.INTERVAL),
            *(_TYPE.UUID, _TYPE.JSON, _TYPE.JSONB),
        )
    },
}
