import asyncio
import json
import os
import sys
from importlib import import_module

import pytest

from reach_router import Caller, InputError

need = import_module if os.environ.get("TEST_EVERYTHING") else pytest.importorskip
need("langchain_core")

from langchain_core.utils.function_calling import convert_to_openai_tool  # noqa: E402

from reach_router.langchain import reach_tools  # noqa: E402


@pytest.fixture
def tools(shop):
    return {tool.name: tool for tool in reach_tools(shop, caller=Caller("bot", roles=["viewer"]))}


def tool_call(name, **arguments):
    return {"type": "tool_call", "id": "1", "name": name, "args": arguments}


def run(tools, name, **arguments):
    message = tools[name].invoke(tool_call(name, **arguments))
    return message.status, json.loads(message.content)


def test_a_model_is_shown_four_tools_that_name_each_other(tools):
    shown = {name: convert_to_openai_tool(tool)["function"] for name, tool in tools.items()}
    assert list(shown) == ["reach_search", "reach_ask", "reach_call", "reach_fetch"]
    assert shown["reach_ask"]["parameters"]["required"] == ["text"]
    assert "reach_call" in shown["reach_search"]["description"]


def test_search_then_call(tools):
    name = run(tools, "reach_search", text="where is my parcel")[1]["tools"][0]["name"]
    status, reply = run(tools, "reach_call", tool=name, arguments={"trackingNumber": "KX10293847"})
    assert (status, reply["total"]) == ("success", 2)


def test_a_question_is_answered_in_the_async_form(tools):
    status, asked = run(tools, "reach_ask", text="show the details of the order")
    assert (status, asked["missing"]) == ("success", ["orderId"])
    answer = tool_call("reach_ask", text="880123", after=asked["request_id"])
    assert json.loads(asyncio.run(tools["reach_ask"].ainvoke(answer)).content)["data"][0]["id"] == "880123"


def test_failures_reach_the_model_and_it_cannot_choose_its_role(tools):
    cancel = {"tool": "order.cancel", "arguments": {"orderId": "880123"}}
    for extra, code in (({}, "forbidden"), ({"caller": {"roles": ["admin"]}}, "invalid_arguments")):
        status, reply = run(tools, "reach_call", **cancel, **extra)
        assert (status, reply["error"]["code"]) == ("error", code)


def test_tools_for_a_model_need_a_stated_caller(shop):
    with pytest.raises(InputError, match="stated caller"):
        reach_tools(shop)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "reach_router.langchain")
    monkeypatch.setitem(sys.modules, "langchain_core.tools", None)
    with pytest.raises(ImportError, match=r"install .\.\[langchain\]"):
        import_module("reach_router.langchain")
