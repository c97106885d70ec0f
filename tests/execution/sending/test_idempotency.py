import json

import pytest

from reach_router import Caller, InputError, Router


@pytest.fixture
def load(tmp_path, service):
    """Each router stands for a process of its own on the one project."""
    tool = {
        "tool": "pay",
        "description": "Pay an amount",
        "parameters": {"type": "object", "properties": {"amount": {"type": "integer"}}},
        "execution": {"type": "http", "url": service.url},
    }
    rules = {
        "rules": [{"tool": "pay", "sentences": ["pay {amount}"]}],
        "policy": [
            {"role": "clerk", "tools": ["pay"], "rate": "1/hour"},
            {"role": "masked", "tools": ["pay"], "mask": ["n"]},
            {"role": "junior", "tools": ["pay"], "approval": "senior"},
            {"role": "senior", "tools": ["pay"]},
        ],
    }
    for name, content in {"index/pay.json": tool, "rules/pay.json": rules}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(content))
    service.usual = lambda request: request.reply({"n": len(service.requests)})
    routers = []
    yield lambda: routers.append(Router.load(tmp_path)) or routers[-1]
    for router in routers:
        router.close()


def pay(router, amount=5, key="k", **options):
    return router.call("pay", {"amount": amount}, idempotency_key=key, **options)


def test_a_key_returns_the_first_result_after_a_restart(load, service):
    first, router = pay(load()), load()
    assert pay(router, "5") == first
    assert router.ask("pay 5", idempotency_key="k").data == first.data == {"n": 1}
    assert pay(router, 6).error.code == "invalid_arguments"
    assert len(service.requests) == 1
    assert len(router.audit.list()) == 4


def test_a_key_belongs_to_its_agent_and_tenant(load):
    router = load()
    callers = [Caller("a", "t", ["admin"]), Caller("b", "t", ["admin"]), Caller("a", "u", ["admin"])]
    assert [pay(router, caller=caller).data["n"] for caller in callers * 2] == [1, 2, 3] * 2


def test_a_repeat_spends_no_rate_and_passes_todays_policy(load, service):
    router = load()
    assert [pay(router, caller=Caller(roles=["clerk"])).data for _ in range(2)] == [{"n": 1}] * 2
    assert pay(router, caller=Caller(roles=["nobody"])).error.code == "forbidden"
    masked = pay(router, caller=Caller(roles=["masked"]))
    assert (masked.ok, masked.data, len(service.requests)) == (True, None, 1)


def test_keys_that_arrive_together_send_once(load, service, pool, until):
    service.usual = lambda request: request.hold()
    calls = [pool.submit(pay, router) for router in [load(), load()] * 4]
    until(lambda: service.requests)
    service.released.set()
    assert len({call.result().model_dump_json() for call in calls}) == len(service.requests) == 1


@pytest.mark.parametrize(
    ("reply", "codes", "sent"),
    [
        (lambda request: request.drop(), ["outcome_unknown"] * 2, 1),
        (lambda request: request.reply(status=409), ["business"] * 2, 1),
        (lambda request: request.reply(b"{"), ["outcome_unknown"] * 2, 1),
        (lambda request: request.reply(status=429), ["rate_limited", None], 2),
    ],
)
def test_only_a_call_that_had_no_effect_frees_its_key(load, service, reply, codes, sent):
    service.script = [reply]
    router = load()
    assert [(error := pay(router).error) and error.code for _ in range(2)] == codes
    assert len(service.requests) == sent
    assert len(router.audit.list(outcome="outcome_unknown")) == ("outcome_unknown" in codes)


def test_a_key_expires(load, tmp_path):
    (tmp_path / "reach.yaml").write_text("execution: {idempotency_hours: 1.0e-9}")
    router = load()
    assert [pay(router, amount).data["n"] for amount in (5, 6)] == [1, 2]


def test_a_repeated_call_waits_for_one_approval_and_then_has_its_result(load, service):
    router, junior = load(), Caller("jo", roles=["junior"])
    first, again = pay(router, caller=junior), pay(router, caller=junior)
    assert (again.error.code, again.reference) == ("approval_required", first.reference)
    assert router.approve(first.reference, caller=Caller("sam", roles=["senior"])).ok
    assert pay(router, caller=junior).data == {"n": 1}
    assert len(service.requests) == 1


@pytest.mark.parametrize("key", ["", "k" * 201, 7])
def test_a_key_that_cannot_be_one(load, key):
    with pytest.raises(InputError, match="idempotency key"):
        pay(load(), key=key)


@pytest.mark.parametrize(("applied", "outcome", "sent"), [(True, "ok", 1), (False, "failed", 2)])
def test_a_person_records_an_unknown_outcome(load, service, applied, outcome, sent):
    service.script = [lambda request: request.drop()]
    router = load()
    lost = pay(router).request_id
    record = router.audit.resolve(lost, applied=applied, note="see the ledger", caller=Caller("ops"))
    assert (record.outcome, record.resolved_by) == (outcome, "ops")
    assert router.audit.list(outcome="outcome_unknown") == []
    assert router.audit.show(lost)[-1].message.endswith("see the ledger")
    assert (pay(router).ok, len(service.requests)) == (True, sent)
    with pytest.raises(InputError, match="no write of unknown outcome"):
        router.audit.resolve(lost, applied=not applied)


def test_a_write_that_is_running_cannot_be_declared_undone(load, service, pool, until):
    service.usual = lambda request: request.hold()
    router = load()
    running = pool.submit(pay, router)
    until(lambda: service.requests)
    [record] = router.audit.list(outcome="outcome_unknown")
    with pytest.raises(InputError, match="still running"):
        router.audit.resolve(record.request_id, applied=False)
    service.released.set()
    assert running.result().ok


def test_an_approver_is_not_told_what_the_tool_said(load, service):
    service.script = [lambda request: request.reply({"phone": "555-0100"}, 500)]
    router, junior = load(), Caller("jo", roles=["junior"])
    held = pay(router, caller=junior).reference
    error = router.approve(held, caller=Caller("sam", roles=["senior"])).error
    assert (error.code, "555-0100" in error.message) == ("outcome_unknown", False)
    assert "555-0100" in router.fetch(held, caller=junior).error.message
