"""Agents send no feedback: a yes teaches, and so does a call that follows a request."""

import pytest

from reach_router import Caller, InputError, Router, tool
from reach_router.interfaces.agents.toolkit import Toolkit

TWIN, HAUL = "let t_{0}1 be the twin of t_{0}2", "the haul of shopper {0}"
ADMIN, ANN, BOB = (
    Caller("root", roles=["admin"]),
    Caller("ann", roles=["staff"]),
    Caller("bob", roles=["staff"]),
)


def copying(number):
    return "table.copy", {"source": f"t_{number}2", "target": f"t_{number}1"}


def listing(number):
    return "order.query", {"userId": str(number)}


@pytest.fixture
def router(tools):
    """No retrieved call is ready, so that what is ready was learned."""
    cuts = {"routing": {"min_read_chance": 1, "min_write_chance": 1}}
    return Router(tools, policy=[{"role": "staff", "tools": ["*"]}], settings=cuts)


def follow(router, wording, meant, numbers=(11, 12, 13), caller=ADMIN):
    for number in numbers:
        asked = router.ask(wording.format(number), caller=caller)
        result = router.call(*meant(number), after=asked.request_id, caller=caller)
        assert result.ok
    return result.learned


def is_learned(router, wording, meant, caller=ADMIN):
    decision = router.route(wording.format(77), caller=caller)
    return (decision.status, decision.tool, decision.arguments) == ("ready", *meant(77))


def test_the_third_call_makes_the_wording_ready(router):
    assert "2 of the 3" in follow(router, TWIN, copying, (11, 12)).note
    assert not is_learned(router, TWIN, copying)
    assert follow(router, TWIN, copying, [13]).activated
    assert is_learned(router, TWIN, copying, ANN)


def test_one_request_is_one_case(router):
    asked = router.ask(TWIN.format(11))
    notes = {router.call(*copying(11), after=asked.request_id).learned.note for _ in range(3)}
    assert notes == {"1 of the 3 agreeing cases that a wording needs"}


def test_a_case_that_disagrees_starts_the_count_anew(router):
    follow(router, TWIN, copying, (11, 12))
    follow(router, TWIN, lambda n: ("table.diff", {"left": f"t_{n}1", "right": f"t_{n}2"}), [13])
    assert follow(router, TWIN, copying, (14, 15)).activated is None
    assert follow(router, TWIN, copying, [16]).activated


def test_cases_agree_whether_a_value_is_a_word_or_a_code(router):
    assert follow(router, HAUL, listing, ("u_11", "ann", "u_13")).activated
    assert router.route(HAUL.format("bob")).arguments == {"userId": "bob"}


def test_three_yeses_teach(router):
    for number in (11, 12, 13):
        asked = router.ask(f"copy table from t_{number}2 to t_{number}1")
        assert not asked.ok
        assert router.ask("yes", after=asked.decision).ok
    assert is_learned(router, "copy table from t_{0}2 to t_{0}1", copying)


def test_a_read_serves_only_the_agent_that_showed_it(router):
    assert follow(router, HAUL, listing, caller=ANN).activated
    assert [is_learned(router, HAUL, listing, who) for who in (ANN, BOB, ADMIN)] == [True, False, False]


def test_a_write_of_anyone_but_an_admin_waits_for_a_curator(router):
    assert follow(router, TWIN, copying, caller=ANN).pending
    assert not is_learned(router, TWIN, copying, ANN)


@pytest.mark.parametrize(
    ("wording", "meant", "why"),
    [
        ("don't copy t_{0}2 to t_{0}1", copying, "negated_action"),
        ("copy t_{0}2 to t_{0}1 if it is empty", copying, "condition"),
        ("the haul of my best shopper", listing, "does not state userId"),
        (
            "orders of user {0}",
            lambda n: ("order.query", {"userId": str(n), "status": "paid"}),
            "state status",
        ),
    ],
)
def test_what_no_number_of_cases_teaches(router, wording, meant, why):
    assert why in follow(router, wording, meant).note
    assert not is_learned(router, wording, meant)


def test_only_an_admins_cases_waive_a_condition_on_a_read(router):
    wording = "list the orders of user {0} if it rains"
    assert follow(router, wording, listing, caller=ANN).pending
    assert not is_learned(router, wording, listing, ANN)
    assert follow(router, wording, listing).activated


def test_cases_do_not_bring_back_what_feedback_retired(router):
    follow(router, HAUL, listing)
    router.feedback(router.ask(HAUL.format(14)).request_id, correct=False)
    assert "retired" in follow(router, HAUL, listing).note


def test_a_write_that_follows_a_look_does_not_become_its_meaning():
    def get_order(order_id: int):
        """Show an order."""

    def delete_order(order_id: int):
        """Delete an order."""

    router = Router([tool(get_order, effect="read"), delete_order])
    assert follow(router, "show order {0}", lambda n: ("delete_order", {"order_id": n})).pending
    assert router.route("show order 77").tool == "get_order"


def test_a_call_runs_whatever_it_follows(router):
    for after in ("0" * 32, "a\0", router.ask(HAUL.format(11), caller=BOB).request_id):
        result = router.call(*listing(11), after=after, caller=ANN)
        assert result.ok and "no `ask`" in result.learned.note
    assert router.call("order.query", {}, after=router.route(HAUL.format(11))).learned is None
    with pytest.raises(InputError, match="after must be"):
        router.call(*listing(11), after=7)


@pytest.mark.parametrize("turns", [["ask"], ["search"], ["ask", "search again"]])
def test_an_agents_call_follows_its_request_by_itself(router, turns):
    toolkit = Toolkit(router)
    for number in (11, 12, 13):
        for name in turns:
            text = f"copy t_{number}2 to t_{number}1" if name == "search again" else TWIN.format(number)
            toolkit.use(name.split()[0], {"text": text}, ADMIN)
        meant, arguments = copying(number)
        assert not toolkit.use(
            "call", {"tool": meant.replace(".", "_"), "arguments": arguments}, ADMIN
        ).failed
        toolkit.use("call", {"tool": "pay"}, ADMIN)  # the next task, which no request of its own preceded
    assert is_learned(router, TWIN, copying)


@pytest.mark.parametrize("first", ["ask", "search"])
def test_what_the_context_supplies_need_not_stand_in_the_request(router, first):
    toolkit = Toolkit(router, context={"target": "t_home"})
    for number in (11, 12, 13):
        toolkit.use(first, {"text": f"stash t_{number}"}, ADMIN)
        meant = {"source": f"t_{number}", "target": "t_home"}
        toolkit.use("call", {"tool": "table.copy", "arguments": meant}, ADMIN)
    assert router.ask("stash t_7", context={"target": "t_away"}).data == {"source": "t_7", "target": "t_away"}
    assert router.route("stash t_7").missing == ["target"]


def test_another_conversations_call_follows_nothing(router):
    toolkit = Toolkit(router)
    one, other = (Caller("root", roles=["admin"], conversation=name) for name in "ab")
    for number in (11, 12, 13):
        toolkit.use("ask", {"text": TWIN.format(number)}, one)
        toolkit.use("call", dict(zip(("tool", "arguments"), copying(number), strict=True)), other)
    assert not is_learned(router, TWIN, copying)


@pytest.mark.parametrize("first", ["ask", "search"])
def test_the_step_after_a_read_is_not_what_the_read_meant(tools, first):
    toolkit = Toolkit(router := Router(tools))
    for number in (11, 12, 13):
        toolkit.use(first, {"text": f"list orders of user {number}"}, ADMIN)
        toolkit.use("call", {"tool": "pay", "arguments": {"supplierIds": [str(number)]}}, ADMIN)
    assert router.route("list orders of user 77", caller=ADMIN).tool == "order.query"


def test_an_agent_gives_feedback(router):
    toolkit = Toolkit(router)
    asked = toolkit.use("ask", {"text": TWIN.format(11)}, ANN).content
    given = {"request_id": asked["request_id"], "tool": "table_copy", "arguments": copying(11)[1]}
    assert "`teach` grant" in toolkit.use("feedback", given, ANN).content["error"]["message"]
    assert toolkit.use("feedback", given, ADMIN).content["activated"]
    assert is_learned(router, TWIN, copying)
