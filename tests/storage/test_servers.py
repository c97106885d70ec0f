"""What only PostgreSQL and Redis give, and what happens while one of them is down."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from math import inf

import pytest

from reach_router import Caller, ProjectError, Router, StorageError
from reach_router.storage.database import Database

LIMITED = Caller(roles=["limited"])


def code(result):
    return result.error.code if result.error else "ok"


def test_a_rate_holds_for_all_together(servers):
    results = servers.together(lambda router, _: router.call("pay", caller=LIMITED), 60)
    assert sum(result.ok for result in results) == servers.sent("pay") == 20
    assert all(result.ok or 0 < result.error.retry_after <= 3600 for result in results)


def test_a_breaker_opens_for_all_and_lets_one_probe_through(servers, until):
    servers.configure(execution={"breaker_failures": 4, "breaker_open_ms": 600_000})
    routers = [servers.load(), servers.load()]
    (servers.folder / "down").touch()
    assert [code(routers[n % 2].call("flaky")) for n in range(6)] == ["network"] * 4 + ["circuit_open"] * 2
    assert 1 < servers.load().call("flaky").error.retry_after <= 600
    client = routers[0]._live.redis.client
    [breaker] = [key for key in client.keys("reach:breaker:*") if client.hget(key, "open_until")]

    client.hset(breaker, "open_until", 1)
    servers.together(lambda router, n: router.call("flaky", {"n": n}), 16)
    assert servers.sent("flaky") == 5

    (servers.folder / "down").unlink()
    client.hset(breaker, "open_until", 1)
    assert [code(router.call("flaky")) for router in routers] == ["ok", "ok"]


def test_a_tools_breaker_opens_on_the_faults_of_three_callers(servers):
    servers.configure(execution={"breaker_failures": 3, "breaker_open_ms": 600_000})
    routers = [servers.load(), servers.load()]
    (servers.folder / "down").touch()
    callers = [Caller(agent, roles=["admin"]) for agent in "aaabcd"]
    codes = [code(routers[n % 2].call("flaky", caller=caller)) for n, caller in enumerate(callers)]
    assert codes == ["network"] * 5 + ["circuit_open"]


def test_notices_bring_changes_without_polling(servers, until, monkeypatch):
    monkeypatch.setattr("reach_router.routing.tenants.POLL_SECONDS", inf)
    one, other = servers.load(), servers.load()
    one.call("note.write", {"content": "old"})
    other.ask("xyzzy plugh roster")
    redis = one._live.redis
    until(lambda: redis.client.pubsub_numsub("reach:notices:0")[0][1] == 2)
    until(lambda: other.call("note.read").data == "old")

    one.call("note.write", {"content": "new"})
    until(lambda: other.call("note.read").data == "new")
    one.feedback(one.ask("xyzzy plugh roster").request_id, tool="rows")
    until(lambda: other.route("xyzzy plugh roster").stage == "template")
    one.register({"tool": "extra", "description": "Extra"})
    until(lambda: "extra" in other.tools)


def test_with_redis_down_calls_go_on_under_local_limits(servers, redis_server, until):
    servers.configure(execution={"breaker_failures": 2, "breaker_open_ms": 600_000})
    one, other = servers.load(), servers.load()
    before = [one.call("rows", caller=LIMITED).reference for _ in range(5)]
    redis_server.stop()

    during = [one.call("rows", caller=LIMITED) for _ in range(20)]
    assert list(map(code, during)) == ["ok"] * 15 + ["rate_limited"] * 5
    assert other.fetch(during[0].reference, caller=LIMITED).ok
    assert code(other.fetch(before[0], caller=LIMITED)) == "overloaded"
    assert one.call("pay", idempotency_key="k") == other.call("pay", idempotency_key="k")
    (servers.folder / "down").touch()
    assert [code(one.call("flaky")) for _ in range(3)] == ["network", "network", "circuit_open"]

    redis_server.start()
    for router in (one, other):
        until(lambda: code(router.fetch(before[0], caller=LIMITED)) == "unknown_reference")  # noqa: B023
    assert other.fetch(during[0].reference, caller=LIMITED).ok
    assert sum(servers.together(lambda router, _: router.call("pay", caller=LIMITED).ok, 40)) == 20
    one.register({"tool": "extra", "description": "Extra"})
    until(lambda: "extra" in other.tools)


def test_with_the_database_down_writes_are_refused_and_reads_recorded_later(servers, postgres_server, until):
    router = servers.load()
    wait = "import time\nwhile not (HERE / 'go').exists(): time.sleep(0.01)"
    (servers.folder / "on_pay.py").write_text(wait)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(router.call, "pay", idempotency_key="k")
        until(lambda: servers.sent("pay"))
        postgres_server.stop()
        (servers.folder / "go").touch()
    assert running.result().ok

    reads = [router.call("rows"), router.ask("list the rows")]
    assert all(read.ok for read in reads)
    for key in (None, "other"):
        with pytest.raises(StorageError, match="cannot be used") as raised:
            router.call("pay", idempotency_key=key)
        assert "pg-s3cret" not in str(raised.value)
    assert servers.sent("pay") == 1

    postgres_server.start()
    until(lambda: not any((servers.folder / ".reach/unrecorded").iterdir()))
    records = {record.request_id: record.error_code for record in router.audit.list()}
    assert [records.pop(result.request_id) for result in (running.result(), *reads)] == [None] * 3
    assert list(records.values()) == ["overloaded"] * 2
    assert router.call("pay", idempotency_key="k").ok
    assert servers.sent("pay") == 1
    assert router.call("pay").ok


def test_a_connection_that_froze_is_replaced(servers, monkeypatch):
    monkeypatch.setattr("reach_router.storage.postgresql._PING_SECONDS", 0.5)
    database = Database.of_project(servers.folder)

    def process():
        with database.transaction() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()

    os.kill(frozen := process(), signal.SIGSTOP)
    try:
        assert process() != frozen
    finally:
        os.kill(frozen, signal.SIGCONT)


def test_use_renews_a_reference_in_redis(servers):
    router = servers.load()
    reference, client = router.call("rows").reference, router._live.redis.client
    [key] = client.keys("reach:reply:*")
    client.expire(key, 100)
    assert router.fetch(reference).ok
    assert 100 < client.ttl(key) <= 900


def test_records_that_an_ended_process_set_aside_arrive(servers, until):
    router, spool = servers.load(), servers.folder / ".reach/unrecorded"
    first = router.call("rows").request_id
    [record] = router.audit.list()
    (draft := servers.folder / "draft").mkdir()
    (draft / "cut.json").write_text('{"request')
    (draft / "again.json").write_text(record.model_dump_json())
    (draft / "new.json").write_text(record.model_copy(update={"request_id": "left"}).model_dump_json())
    draft.rename(spool)  # at once, since the first router's thread may yet be looking
    last = servers.load().call("rows").request_id
    until(lambda: [file.name for file in spool.iterdir()] == ["cut.broken"])
    assert sorted(record.request_id for record in router.audit.list()) == sorted([first, last, "left"])


def test_commands_find_the_database_of_a_broken_project(servers):
    servers.load().call("rows")
    servers.configure(timezone="Nowhere")
    with Database.of_project(servers.folder, create=False).transaction() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM audit").scalar() == 1
    (servers.folder / "reach.yaml").write_text("storage: {database: [")
    with pytest.raises(ProjectError, match=r"reach\.yaml"):
        Database.of_project(servers.folder)


@pytest.mark.parametrize(
    "storage",
    [
        {"database": "mysql://a:s3cret@127.0.0.1/b"},
        {"database": "postgresql://a:s3cret/x@127.0.0.1/b"},
        {"redis": "127.0.0.1:6379"},
        {"redis": "redis://:s3cret@127.0.0.1/name"},
    ],
)
def test_a_url_that_cannot_be_one(storage):
    with pytest.raises(ProjectError, match="must be like") as raised:
        Router(settings={"storage": storage})
    assert "s3cret" not in str(raised.value)
