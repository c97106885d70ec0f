import json
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from reach_router import Caller, InputError, JobError, StorageError
from reach_router.storage import moving, tables
from reach_router.storage.database import Database

JUNIOR, SENIOR = Caller("jo", roles=["junior"]), Caller("sam", roles=["senior"])
PIN = {"pin": "hunter2-4711"}
UNLOCK = {
    "tool": "unlock",
    "description": "Unlock the safe",
    "parameters": {"type": "object", "properties": {"pin": {"type": "string"}}},
    "sensitive": ["pin"],
    "approval": {"role": "senior", "when": "caller.agent == 'jo'"},
    "execution": {"type": "python", "function": "builtins:dict"},
}


def load(copies):
    (copies.folder / "index/unlock.json").write_text(json.dumps(UNLOCK))
    (copies.folder / "rules/unlock.yaml").write_text("policy: [{role: junior, tools: [unlock]}]")
    return copies.load()


def stored(router):
    """As whoever has only the database sees it."""
    with router._live.database.transaction() as connection:
        return repr(
            [connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables.metadata.tables]
        )


def readable(router, *columns):
    """As the holder of the key does."""
    with router._live.database.transaction() as connection:
        return repr([connection.scalars(select(column)).all() for column in columns])


def test_a_secret_is_encrypted_while_it_is_needed_and_then_erased(copies):
    router, call = load(copies), {"tool": "unlock", "arguments": PIN}
    assert router.call("unlock", PIN, idempotency_key="k").data == PIN
    job = router.jobs.submit(call, caller=JUNIOR, idempotency_key="j")
    [wait] = router.jobs.wait(job.id, timeout=90, caller=JUNIOR).waits
    assert PIN["pin"] not in stored(router)
    needed = tables.jobs.c.plan, tables.approvals.c.arguments
    assert readable(router, *needed).count(PIN["pin"]) == 2

    assert copies.load().approve(wait.request_id, caller=SENIOR).ok
    assert router.jobs.wait(job.id, timeout=90, caller=JUNIOR).data == {"call": PIN}
    assert PIN["pin"] not in stored(router) + readable(router, *needed)
    assert router.jobs.submit(call, caller=JUNIOR, idempotency_key="j").id == job.id
    with pytest.raises(JobError, match="another job"):
        router.jobs.submit(call | {"arguments": {"pin": "0"}}, caller=JUNIOR, idempotency_key="j")
    state = copies.folder / ".reach"
    assert [
        file for file in [state, *state.rglob("*")] if file.is_file() and file.stat().st_mode & 0o077
    ] == []
    assert state.stat().st_mode & 0o077 == 0


def test_redis_holds_no_reply_in_clear(servers):
    router = servers.load()
    assert router.fetch(router.call("rows", {"word": PIN["pin"]}).reference).ok
    client = router._live.redis.client
    [key] = client.keys("reach:reply:*")
    assert PIN["pin"].encode() not in client.get(key)


def test_what_has_expired_is_erased_though_nobody_asks_for_it(local):
    router, past = load(local), datetime.now(UTC) - timedelta(seconds=1)
    router.call("unlock", PIN, caller=JUNIOR)
    router.call("rows", {"word": PIN["pin"]}, idempotency_key="k")
    kept = tables.approvals.c.arguments, tables.replies.c.reply, tables.idempotency.c.result
    assert all(PIN["pin"] in readable(router, column) for column in kept)
    with router._live.database.transaction() as connection:
        for column in kept:
            connection.execute(update(column.table).values(expires_at=past))
    assert PIN["pin"] not in readable(local.load(), *kept)


def test_without_the_key_nothing_is_lost_until_it_is_given_up(copies, monkeypatch):
    reference = load(copies).call("unlock", PIN, caller=JUNIOR).reference
    file = copies.folder / ".reach/storage.key"
    key = file.read_text()
    file.unlink()
    keyless = copies.load()
    assert len(keyless.audit.list()) == 1
    for attempt in (keyless.approvals, lambda: keyless.call("pay", idempotency_key="k")):
        with pytest.raises(StorageError, match="REACH_STORAGE__KEY"):
            attempt()
    assert (file.exists(), copies.sent("pay")) == (False, 0)

    with monkeypatch.context() as patch:
        patch.setenv("REACH_STORAGE__KEY", key)
        assert [call.reference for call in copies.load().approvals()] == [reference]
        with pytest.raises(InputError, match="not lost"):
            moving.forget_key(Database.of_project(copies.folder))
    assert moving.forget_key(Database.of_project(copies.folder))["approvals"] == 1
    fresh = copies.load()
    assert fresh.approvals() == [] and fresh.call("pay", idempotency_key="k").ok
