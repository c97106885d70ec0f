"""Whether the statement of a `read` SQL tool only reads."""

import logging
import re

_STARTS_AS_QUERY = re.compile(r"[\s(]*(select|with|values)\b", re.IGNORECASE)
_MAY_WRITE = re.compile(r";|\b(insert|update|delete|merge|replace|into|share)\b", re.IGNORECASE)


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
