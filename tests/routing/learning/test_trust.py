"""What one caller teaches must not put another at risk."""

import pytest

from reach_router import Caller, InputError, Router
from reach_router.routing.learning import promotion
from reach_router.routing.learning.store import reading

SUPPORT, ADMIN = Caller("mira", roles=["support"]), Caller("root", roles=["admin"])


@pytest.fixture
def shop(shop_folder):
    with Router.load(shop_folder) as router:
        yield router


def correct(router, text, tool, caller, **arguments):
    asked = router.ask(text, caller=caller)
    return router.feedback(asked.request_id, tool=tool, arguments=arguments, caller=caller)


def editing(router):
    return router._service.teacher.editing("default", durable=True)


def test_a_lesson_that_leads_to_a_write_waits_for_a_curator(shop):
    learned = correct(shop, "show order 880123", "order.cancel", SUPPORT, orderId="880123")
    assert learned.activated is None and "templates approve" in learned.note
    for caller in (ADMIN, SUPPORT):
        assert shop.route("show order 45012", caller=caller).tool == "order.get"
    with editing(shop) as store:
        assert store.examples(9) == []
        promotion.approve(store, store.record(learned.pending), shop.tools, 9)
    assert shop.route("show order 45012", caller=ADMIN).tool == "order.cancel"
    again = correct(shop, "show order 880124", "order.cancel", SUPPORT, orderId="880124")
    assert (again.activated, again.pending) == (learned.pending, None)


def test_a_confirmed_write_waits_with_its_example(shop):
    asked = shop.ask("cancel order 880123", caller=SUPPORT)
    pending = shop.feedback(asked.request_id, correct=True, caller=SUPPORT).pending
    with editing(shop) as store:
        assert store.examples(9) == []
        promotion.approve(store, store.record(pending), shop.tools, 9)
        assert [one.example.text for one in store.examples(9)] == ["cancel order 880123"]


def test_a_read_is_taught_at_once_unless_it_overrules_a_guard(shop):
    assert correct(shop, "xyzzy order 880123", "order.get", SUPPORT, orderId="880123").activated
    assert shop.route("xyzzy order 45012", caller=ADMIN).stage == "template"
    assert correct(shop, "show order 880123 if it rains", "order.get", SUPPORT, orderId="880123").pending
    assert shop.route("show order 45012 if it rains", caller=ADMIN).status != "ready"


def test_only_an_admin_retires_a_template_that_keeps_a_write_away(shop):
    assert correct(shop, "cancel the order 880123", "order.get", ADMIN, orderId="880123").activated
    asked = shop.ask("cancel the order 880124", caller=SUPPORT)
    assert shop.feedback(asked.request_id, correct=False, caller=SUPPORT).retired == []
    assert shop.route("cancel the order 45012", caller=ADMIN).tool == "order.get"
    assert shop.feedback(asked.request_id, correct=False, caller=ADMIN).retired


@pytest.mark.parametrize("teacher", [SUPPORT, ADMIN], ids=["support", "admin"])
def test_a_negation_cannot_be_taught_away(shop, teacher):
    text, arguments = "don't cancel order 880123", {"orderId": "880123"}
    step = {"tool": "order.cancel", "arguments": arguments}
    for meant in (step, {"plan": [step, step | {"tool": "order.get"}]}):
        learned = shop.feedback(shop.ask(text, caller=teacher).request_id, **meant, caller=teacher)
        assert (learned.activated, learned.pending) == (None, None)
        assert shop.route("don't cancel order 45012", caller=ADMIN).status == "no_match"


def test_a_stored_template_does_not_overrule_a_negation_either(shop):
    taught = correct(shop, "cancel order 880123", "order.cancel", ADMIN, orderId="880123").activated
    with editing(shop) as store:  # as the released version would have learned it
        plain = store.record(taught).template.model_dump()
        negated = {"wording": ["don't cancel order ", *plain["wording"][1:]]}
        excused = {"excused": [("negated_action", word) for word in ("don't", "not", "n't")]}
        store.put(
            type(store.record(taught).template)(**plain | negated | excused),
            "active",
            taught=True,
            successes=0,
        )
    assert shop.route("don't cancel order 45012").status == "no_match"


def test_a_correction_is_no_larger_than_a_request_can_be(router, teach):
    with pytest.raises(InputError, match="more than a request can state"):
        teach(router, "add a note", "note.add", message="words " * 10_000)


def test_what_nobody_confirmed_serves_only_its_agent(load):
    router, (ann, bob) = load(), (Caller(name, roles=["admin"]) for name in ("ann", "bob"))

    def stages(caller, count):
        return [
            router.ask(f"list orders of user {n}", caller=caller).decision.stage
            for n in range(11, 11 + count)
        ]

    assert stages(ann, 1) + stages(bob, 1) + stages(ann, 2) == ["retrieval"] * 3 + ["template"]
    for one in (router, load()):
        assert [one.route("list orders of user 5", caller=who).stage for who in (ann, bob)] == [
            "template",
            "retrieval",
        ]
    with reading(router._live.database, "default") as store:
        assert [record.agents for record in store.records()] == [{"ann": 2, "bob": 1}]
    router.feedback(router.ask("list orders of user 5", caller=ann).request_id, correct=True)
    assert stages(bob, 1) == ["template"]
