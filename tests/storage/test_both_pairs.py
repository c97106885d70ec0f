"""What holds on SQLite and memory holds on PostgreSQL and Redis."""

import time
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from reach_router import Caller, InputError, StorageError
from reach_router.storage import keys
from reach_router.storage.database import Database
from reach_router.storage.tables import REVISION, metadata

JUNIOR, SENIOR = Caller("jo", roles=["junior"]), Caller("sam", roles=["senior"])


def code(result):
    return result.error.code if result.error else "ok"


def test_the_migrations_make_the_tables_that_the_code_uses(copies):
    with Database.of_project(copies.folder).transaction() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION
    assert (copies.folder / ".reach/reach.db").exists() == (not copies.storage)


def test_a_database_of_a_newer_version_is_refused(copies):
    with Database.of_project(copies.folder).transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer Reach"), Database.of_project(copies.folder).transaction():
        pass


def test_every_call_of_many_is_recorded(copies):
    results = copies.together(lambda router, n: router.call(["pay", "rows", "nothing"][n % 3]), 90)
    trail = copies.load().audit
    assert {one.request_id: one.error_code or "ok" for one in trail.list(999)} == {
        one.request_id: code(one) for one in results
    }
    assert [(one.tool, one.ok) for one in trail.stats()] == [("pay", 30), ("rows", 30)]
    assert len(list(trail.export(outcome="failed"))) == 30
    assert trail.prune(datetime.now(UTC)) == 90


def test_any_text_can_be_stored_and_looked_for(copies):
    router, odd = copies.load(), "O'Brien\0 100% 订单 😀 \\u0000"
    caller = Caller(roles=["admin"], conversation=odd)
    first = router.call("rows", {"word": odd}, caller=caller, idempotency_key=odd)
    assert router.call("rows", {"word": odd}, caller=caller, idempotency_key=odd) == first
    assert router.fetch(first.reference, offset=4, caller=caller).data == [{"n": 4, "word": odd}]
    assert router.audit.show(first.request_id)[0].arguments == {"word": odd}
    assert "订单 😀" in router.audit.show(router.ask(odd).request_id)[0].text
    assert code(router.call(odd)) == "unknown_tool"
    assert router.audit.list(agent=odd) == []
    with pytest.raises(InputError):
        router.audit.show("\0")


def test_a_key_runs_once(copies):
    results = copies.together(lambda router, n: router.call("pay", idempotency_key=f"k{n // 8}"), 32)
    assert all(result.ok for result in results)
    assert len({result.request_id for result in results}) == copies.sent("pay") == 4


def test_a_call_waits_once_and_is_approved_once(copies):
    [held] = set(copies.together(lambda router, _: router.call("pay", caller=JUNIOR).reference, 8))
    codes = copies.together(lambda router, _: code(router.approve(held, caller=SENIOR)), 8)
    assert (sorted(codes), copies.sent("pay")) == (["expired"] * 7 + ["ok"], 1)
    assert copies.load().fetch(held, caller=JUNIOR).data == {"paid": 0}


def test_references(copies):
    copies.configure(references={"max_per_agent": 2})
    one, other = copies.load(), copies.load()
    first, second = (one.call("rows").reference for _ in range(2))
    assert [row["n"] for row in other.fetch(first, where="row.n > 2").data] == [3, 4]
    for stranger in (Caller("x", roles=["admin"]), Caller(roles=["admin"], conversation="c")):
        assert code(other.fetch(first, caller=stranger)) == "unknown_reference"
    third = other.call("rows").reference
    assert [code(one.fetch(name)) for name in (first, second, third)] == ["ok", "expired", "ok"]
    copies.configure(references={"ttl_seconds": 0.001})
    one.reload()
    brief = one.call("rows").reference
    time.sleep(0.01)
    assert code(other.fetch(brief)) == "expired"


def test_registrations_lessons_and_keys(copies):
    def change(router, n):
        router.register({"tool": f"extra{n}", "description": f"Extra {n}"})
        asked = router.ask(f"xyzzy {'plugh ' * (n + 1)}roster")
        return router.feedback(asked.request_id, tool="rows").activated

    assert all(copies.together(change, 4))
    later = copies.load()
    assert sum(tool.id.startswith("extra") for tool in later.tools) == 4
    assert later.route("xyzzy plugh roster").stage == "template"
    secret, _ = keys.create(Database.of_project(copies.folder), JUNIOR)
    keys.revoke(later._live.database, secret)
    assert keys.find(Database.of_project(copies.folder), keys.digest_of(secret)).state == "revoked"


def test_a_job_is_seen_and_run_once(copies):
    plan = {
        "steps": [{"id": "each", "tool": "pay", "forEach": [1, 2, 3], "arguments": {"amount": "${item}"}}]
    }
    jobs = copies.together(lambda router, _: router.jobs.submit(plan, idempotency_key="k").id, 4)
    assert len(set(jobs)) == 1
    assert copies.load().jobs.wait(jobs[0], timeout=60).state == "done"
    assert copies.sent("pay") == 3


def test_the_trail_is_searched_and_follows_a_held_call(copies):
    router = copies.load()
    router.call("rows", {"word": "Éclair 午饭"})
    rejected, waiting = (router.call("pay", {"amount": n}, caller=JUNIOR).reference for n in (41, 42))
    router.reject(rejected, caller=SENIOR)
    assert [one.tool for one in router.audit.list(words="ROWS éclair 午饭")] == ["rows"]
    assert [one.approval for one in router.audit.list(agent="jo")] == ["waiting", "rejected"]
    assert [one.request_id for one in router.audit.list(outcome="waiting", words="JO")] == [waiting]
    assert [one.text for one in router.approvals(caller=SENIOR)] == [None]
    assert router.audit.list(words="\0 %_%") == []
