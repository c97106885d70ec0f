import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from reach_router import Caller
from reach_router.routing.llm.client import Client

UNBOUND = "show orders of user 7 with the courier"
SHIPPED = ("order_query", {"userId": 7, "status": "Shipped"})
both_wires = pytest.mark.parametrize("wire", ["openai", "anthropic"])


def codes(decision):
    return [issue.code for issue in decision.issues]


@both_wires
def test_a_reply_is_normalized_and_counted(provider, router_with, wire):
    provider.calls(SHIPPED)
    decision = router_with(wire).route(UNBOUND)
    assert (decision.status, decision.stage, decision.llm_calls) == ("ready", "llm", 1)
    assert (decision.tool, decision.arguments) == ("order.query", {"userId": "7", "status": "shipped"})
    usage = decision.trace.llm
    assert (usage.input_tokens, usage.output_tokens) == (100, 10)
    assert 0 < usage.cost < 0.01
    assert decision.trace.arguments["userId"].words == "7"
    assert "sk-test-7f3a" in str(provider.headers[0])


def test_the_prompt_holds_the_top_tools_and_the_request_as_data(provider, router_with):
    decision = router_with(top_n=2).route(f"{UNBOUND} last week", now=datetime(2026, 3, 11, 10), top_n=1)
    (sent,) = provider.requests
    names = [offered["function"]["name"] for offered in sent["tools"]]
    assert (len(names), names[0], names[-1]) == (3, "order_query", "help_search")
    system, user = sent["messages"]
    data = json.loads(user["content"])
    assert "courier" not in system["content"]
    assert (data["request"], data["now"][:16]) == (f"{UNBOUND} last week", "2026-03-11T10:00")
    assert data["spans"][-1]["readings"] == [{"first": "2026-03-02", "last": "2026-03-08"}]
    assert (decision.status, codes(decision), len(decision.candidates)) == ("no_match", ["llm_none"], 1)


@pytest.mark.parametrize(
    "text",
    [
        "show orders of user 7",
        "how tall is a giraffe",
        "refund order 1234",
        "don't refund 20 on order 1234 sharpish",
        "refund 20 on order 1234 if it is late",
        "查询用户 u_7 的订单",
        "给订单 1234 退款",
    ],
)
def test_no_call_where_it_could_not_help(provider, router_with, text):
    assert router_with().route(text).llm_calls == 0
    assert not provider.requests


def test_a_caller_without_a_grant_causes_no_call(provider, router_with):
    assert router_with().route(UNBOUND, caller=Caller(roles=["guest"])).status == "no_match"
    assert not provider.requests


def test_a_choice_among_candidates(provider, router_with):
    provider.calls(("report_two", {}))
    decision = router_with().route("show the sales report")
    assert (decision.status, decision.tool, decision.stage) == ("ready", "report.two", "llm")


@both_wires
@pytest.mark.parametrize(
    ("reply", "code", "calls"),
    [
        ({"status": 429}, "llm_rate_limited", 1),
        ({"status": 500}, "llm_failed", 1),
        ({"status": 401}, "llm_failed", 1),
        ({"raw": "<html>"}, "llm_failed", 1),
        ({"refuse": True}, "llm_refused", 1),
        ({"text": "Sure, here are the orders!"}, "llm_malformed", 2),
        ({"calls": [("drop_tables", {})]}, "llm_malformed", 2),
        ({"calls": [("order_query", {"userId": "7", "status": "lost"})]}, "llm_malformed", 2),
        ({"calls": [("order_query", {"userId": "7", "admin": True})]}, "llm_malformed", 2),
        ({"calls": [SHIPPED, SHIPPED]}, "llm_malformed", 1),
    ],
)
def test_on_a_fault_the_local_decision_stands(provider, router_with, capsys, wire, reply, code, calls):
    provider.replies = [reply]
    router = router_with(wire)
    decision = router.route("show orders of user u_7 with the courier")
    assert (decision.status, decision.stage, decision.arguments) == (
        "needs_input",
        "retrieval",
        {"userId": "u_7"},
    )
    assert codes(decision) == ["unexplained_words", code]
    assert decision.llm_calls == len(provider.requests) == calls
    assert "sk-test" not in decision.model_dump_json()
    assert not capsys.readouterr().out
    assert router.resume(decision, "yes").status == "ready"


@pytest.mark.parametrize("broken", ['{"userId": ', "[7]", '{"userId": "7", "limit": NaN}', "[" * 300])
def test_one_repair_round(provider, router_with, broken):
    provider.calls(("order_query", broken), SHIPPED)
    decision = router_with().route(UNBOUND)
    assert (decision.status, decision.llm_calls, decision.trace.llm.input_tokens) == ("ready", 2, 200)
    assert "rejected_because" in provider.requests[1]["messages"][-1]["content"]


def test_a_call_left_in_the_text(provider, router_with):
    provider.replies = [{"text": json.dumps({"name": SHIPPED[0], "arguments": SHIPPED[1]})}]
    assert router_with().route(UNBOUND).status == "ready"


def test_a_tool_that_was_not_offered_cannot_be_chosen(provider, router_with):
    provider.calls(("music_play", {}))
    decision = router_with(top_n=1).route(UNBOUND)
    assert (decision.tool, codes(decision)[-1]) == ("order.query", "llm_malformed")


@both_wires
def test_the_deadline_holds_against_a_trickle_and_calls_are_limited(provider, router_with, wire, monkeypatch):
    # The socket gets longer, so that a stall neither keeps the first request back nor frees its place.
    send = Client._send
    monkeypatch.setattr(Client, "_send", lambda *given: send(*given[:-1], given[-1] + 60))
    provider.replies = [{"hold": True, "calls": [SHIPPED]}]
    router = router_with(wire, timeout_ms=1_000, max_concurrent=1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(router.route, UNBOUND)
        assert provider.arrived.acquire(timeout=60)
        second = router.route(UNBOUND)
    assert (codes(first.result())[-1], first.result().llm_calls) == ("llm_timeout", 1)
    assert (codes(second)[-1], second.llm_calls, len(provider.requests)) == ("llm_overloaded", 0, 1)


def test_the_usual_key_is_not_sent_to_another_host(provider, router_with, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-them")
    assert router_with(api_key_env=None).route(UNBOUND).llm_calls == 1
    assert "sk-not-for-them" not in str(provider.headers)
    unset = router_with(api_key_env="TEST_LLM_UNSET").route(UNBOUND)
    assert (unset.llm_calls, len(provider.requests)) == (0, 1)
    assert "api_key_env" in unset.issues[-1].message


def test_routing_imports_neither_litellm_nor_sqlalchemy(provider, shop_folder):
    (shop_folder / "reach.yaml").write_text(json.dumps({"llm": provider.settings()}))
    code = """import sys, reach_router
assert reach_router.Router.load(sys.argv[1]).route("show order 880123").status == "ready"
assert not {"litellm", "sqlalchemy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code, shop_folder], check=True)


def test_two_successes_end_the_need_for_the_llm(provider, router_with):
    router = router_with()
    provider.calls(SHIPPED, ("order_query", {"userId": "8", "status": "shipped"}))
    results = [router.ask(UNBOUND.replace("7", user)) for user in "789"]
    assert [result.decision.stage for result in results] == ["llm", "llm", "template"]
    assert results[2].data == {"userId": "9", "status": "shipped"}
    assert len(provider.requests) == 2


def test_successes_that_disagree_teach_nothing(provider, router_with):
    router = router_with()
    paid = ("order_query", {"userId": "7", "status": "paid"})
    provider.calls(SHIPPED, paid, SHIPPED, paid)
    assert {router.ask(UNBOUND).decision.stage for _ in range(4)} == {"llm"}


def test_a_write_is_confirmed_and_then_taught(provider, router_with):
    router = router_with(cut=1)
    text, arguments = "refund 50 on order 1234 sharpish", {"orderId": "1234", "amount": 50}
    provider.calls(("refund_create", arguments))
    for _ in range(2):
        shown = router.ask(text)
        assert (shown.error.code, codes(shown.decision)) == ("not_routed", ["unconfirmed_call"])
        assert json.dumps(arguments) in shown.decision.question
        assert router.resume(shown.decision, "no").status == "no_match"
        done = router.ask("yes", after=shown.decision)
        assert (done.data, done.decision.llm_calls) == (arguments, 0)
    router.feedback(done.request_id, correct=True)
    again = router.route("refund 9.5 on order 9876 sharpish")
    assert (again.status, again.llm_calls, again.arguments) == (
        "ready",
        0,
        {"orderId": "9876", "amount": 9.5},
    )
    assert router_with(cut=1, confirm_writes=False).route(text).status == "ready"


def test_the_prompt_holds_only_permitted_tools(provider, router_with):
    router = router_with(policy=[{"role": "analyst", "tools": ["report.*", "music.play"]}])
    assert router.route("show the sales report", caller=Caller(roles=["analyst"])).llm_calls == 1
    offered = {tool["function"]["name"] for tool in provider.requests[0]["tools"]}
    assert offered == {"report_one", "report_two", "music_play"}


def test_a_request_that_may_be_for_a_forbidden_tool_goes_to_no_llm(provider, router_with):
    router = router_with(
        policy=[{"role": "clerk", "tools": ["refund.create", "report.one"]}], min_confidence=0
    )
    for text in (UNBOUND, "show the sales report"):
        assert router.route(text, caller=Caller(roles=["clerk"])).status != "ready"
    assert not provider.requests


def test_a_write_chosen_from_fewer_tools_is_always_confirmed(provider, router_with):
    router = router_with(policy=[{"role": "clerk", "tools": ["refund.create"]}], confirm_writes=False)
    provider.calls(("refund_create", {"orderId": "1234", "amount": 20}))
    text = "refund 20 on order 1234 as a goodwill gesture"
    decisions = [router.route(text, caller=Caller(roles=[role])) for role in ("admin", "clerk")]
    assert [(one.stage, one.status) for one in decisions] == [("llm", "ready"), ("llm", "needs_input")]
