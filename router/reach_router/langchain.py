"""Reach as tools for a LangChain agent."""

from typing import TYPE_CHECKING, Any

from reach_router.core.decision import Caller
from reach_router.core.errors import InputError, how_to_install
from reach_router.interfaces.agents.forms import FORMS, Form
from reach_router.interfaces.agents.toolkit import Toolkit
from reach_router.interfaces.remote.router import RemoteRouter

try:
    from langchain_core.tools import BaseTool, StructuredTool, ToolException
except ModuleNotFoundError as error:
    raise ImportError(f"the LangChain adapter needs its extra: {how_to_install('langchain')}") from error

if TYPE_CHECKING:
    from reach_router.router import Router

__all__ = ["reach_tools"]


def reach_tools(
    router: "Router | RemoteRouter", *, caller: Caller | None = None, prefix: str = "reach_"
) -> list[BaseTool]:
    """Search, ask, call and fetch, for one caller. The model cannot choose who that is."""
    if caller is None and not isinstance(router, RemoteRouter):  # whose key says who calls
        example = 'caller=Caller("assistant", roles=["support"])'
        raise InputError(f"tools for a model need a stated caller, such as {example}")
    toolkit = Toolkit(router, prefix=prefix)
    return [_tool(toolkit, form, caller) for form in FORMS]


def _tool(toolkit: Toolkit, form: type[Form], caller: Caller | None) -> BaseTool:
    def use(**given: Any) -> str:
        reply = toolkit.use(form.name, given, caller)
        if reply.failed:
            raise ToolException(reply.text)
        return reply.text

    return StructuredTool(
        name=toolkit.prefix + form.name,
        description=form.describe(toolkit.prefix),
        args_schema=form.input_schema(),
        func=use,
        handle_tool_error=True,  # the model reads the failure, in a message whose status is "error"
    )
