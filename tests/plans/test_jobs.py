import logging
from datetime import timedelta
from logging.handlers import BufferingHandler

import pytest

from reach_router import Caller, InputError, JobError, Router
from reach_router.plans.jobs import store

CLERK = Caller("ann", roles=["clerk"])
BOSS = Caller("bob", roles=["boss"])


def finished(router, plan, **keys):
    return router.jobs.wait(router.jobs.submit(plan, **keys).id, timeout=60)


def refusal(action, *arguments, **keys):
    with pytest.raises(JobError) as raised:
        action(*arguments, **keys)
    return raised.value.code


def test_a_call_is_a_job_on_dbos(works, router):
    from dbos import DBOS

    job = finished(router, {"tool": "write", "arguments": {"name": "${text}"}})
    assert (job.state, job.settled, job.data["call"]["id"]) == ("done", True, "w-${text}")
    events = router.jobs.events(job.id)
    assert [(event.step, event.state) for event in events] == [
        (None, "queued"), (None, "running"), ("call", "running"), ("call", "done"), (None, "done"),
    ]  # fmt: skip
    assert router.jobs.events(job.id, after=3) == events[3:]
    assert [flow.workflow_id for flow in DBOS.list_workflows()] == [f"{job.id}-0"]
    assert works.load().jobs.get(job.id) == job


def test_dbos_logs_where_reach_does(router, monkeypatch):
    finished(router, {"tool": "write", "arguments": {"name": "a"}})
    heard = BufferingHandler(10)
    monkeypatch.setattr(logging.getLogger("reach_router"), "handlers", [heard])
    logging.getLogger("dbos").error("the queue is stuck")
    assert [record.getMessage() for record in heard.buffer] == ["the queue is stuck"]


def test_jobs_in_memory_write_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    echo = {
        "tool": "echo",
        "description": "Echo",
        "parameters": {"properties": {"a": {}}},
        "execution": {"type": "python", "function": "builtins:dict"},
    }
    with Router([echo]) as router:
        assert finished(router, {"tool": "echo", "arguments": {"a": 1}}).data == {"call": {"a": 1}}
    assert not list(tmp_path.iterdir())


def test_resuming_repeats_only_what_failed(works, router, step, states):
    works.set("break-c", 1)
    loop = step("each", name="${item}", forEach=["b", "c"], after="a")
    job = finished(router, [step("a"), loop, step("z", value="${a.id}", after="each")])
    assert job.state == "failed" and states(job) == {"a": "done", "each": "failed", "z": "skipped"}
    job = router.jobs.wait(router.jobs.resume(job.id).id)
    assert job.state == "done" and job.error is None
    assert works.written == ["a", "b", "c", ["z", "w-a"]]
    assert refusal(router.jobs.resume, job.id) == refusal(router.jobs.cancel, job.id) == "conflict"


def test_cancelling_lets_the_call_under_way_end(works, router, step, states):
    works.set("hold-a")
    job = router.jobs.submit([step("a"), step("b", after="a"), step("c", after="b")])
    works.until(lambda: works.log("tried"))
    assert states(router.jobs.get(job.id)) == {"a": "running", "b": "pending", "c": "pending"}
    assert router.jobs.cancel(job.id).state == "cancelled"
    works.clear("hold-a")
    job = router.jobs.wait(job.id)
    assert (job.state, states(job)) == ("cancelled", {"a": "done", "b": "cancelled", "c": "cancelled"})
    assert works.written == ["a"]
    assert router.jobs.wait(router.jobs.resume(job.id).id).state == "done" and works.written == list("abc")


def test_parked_jobs_hold_no_worker(works, step, states):
    router = works.load(jobs={"workers": 1})
    plans = [[step(name, "guarded"), step("next", value=f"${{{name}.phone}}")] for name in "abc"]
    a, b, c = (finished(router, plan, caller=CLERK) for plan in plans)
    assert (c.state, states(c)) == ("waiting", {"c": "waiting", "next": "pending"})
    assert refusal(router.jobs.resume, c.id) == "conflict"
    assert works.load().approve(a.waits[0].request_id, caller=BOSS).ok
    works.until(lambda: len(works.written) == 2)  # with nobody polling the job
    assert works.written == ["a", ["next", "***"]]
    router.reject(b.waits[0].request_id, "no", caller=BOSS)
    assert router.jobs.wait(b.id).error.code == "rejected"
    router.jobs.cancel(c.id)  # whose run the worker may take first
    assert router.jobs.wait(c.id).steps["c"].state == "cancelled" and not router.approvals()
    [again] = router.jobs.wait(router.jobs.resume(c.id).id).waits
    assert router.approve(again.request_id, caller=BOSS).ok and router.jobs.wait(c.id).state == "done"


def test_with_no_worker_cancelling_withdraws_the_approval_at_once(router, step):
    router.project.worker.autostart = False
    job = router.jobs.submit([step("a", "guarded")], caller=CLERK)
    router.jobs._runner.take(job.id)
    assert router.approvals()
    assert router.jobs.cancel(job.id).steps["a"].state == "cancelled" and not router.approvals()


def test_an_approval_takes_effect_while_another_branch_runs(works, router, step):
    works.set("hold-slow")
    router.jobs.submit([step("slow"), step("a", "guarded"), step("b", after="a")], caller=CLERK)
    works.until(router.approvals)
    router.approve(router.approvals()[0].reference, caller=BOSS)
    works.until(lambda: works.written == ["a", "b"])


def test_the_deadline_ends_a_parked_job(works, router, step):
    job = finished(router, {"timeoutMs": 200_000, "steps": [step("a", "guarded")]}, caller=CLERK)
    with router._live.database.transaction(durable=True) as connection:  # as if that time had passed
        deadline = store.find(connection, job.id).deadline
        store.change(connection, job.id, deadline=deadline - timedelta(seconds=200))
    works.until(lambda: router.jobs.get(job.id).state == "failed")
    assert router.jobs.get(job.id).error.code == "timeout" and not router.approvals()
    assert ("a", "waiting") in [(event.step, event.state) for event in router.jobs.events(job.id)]


def test_a_callback_is_screened_like_a_reply(works, step):
    router = works.load(jobs={"callback_url": "https://reach.example/"})
    loop = step(
        "each", name="${item}", value="${callback.url}", forEach=["a", "b"], callback=True, concurrency=1
    )
    job = finished(router, [loop, step("z", value="${each}")], caller=CLERK)
    assert [wait.awaits for wait in job.waits] == ["callback"] * 2
    first, second = (url.removeprefix("https://reach.example/v1/callbacks/") for _, url in works.written)
    assert refusal(router.jobs.callback, "guess") == "unknown_job"
    router.jobs.callback(first, {"phone": "555", "n": 1})
    router.jobs.callback(first, {"n": "again"})
    router.jobs.callback(second, error="out of paper")
    assert router.jobs.wait(job.id).error.code == "business"
    router.jobs.wait(router.jobs.resume(job.id).id)
    router.jobs.callback(second, 2)
    assert router.jobs.wait(job.id).state == "done"
    assert works.written[-1] == ["z", [{"phone": "***", "n": 1}, 2]]


def test_a_callback_may_come_before_its_call_returns(works, router, step):
    works.set("hold-a")
    job = router.jobs.submit([step("a", value="${callback.token}", callback=True)])
    works.until(lambda: works.log("tried"))
    with router._live.database.transaction() as connection:
        token = store.records(connection, job.id)["a", -1].arguments["value"]
    router.jobs.callback(token, "early")
    works.clear("hold-a")
    assert router.jobs.wait(job.id).data == {"a": "early"}


def in_doubt(works, router, step, **keys):
    works.set("hold-a")
    job = finished(router, [step("a", "hasty", **keys), step("z", after="a")])
    works.clear("hold-a")
    works.until(lambda: works.written)
    assert (job.state, job.error.code, job.steps["z"].state) == ("waiting", "outcome_unknown", "pending")
    return job


@pytest.mark.parametrize(("applied", "written"), [(True, ["a", "z"]), (False, ["a", "a", "z"])])
@pytest.mark.parametrize("through", ["job", "audit"])
def test_a_write_in_doubt_waits_for_a_person(works, router, step, applied, written, through):
    job = in_doubt(works, router, step, retry=3)
    works.set_timeout(30_000)  # the call that is made again must not be late too
    router.reload()
    assert refusal(router.jobs.resume, job.id) == "conflict"
    router.jobs.cancel(job.id)
    assert router.jobs.wait(router.jobs.resume(job.id).id).state == "waiting" and works.written == ["a"]
    if through == "job":
        agent = Caller(roles=["clerk"])
        assert refusal(router.jobs.resolve, job.id, "a", applied=applied, caller=agent) == "forbidden"
        router.jobs.resolve(job.id, "a", applied=applied, data={"id": 1} if applied else None)
    else:
        router.audit.resolve(job.waits[0].request_id, applied=applied)
    job = router.jobs.wait(job.id)
    assert job.state == "done" and works.written == written
    assert not router.audit.list(outcome="outcome_unknown")
    assert (job.data["a"] == {"id": 1}) == (applied and through == "job")


def test_a_call_found_applied_still_waits_for_its_callback(works, router, step):
    job = in_doubt(works, router, step, value="${callback.token}", callback=True)
    job = router.jobs.wait(router.jobs.resolve(job.id, "a", applied=True).id)
    assert [wait.awaits for wait in job.waits] == ["callback"]
    router.jobs.callback(works.written[0][1], 7)
    assert router.jobs.wait(job.id).data["a"] == 7


def test_a_job_is_its_agents_and_the_admins(works, router, step):
    job = finished(router, [step("a")], caller=CLERK)
    for stranger in (Caller("eve", roles=["clerk"]), Caller("ann", "other", ["admin"])):
        for action in (router.jobs.get, router.jobs.events, router.jobs.cancel, router.jobs.resume):
            assert refusal(action, job.id, caller=stranger) == "unknown_job"
        assert router.jobs.list(caller=stranger) == []
    assert [one.id for one in router.jobs.list(state="done", caller=CLERK)] == [job.id]
    assert router.jobs.get(job.id, caller=CLERK).data["a"]["id"] == "w-a"


def test_stored_results_follow_a_change_of_grants(works, router, step):
    works.set("break-b", 1)
    job = finished(router, [step("a", "read"), step("b", value="${a}")], caller=CLERK)
    works.set_policy([{"role": "clerk", "tools": ["write"]}])
    router.reload()
    assert router.jobs.get(job.id, caller=CLERK).data == {"a": None}
    assert router.jobs.wait(router.jobs.resume(job.id).id).error.code == "expired" and not works.written


def test_what_is_refused_is_not_stored(works, step):
    router = works.load(jobs={"max_per_agent": 1})
    parked = finished(router, [step("a", "guarded")], idempotency_key="k")
    assert router.jobs.submit([step("a", "guarded")], idempotency_key="k").id == parked.id
    assert refusal(router.jobs.submit, [step("b")], idempotency_key="k") == "conflict"
    assert refusal(router.jobs.submit, [step("b")]) == "overloaded"
    assert refusal(router.jobs.submit, [step("b", "nothing")]) == "invalid_plan"
    assert refusal(router.jobs.submit, [step("b", value="${callback.url}", callback=True)]) == "invalid_plan"
    assert refusal(router.jobs.get, "\ud800") == "unknown_job"
    with pytest.raises(InputError, match="one of"):
        router.jobs.list(state="over")
    assert len(router.jobs.list()) == 1


def test_old_jobs_are_deleted_unless_in_doubt(works, router, step):
    doubtful, done = in_doubt(works, router, step), finished(router, [step("b")])
    router.jobs.cancel(doubtful.id)
    later = works.load(jobs={"keep_days": 1e-9})
    later.jobs.start()
    works.until(lambda: [job.id for job in later.jobs.list()] == [doubtful.id])
    assert refusal(later.jobs.get, done.id) == "unknown_job"


def test_jobs_on_postgresql(works, step, postgres_server):
    storage = {"database": postgres_server.new_database()}
    (works.folder / ".reach/jobs.db").unlink()
    router, other = works.load(storage=storage), works.load()
    works.set("break-c", 1)
    later = step("b", value="${callback.token}", callback=True, after="a")
    job = finished(router, [step("a", "guarded"), later, step("c", value="${b}")], caller=CLERK)
    other.approve(job.waits[0].request_id, caller=BOSS)
    assert [wait.awaits for wait in other.jobs.wait(job.id).waits] == ["callback"]
    other.jobs.callback(works.written[1][1], "nul \0")
    assert router.jobs.wait(job.id).state == "failed"
    assert other.jobs.wait(router.jobs.resume(job.id).id).state == "done"
    assert len(works.written) == 3 and works.written[2] == ["c", "nul \0"]
    with router._live.database.transaction() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM dbos.workflow_status").scalar()
    assert not (works.folder / ".reach/jobs.db").exists()
