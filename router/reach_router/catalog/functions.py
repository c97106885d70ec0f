"""A typed Python function as a tool: its signature is the schema, and its docstring the description."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce, wraps
from typing import Any, TypedDict, TypeVar, Unpack, cast, overload

from pydantic import Field

from reach_router.catalog.tool import Effect, Execution, Tool
from reach_router.language.words import split_name

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = "__reach_tool__"


class ToolOptions(TypedDict, total=False):
    """What a signature cannot say. Each means what it does in a tool's file."""

    name: str
    description: str
    effect: Effect
    examples: Iterable[str | Mapping[str, Any]]
    negative_examples: Iterable[str]
    tags: Iterable[str]
    sensitive: Iterable[str]
    approval: str | Mapping[str, str]
    timeout_ms: int


class FunctionExecution(Execution):
    """With the function itself, which may have no name to be imported by."""

    target: Callable[..., Any] = Field(exclude=True, repr=False)


@overload
def tool(function: Function, /, **options: Unpack[ToolOptions]) -> Function: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Say what a function does as a tool: `@tool(effect="read", examples=[...])`. It can still be called."""
    if unknown := sorted(options.keys() - ToolOptions.__annotations__.keys()):
        raise TypeError(
            f"tool() has no option {unknown[0]!r}; it has {', '.join(ToolOptions.__annotations__)}"
        )
    if function is None:
        return partial(tool, **options)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(tool(function.__func__, **options))
    if not callable(function):
        raise TypeError("tool() takes a function, and its options as keywords")

    # A wrapper, since a bound method takes no attribute, and one function may be two tools.
    def plain(*args: Any, **keywords: Any) -> Any:
        return function(*args, **keywords)

    async def awaited(*args: Any, **keywords: Any) -> Any:
        return await function(*args, **keywords)

    marked = wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain)
    setattr(marked, _OPTIONS, getattr(function, _OPTIONS, {}) | options)
    return marked


def definition_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The tool as a file would state it. Raises `ValueError`."""
    from reach_router.catalog.signature import Signature, innermost  # imports the docstring parser

    inner = innermost(function)
    options: dict[str, Any] = {**getattr(inner, _OPTIONS, {}), **getattr(function, _OPTIONS, {})}
    name = options.pop("name", None) or getattr(inner, "__name__", type(inner).__name__)
    if name == "<lambda>":
        raise ValueError('a lambda has no name; write tool(lambda …, name="…", description="…"), or use def')
    try:
        signature = Signature(function)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    written = {"type": "python", "function": _reference(inner), "convert": True, "target": function}
    written["timeoutMs"] = options.pop("timeout_ms", None)
    options["negativeExamples"] = options.pop("negative_examples", None)
    options["sensitive"] = [*options.get("sensitive", ()), *signature.secrets]
    return {
        "tool": name,
        "description": signature.description or split_name(name).strip().capitalize(),
        "parameters": signature.parameters,
        "outputSchema": signature.returns,
        "execution": FunctionExecution.model_validate(written),
    } | options


def can_be_stored(definition: Tool) -> bool:
    """A function can only if another process would find this very one by its name."""
    if not isinstance(definition.execution, FunctionExecution):
        return True
    function = definition.execution.target
    module, _, name = cast(str, definition.execution.options["function"]).partition(":")
    found: Any = reduce(
        lambda owner, key: getattr(owner, key, None), name.split("."), sys.modules.get(module)
    )
    # `tool(function)` adds nothing that the stored definition lacks.
    is_bare_mark = getattr(getattr(function, "__code__", None), "co_filename", None) == __file__
    return module != "__main__" and (
        found == function or (is_bare_mark and found == inspect.unwrap(function))
    )


def _reference(function: Any) -> str:
    return f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', '<object>')}"
