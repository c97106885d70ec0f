import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from alembic import command, config
from sqlalchemy import create_engine, update

from reach_router import Caller, InputError, Result, Router
from reach_router.execution.audit import trail
from reach_router.execution.audit.writing import AuditEntry
from reach_router.storage.tables import audit

MIRA = Caller("mira", "acme", ["support"])
LOGIN = {
    "tool": "login",
    "description": "Log in with a password",
    "parameters": {"type": "object", "properties": {"password": {"type": "string"}}},
    "sensitive": ["password"],
}


@pytest.fixture
def router(shop_folder):
    return Router.load(shop_folder)


def test_a_record_says_what_happened_and_why(router):
    asked = router.ask("show order 880123", caller=MIRA)
    router.call("refund.create", {"orderId": 880123, "amount": 9000}, caller=MIRA)
    with pytest.raises(InputError):
        router.ask(" ")
    empty, refused, shown = router.audit.list()
    assert router.audit.show(asked.request_id) == [shown]
    assert (shown.action, shown.agent, shown.tool, shown.outcome) == ("ask", "mira", "order.get", "ok")
    assert (shown.summary["total"], {"retrieve", "run"} <= shown.timings_ms.keys()) == (1, True)
    assert (refused.error_code, refused.policy) == ("forbidden", "rules/policy.yaml:12")
    assert refused.arguments == {"orderId": "880123", "amount": 9000}
    assert (empty.error_code, empty.message) == ("not_routed", "the request is empty")


def test_pages_miss_no_record_that_ended_before_an_older_one(router):
    entries = [AuditEntry(router._live.database, "call", MIRA) for _ in range(4)]
    for entry in reversed(entries):  # as a plan ends after its steps
        entry.finish(Result(request_id=entry.request_id, ok=True))
    first = router.audit.list(limit=2)
    both = [*first, *router.audit.list(until=first[-1].created_at)]
    assert [record.request_id for record in both] == [entry.request_id for entry in reversed(entries)]


def test_filters_and_pruning(router, monkeypatch):
    monkeypatch.setattr(trail, "_ROWS_AT_A_TIME", 2)
    made = [router.call("order.get", {"orderId": 45012}, caller=MIRA).request_id for _ in range(3)]
    between = datetime.now(UTC)
    made += [router.call(name).request_id for name in ("absent", "order.get")]

    def listed(**filters):
        return [made.index(record.request_id) for record in router.audit.list(**filters)]

    assert (listed(), listed(limit=3)) == ([4, 3, 2, 1, 0], [4, 3, 2])
    assert (
        listed(agent="mira")
        == listed(tenant="acme")
        == listed(outcome="ok")
        == listed(until=between)
        == [2, 1, 0]
    )
    assert listed(outcome="failed") == listed(since=between) == [4, 3]
    assert listed(outcome="unknown_tool") == listed(tool="absent") == [3]
    for bad in ({"outcome": "bad"}, {"agnt": "a"}, {"since": "today"}, {"limit": 0}):
        with pytest.raises(InputError):
            listed(**bad)
    assert (router.audit.prune(between), listed()) == (3, [4, 3])


def test_a_write_that_never_finished_is_listed_and_outlives_pruning(shop_folder):
    execution = "{type: python, function: 'os:_exit'}"
    tool = f"{{tool: die, description: Stop, inputSchema: {{required: [status]}}, execution: {execution}}}"
    (shop_folder / "index/die.yaml").write_text(tool)
    script = "import sys, reach_router; reach_router.Router.load(sys.argv[1]).call('die', {'status': 9})"
    assert subprocess.run([sys.executable, "-c", script, shop_folder]).returncode == 9
    trail, later = Router.load(shop_folder).audit, datetime.now(UTC) + timedelta(days=1)
    (record,) = trail.list(outcome="outcome_unknown")
    assert (record.tool, record.outcome, record.duration_ms) == ("die", "outcome_unknown", None)
    assert next(trail.export())["event"]["outcome"] == "unknown"
    assert (trail.list(outcome="failed"), trail.prune(later), trail.prune(later, unknown=True)) == ([], 0, 1)


def test_stats(router):
    for order in [45012, *[1111] * 19, "x"]:
        router.call("order.cancel", {"orderId": order})
    router.call("absent")
    with router._live.database.transaction() as connection:
        connection.execute(update(audit).values(duration_ms=audit.c.id))
    assert [one.model_dump() for one in router.audit.stats()] == [
        {"tool": "order.cancel", "calls": 21, "refused": 1, "ok": 1, "failed": 19}
        | {"success_rate": 0.05, "p50_ms": 10, "p95_ms": 19}
    ]


def test_export_is_ecs(router):
    router.call("coupon.disable", {"code": "SUNNY"}, caller=MIRA)
    (document,), (record,) = router.audit.export(), router.audit.list()
    assert abs(datetime.fromisoformat(document["@timestamp"]) - record.created_at) < timedelta(milliseconds=1)
    assert document["event"] == {
        "id": record.request_id, "kind": "event", "category": ["api"], "type": ["access", "denied"],
        "action": "call", "outcome": "failure", "dataset": "reach.audit",
        "duration": pytest.approx(record.duration_ms * 1e6),
    }  # fmt: skip
    assert (document["user"], document["organization"]) == (
        {"name": "mira", "roles": ["support"]},
        {"id": "acme"},
    )
    assert document["reach"] == {"tool": {"id": "coupon.disable"}, "arguments": '{"code": "SUNNY"}'}


def test_replay_shows_what_would_change_and_runs_nothing(router, shop_folder):
    router.ask("refunds since yesterday", now=datetime(2026, 3, 11))
    router.ask("880123", after=router.route("cancel the order"))
    router.ask("show order 45012", caller=MIRA)
    router.ask("zap 45012")
    assert router.audit.replay().model_dump() == {"replayed": 3, "skipped": 1, "changes": []}
    (shop_folder / "rules/new.yaml").write_text(
        "rules: [{tool: order.cancel, sentences: ['zap {orderId}']}]\n"
        "policy: [{role: support, tools: [order.get], deny: true}]"
    )
    router.reload()
    changes = router.audit.replay().changes
    assert [(one.text, one.after.tool) for one in changes] == [
        ("show order 45012", None),
        ("zap 45012", "order.cancel"),
    ]
    assert len(router.audit.list()) == 4
    assert router.call("order.get", {"orderId": 45012}).data[0]["status"] == "paid"


@pytest.mark.parametrize("opted_in", [False, True])
def test_unrouted_text_is_stored_only_by_opt_in(opted_in):
    router = Router([LOGIN], settings={"audit": {"unrouted_text": opted_in}})
    for text in ("giraffe hunter2", "don't log in with password hunter2", "log in unless hunter2 is there"):
        assert router.ask(text).error.code == "not_routed"
    assert ("hunter2" in str([router.audit.list(), *router.audit.export()])) == opted_in


def test_records_from_before_the_upgrade_are_read(shop_folder):
    engine = create_engine(f"sqlite:///{shop_folder}/.reach/reach.db")
    with engine.begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "reach_router.storage:migrations")
        command.upgrade(settings, "0001")
        connection.exec_driver_sql(
            "INSERT INTO audit (request_id, created_at, agent, tenant, roles, text, decision, outcome) "
            "VALUES ('a', '2026-03-11 10:00:00', 'cli', 'default', '[\"admin\"]', '退款待办', ?, 'failed')",
            ('{"status": "no_match", "stage": "retrieval"}',),
        )
    engine.dispose()
    (change,) = Router.load(shop_folder).audit.replay().changes
    assert (change.before.status, change.after.tool) == ("no_match", "refund.query")
