"""The LLM chooses the tool for a wording, and never the thing that a pronoun stands for."""

import json

from reach_router import Decision


def test_it_sees_a_stand_in_and_the_call_gets_the_real_id(provider, router_with):
    show = {
        "tool": "order.show",
        "description": "Show an order",
        "parameters": {"properties": {"orderId": {}}},
    }
    router = router_with(more_tools=[show], confirm_writes=False, cut=1)
    shown = Decision(status="ready", tool="order.show", arguments={"orderId": "123456"})
    provider.replies, provider.requests = [{"text": "none"}], []
    router.resume(shown, "refund 50 on it sharpish")
    sent = json.dumps(provider.requests[-1])
    assert "order 417" in sent and "123456" not in sent
    provider.calls(("refund_create", {"orderId": sent.split("on order ")[1].split()[0], "amount": 50}))
    decision = router.resume(shown, "refund 50 on it sharpish")
    assert (decision.stage, decision.arguments) == ("llm", {"orderId": "123456", "amount": 50})
    assert decision.text == "refund 50 on it sharpish"
