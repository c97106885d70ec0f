"""CEL expressions, as policy, approvals and references use them."""

from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from reach_router.catalog.cel_functions import FUNCTIONS, as_written, corrected
from reach_router.core.errors import QUOTED_TEXT

if TYPE_CHECKING:
    from cel import Context, Program

EXPRESSIONS_KEPT = 4_096  # compiled ones; bounded, since callers write expressions too


_corrected = lru_cache(maxsize=EXPRESSIONS_KEPT)(corrected)


class ExpressionFailed(Exception):
    """An expression could not be evaluated. Its message may quote a value."""


@lru_cache(maxsize=EXPRESSIONS_KEPT)
def compiled(source: str) -> "Program":
    import cel  # slow to import, and many projects have no expression

    try:
        return cel.compile(source)
    except ValueError as error:
        cause = str(error).rpartition("Syntax error: ")[2].splitlines()[0].partition(" expecting")[0]
        raise ValueError(f"{source[:QUOTED_TEXT]!r} is not a CEL expression: {cause[:QUOTED_TEXT]}") from None


def new_context(variables: dict[str, Any] | None = None) -> "Context":
    from cel import Context

    return Context(variables, FUNCTIONS)


def evaluate(source: str, **variables: Any) -> Any:
    return evaluate_in(source, variables)


def evaluate_in(source: str, variables: "dict[str, Any] | Context") -> Any:
    try:
        own = _corrected(source)
        if own != source and isinstance(variables, dict):
            variables = new_context(variables)
        return compiled(own).execute(variables)
    except KeyError as error:
        raise ExpressionFailed(f"there is no {error}") from None
    except Exception as error:  # the library raises a different built-in type for each cause
        raise ExpressionFailed(as_written(str(error).split(". ")[0])) from None


def holds(source: str, **variables: Any) -> bool:
    value = evaluate(source, **variables)
    if not isinstance(value, bool):
        raise ExpressionFailed("it gives neither true nor false")
    return value


def names_in(source: str) -> dict[str, list[str]]:
    program = compiled(source)
    return {"variables": list(program.variables()), "functions": list(program.functions())}


def _parsable(source: str) -> str:
    names_in(source)
    return source


Expression = Annotated[str, AfterValidator(_parsable)]
