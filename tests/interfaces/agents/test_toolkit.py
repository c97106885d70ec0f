import json

import pytest

from reach_router import Caller, Router
from reach_router.interfaces.agents import questions
from reach_router.interfaces.agents.forms import FORMS
from reach_router.interfaces.agents.replies import reply_to
from reach_router.interfaces.agents.toolkit import Toolkit

SUPPORT, FINANCE = Caller("helpdesk", roles=["support"]), Caller("treasurer", roles=["finance"])
NUMBERS = {
    "tool": "numbers",
    "description": "Echo the rows",
    "effect": "read",
    "parameters": {"additionalProperties": True},
    "execution": {"type": "python", "function": "builtins:dict"},
    "result": {"maxItems": 2},
}


@pytest.fixture
def use(shop):
    toolkit = Toolkit(shop)
    return lambda name, caller=SUPPORT, **given: toolkit.use(name, given, caller)


def test_a_reply_says_what_ran_and_carries_no_trace(use):
    reply = use("ask", text="show order 880123")
    assert set(reply.content) == {"request_id", "ok", "data", "total", "status", "tool", "arguments"}
    assert (reply.content["tool"], reply.content["arguments"]) == ("order.get", {"orderId": "880123"})
    assert (json.loads(reply.text), reply.failed) == (reply.content, False)


def test_a_question_is_answered_by_its_id_and_only_once(use):
    asked = use("ask", text="show the details of the order")
    assert (asked.failed, asked.content["missing"]) == (False, ["orderId"])
    answer = {"text": "880123", "after": asked.content["request_id"]}
    assert use("ask", FINANCE, **answer).failed
    assert use("ask", **answer | {"text": " "}).failed  # and the question stays open
    assert use("ask", **answer).content["data"][0]["id"] == "880123"
    assert "no open question" in use("ask", **answer).text


def test_old_and_surplus_questions_are_dropped(shop, monkeypatch):
    kept, decision = questions.QuestionsInMemory(), shop.route("cancel the order")
    for number in range(questions.MOST_OPEN + 1):
        kept.keep(decision.model_copy(update={"request_id": str(number)}), SUPPORT)
    assert (kept.take("0", SUPPORT), kept.take("1", SUPPORT).tool) == (None, "order.cancel")
    monkeypatch.setattr(questions, "OPEN_SECONDS", -1)
    kept.keep(decision, SUPPORT)
    assert kept.take(decision.request_id, SUPPORT) is None


def test_a_request_that_fits_no_tool_points_to_search(shop):
    reply = Toolkit(shop, prefix="shop_").use("ask", {"text": "how tall is a giraffe"}, SUPPORT)
    assert reply.failed
    assert "shop_search" in reply.content["next"]


def test_a_truncated_result_is_read_on_by_its_reference():
    toolkit, rows = Toolkit(Router([NUMBERS])), [{"n": n, "square": n * n} for n in range(5)]
    first = toolkit.use("call", {"tool": "numbers", "arguments": {"rows": rows}}, None).content
    assert (first["total"], "fetch" in first["next"]) == (5, True)
    query = {"reference": first["reference"], "where": "row.n > 1", "offset": 1, "fields": ["square"]}
    assert toolkit.use("fetch", query, None).content["data"] == {"rows": [{"square": 9}, {"square": 16}]}


def test_a_call_that_waits_for_approval_is_no_error(shop_folder):
    router = Router.load(shop_folder)
    toolkit, refund = Toolkit(router), {"orderId": "880123", "amount": 900}
    waiting = toolkit.use("call", {"tool": "refund.create", "arguments": refund}, SUPPORT)
    assert (waiting.failed, waiting.content["error"]["code"]) == (False, "approval_required")
    assert router.approve(waiting.content["reference"], caller=FINANCE).ok
    assert toolkit.use("fetch", {"reference": waiting.content["reference"]}, SUPPORT).content["ok"]


def test_a_plan_is_shown_first_and_its_data_is_given_once(use):
    text = "check stock of PEN-12 and track ZT4410092871"
    shown = use("ask", text=text)
    assert (shown.failed, len(shown.content["plan"]["steps"]), "data" in shown.content) == (False, 2, False)
    done = use("ask", text=text, run_plans=True)
    assert [step["state"] for step in done.content["steps"].values()] == ["done", "done"]
    assert done.text.count("picked up") == 1


def test_a_plan_that_failed_halfway_is_not_to_be_sent_again():
    router = Router([NUMBERS], policy=[{"role": "support", "tools": ["numbers"], "rate": "2/hour"}])
    loop = {
        "id": "loop",
        "tool": "numbers",
        "forEach": [1, 2, 3],
        "concurrency": 1,
        "arguments": {"n": "${item}"},
    }
    content = reply_to(router.run_plan([loop], caller=SUPPORT), "").content
    [failed] = content["steps"]["loop"]["calls"]
    assert (failed["item"], failed["error"]["code"]) == (2, "rate_limited")
    assert content["steps"]["loop"]["data"] == [{"n": 1}, {"n": 2}]
    assert "stay done" in content["next"]


def test_what_models_often_write_is_understood(use):
    assert use("call", tool="order_get", arguments='{"orderId": 880123}').content["ok"]
    assert use("ask", text="show order 880123", after="").content["ok"]
    assert len(use("search", text="orders", top_n="2").content["tools"]) == 2
    assert len(use("search", text="orders", top_n=None).content["tools"]) == 5


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("serach", {}, "did you mean 'search'"),
        ("order.get", {}, "runs by call"),
        ("ask", {}, "text: Field required"),
        ("ask", {"text": "x" * 8_001}, "limits.request_chars"),
        ("ask", {"text": "show order 880123", "caller": {"roles": ["admin"]}}, "caller: Extra inputs"),
        ("search", {"text": "orders", "top_n": 500}, "top_n"),
        ("call", {"tool": "order.get", "arguments": "[1]"}, "arguments"),
        ("fetch", {"reference": "0" * 32, "where": "row.n >"}, "where"),
    ],
)
def test_a_mistake_is_a_reply_that_names_it(shop, name, given, cause):
    reply = Toolkit(shop).use(name, given, SUPPORT)
    assert reply.failed
    assert cause in reply.content["error"]["message"]


@pytest.mark.parametrize("form", FORMS)
def test_schemas_avoid_what_some_providers_refuse(form):
    written = json.dumps(form.input_schema())
    assert not [word for word in ("anyOf", "$ref", "null", "title") if word in written]
