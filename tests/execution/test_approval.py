import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from reach_router import Caller, Router
from reach_router.execution.connectors.base import CallFailed
from reach_router.execution.dispatcher import Dispatcher

MIRA, OMAR = Caller("mira", roles=["support"]), Caller("omar", roles=["finance"])
LARGE = {"orderId": "731906", "amount": 600}


def code(result):
    return result.error.code if result.error else "ok"


def refunds(router):
    return [row["amount"] for row in router.call("refund.query", {"orderId": "731906"}).data]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def router(shop_folder):
    return Router.load(shop_folder)


@pytest.fixture
def held(router):
    return router.call("refund.create", LARGE, caller=MIRA).reference


def test_a_large_refund_waits_survives_a_restart_and_runs_once(router, shop_folder):
    assert router.ask("refund 50 on order 731906", caller=MIRA).ok
    asked = router.ask("refund 600 on order 731906", caller=MIRA)
    assert code(asked) == code(router.fetch(asked.reference, caller=MIRA)) == "approval_required"
    assert router.call("refund.create", LARGE, caller=MIRA).reference == asked.reference
    assert refunds(router) == [50]

    router = Router.load(shop_folder)
    (waiting,) = router.approvals(caller=OMAR)
    assert (waiting.agent, waiting.arguments) == ("mira", LARGE)
    approved = router.approve(waiting.reference, caller=OMAR)
    assert (approved.ok, approved.data) == (True, None)
    assert code(router.approve(waiting.reference, caller=OMAR)) == "expired"
    assert (refunds(router), router.approvals()) == ([50, 600], [])
    assert router.fetch(asked.reference, caller=MIRA).data[0]["amount"] == 600
    assert code(router.fetch(asked.reference, caller=OMAR)) == "unknown_reference"
    (run,) = [record for record in router.audit.show(asked.request_id) if record.approved_by]
    assert (run.agent, run.approved_by, run.outcome, run.arguments["amount"]) == ("mira", "omar", "ok", 600)


def test_only_another_agent_with_the_role_decides(router, held):
    for caller, expected, listed in [
        (Caller("mira", roles=["finance", "admin"]), "forbidden", 1),
        (Caller("omar", roles=["support"]), "forbidden", 0),
        (Caller("omar", "globex", ["finance", "admin"]), "unknown_reference", 0),
    ]:
        assert (
            code(router.approve(held, caller=caller)) == code(router.reject(held, caller=caller)) == expected
        )
        assert len(router.approvals(caller=caller)) == listed
    assert code(router.approve("\ud800")) == "unknown_reference"
    assert (refunds(router), len(router.approvals())) == ([], 1)


def test_approving_together_runs_it_once(router, held, shop_folder):
    routers, start = [Router.load(shop_folder) for _ in range(4)], Barrier(4)

    def approve(own):
        start.wait()
        return code(own.approve(held, caller=OMAR))

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(approve, routers)) == ["expired", "expired", "expired", "ok"]
    assert refunds(router) == [600]


def test_a_rejected_call_never_runs(router, held):
    assert router.reject(held, "too much", caller=OMAR).ok
    error = router.fetch(held, caller=MIRA).error
    assert (error.code, error.message) == ("rejected", "rejected by omar: too much")
    assert (code(router.approve(held, caller=OMAR)), refunds(router)) == ("expired", [])


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("rules/policy.yaml", "args.amount <= 5000", "args.amount <= 550"),
        ("rules/policy.yaml", "rate: 10/minute", "pin: {reason: \"'late'\"}"),
        ("index/payments.yaml", "(:orderId, :amount,", "(:orderId, 2 * :amount,"),
    ],
)
def test_policy_and_the_tool_are_checked_again(router, held, shop_folder, file, old, new):
    edit(shop_folder / file, old, new)
    router.reload()
    assert code(router.approve(held, caller=OMAR)) == code(router.fetch(held, caller=MIRA)) == "forbidden"
    assert refunds(router) == []


def test_the_approver_is_the_one_that_policy_names_now(router, held, shop_folder):
    edit(shop_folder / "rules/policy.yaml", "{role: finance, when: args.amount > 500}", "director")
    router.reload()
    assert code(router.approve(held, caller=OMAR)) == "forbidden"
    assert router.approve(held, caller=Caller("dana", roles=["director"])).ok


def test_a_call_that_was_never_sent_goes_on_waiting(router, held, monkeypatch):
    def busy(*_):
        raise CallFailed("overloaded", "busy")

    with monkeypatch.context() as patch:
        patch.setattr(Dispatcher, "send", busy)
        assert code(router.approve(held, caller=OMAR)) == "overloaded"
    assert (code(router.approve(held, caller=OMAR)), refunds(router)) == ("ok", [600])


def test_waiting_calls_are_bounded_and_expire_with_their_secrets(project, tmp_path):
    (tmp_path / "reach.yaml").write_text("approvals: {max_per_agent: 1}")
    router = project(
        "def run(pin): return 1", {"pin": {"type": "string"}}, approval="finance", sensitive=["pin"]
    )
    held = router.call("job", {"pin": "hunter2-4711"}).reference
    assert code(router.call("job", {"pin": "1"})) == "overloaded"
    assert router.approvals(caller=OMAR)[0].arguments == {"pin": "[redacted]"}
    with closing(sqlite3.connect(tmp_path / ".reach/reach.db")) as database:
        with database:
            database.execute("UPDATE approvals SET expires_at = datetime('now', '-1 second')")
        assert code(router.approve(held, caller=OMAR)) == code(router.fetch(held)) == "expired"
        assert "hunter2-4711" not in json.dumps(list(database.iterdump()))


def test_the_approver_s_row_ends_as_the_call_did_and_quotes_nothing(project):
    router = project("def run(): raise ValueError('for its author')", approval="finance")
    assert not router.approve(router.call("job").reference, caller=OMAR).ok
    (row,) = router.audit.list(agent="omar")
    assert (row.action, row.outcome) == ("approve", "failed") and "for its author" not in row.message
    assert [(one.calls, one.failed) for one in router.audit.stats()] == [(1, 1)]


def test_the_trail_says_what_became_of_a_held_call_when_its_approval_is_forgotten(router, shop_folder):
    held = [
        router.call("refund.create", LARGE | {"amount": n}, caller=MIRA).reference for n in (601, 602, 603)
    ]
    router.approve(held[0], caller=OMAR)
    router.reject(held[1], caller=OMAR)
    assert [router.audit.show(one)[0].approval for one in held] == ["approved", "rejected", "waiting"]
    assert [one.request_id for one in router.audit.list(outcome="waiting")] == held[2:]
    with closing(sqlite3.connect(shop_folder / ".reach/reach.db")) as database, database:
        database.execute("DELETE FROM approvals")
    assert [router.audit.show(one)[0].approval for one in held] == ["approved", "rejected", "expired"]
