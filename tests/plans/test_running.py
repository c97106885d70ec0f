import asyncio
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

import pytest

from reach_router import Caller
from reach_router.execution.sender import Cutoff
from reach_router.plans.run import ledger
from reach_router.plans.run.expansion import sign_of_more

CLERK = Caller("ann", roles=["clerk"])
QUICK = {"attempts": 3, "backoffMs": 1}


def rows(count):
    return {"id": "found", "tool": "rows", "arguments": {"count": count}}


def test_a_query_a_condition_and_a_loop(works, router, step, states):
    loop = step("each", name="n${item.id}", forEach="found", when="item.id >= inputs.least")
    last = step("sum", "read", value="${each.map(one, one.id)}")
    never = step("never", when="size(found) == 0")
    plan = {"inputs": ["least"], "steps": [last, loop, rows(3), never, step("next", after="never")]}
    result = asyncio.run(router.arun_plan(plan, {"least": 1}))
    assert result.ok and result.data["sum"] == ["w-n1", "w-n2"]
    assert sorted(works.written) == ["n1", "n2"]
    assert states(result) == {
        "sum": "done",
        "each": "done",
        "found": "done",
        "never": "skipped",
        "next": "skipped",
    }
    assert [call.item for call in result.steps["each"].calls] == [1, 2]
    trail = {(row.action, row.step) for row in router.audit.show(result.request_id)}
    assert trail == {("plan", None), ("call", "found"), ("call", "each"), ("call", "sum")}


def test_independent_steps_run_at_once(router, step):
    assert router.run_plan([step(f"s{n}", "meet") for n in range(20)]).ok  # each waits for the other 19


def test_a_step_waits_for_its_own_inputs_only(works, router, step):
    works.set("hold-slow")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(router.run_plan, [step("slow"), step("a"), step("b", after="a")])
        works.until(lambda: works.written == ["a", "b"])
        works.clear("hold-slow")
        assert running.result().ok


def test_a_loop_keeps_to_its_concurrency(works, router, step):
    works.set("hold-a"), works.set("hold-b")
    plan = [
        step("each", name="${item}", forEach=list("abcd"), concurrency=2),
        step("x"),
        step("y", after="x"),
    ]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(router.run_plan, plan)
        works.until(lambda: {"a", "b", "y"} <= set(works.log("tried")))
        assert sorted(works.log("tried")) == ["a", "b", "x", "y"]
        works.clear("hold-b")
        works.until(lambda: "d" in works.written)
        works.clear("hold-a")
        assert [one["id"] for one in running.result().data["each"]] == ["w-a", "w-b", "w-c", "w-d"]


def test_nothing_runs_if_any_step_has_a_fault(works, router, step):
    plan = [step("a"), step("b", name="secret"), step("c", "nothing"), step("d", callback=True)]
    result = router.run_plan(plan, {"stray": 1}, caller=CLERK)
    assert [fault.code for fault in result.faults] == ["unknown_input", "forbidden", "unknown_tool", "format"]
    assert result.error.code == "forbidden" and not result.steps and not works.log("tried")


def test_a_failure_skips_its_dependants_only(works, router, step, states):
    works.set("break-a", 9)
    plan = [step("a", "read", retry=QUICK), step("b", after="a"), step("c", value="${b.id}"), step("d")]
    result = router.run_plan(plan)
    assert states(result) == {"a": "failed", "b": "skipped", "c": "skipped", "d": "done"}
    assert result.steps["a"].attempts == 3 and result.error.message.startswith("a: ")
    assert not result.ok and works.written == ["d"]


@pytest.mark.parametrize(
    ("tool", "state", "attempts"), [("read", "done", 3), ("put", "done", 3), ("write", "failed", 1)]
)
def test_a_write_that_arrived_is_never_retried(works, router, step, tool, state, attempts):
    works.set("break-a", 2)
    found = router.run_plan([step("a", tool, retry=QUICK)], idempotency_key="k").steps["a"]
    assert (found.state, found.attempts, len(works.log("tried"))) == (state, attempts, attempts)


def test_a_write_that_was_refused_is_retried(works, step):
    works.set_policy([{"role": "clerk", "tools": ["write"], "rate": "1/second"}])
    loop = step("each", name="${item}", forEach=["a", "b"], concurrency=1, retry=QUICK)
    assert works.load().run_plan([loop], caller=CLERK).ok and works.written == ["a", "b"]


def test_one_failed_item_leaves_the_others_to_finish(works, router, step, states):
    works.set("break-b", 1)
    result = router.run_plan([step("each", name="${item}", forEach=list("abc")), step("z", after="each")])
    assert [call.state for call in result.steps["each"].calls] == ["done", "failed", "done"]
    assert states(result) == {"each": "failed", "z": "skipped"} and "item 1" in result.error.message


def test_a_loop_with_a_bad_item_makes_no_call(works, router, step):
    source = step("found", "read", value=[{"id": "a"}, {"other": "b"}])
    result = router.run_plan([source, step("each", name="${item.id}", forEach="found")])
    assert "item 1" in result.error.message and not works.written


def test_the_deadline_ends_the_plan(works, router, step, states, monkeypatch):
    def under_way():
        return {"r", "w"} <= set(works.log("tried"))

    # However slow the machine, the deadline passes only once both calls have begun.
    began, cut_off = monotonic(), Cutoff.result
    monkeypatch.setattr(ledger, "monotonic", lambda: monotonic() if under_way() else began)
    monkeypatch.setattr(Cutoff, "result", lambda *given: works.until(under_way) or cut_off(*given))
    works.set("hold-r"), works.set("hold-w")
    loop = step("each", "read", name="${item}", forEach=["r", "late"], concurrency=1)
    result = router.run_plan({"timeoutMs": 500, "steps": [loop, step("w"), step("z", after="w")]})
    assert states(result) == {"each": "failed", "w": "outcome_unknown", "z": "skipped"}
    assert result.steps["each"].error.code == "timeout" and "late" not in works.log("tried")
    assert result.error.code == "outcome_unknown"
    assert [row.step for row in router.audit.list(outcome="outcome_unknown")] == ["w"]


def test_a_loop_takes_all_rows_that_the_caller_may_see(works, router, step):
    loop = step("each", name="n${item.id}", value="${item.phone}", forEach="found")
    result = router.run_plan([rows(20), loop], caller=CLERK)
    assert result.steps["found"].truncated and len(result.data["found"]) == 3
    assert sorted(works.written) == sorted([f"n{n}", "***"] for n in range(1, 20, 2))


def test_policy_holds_for_values_that_only_the_run_tells(works, router, step):
    result = router.run_plan([step("a", "read", name="secret"), step("b", name="${a}")], caller=CLERK)
    assert result.steps["b"].error.code == "forbidden" and not works.written


def test_a_step_may_have_the_name_of_a_python_parameter(router, step):
    plan = [
        step("source", "read"),
        step("self", "read", value="${source}"),
        step("b", "read", value="${self}"),
    ]
    assert router.run_plan(plan).data["b"] == "source"


def test_data_is_never_read_as_a_reference(works, router, step):
    plan = [step("hidden", "read"), step("a", "read", value="$${hidden}"), step("b", name="${a}")]
    assert router.run_plan(plan).ok and works.written == ["${hidden}"]


@pytest.mark.parametrize(("limit", "words"), [("plan_fan_out", "9 items"), ("plan_calls", "8 calls")])
def test_a_loop_past_a_limit_makes_no_call(works, step, limit, words):
    result = works.load(limits={limit: 8}).run_plan(
        [rows(9), step("each", name="${item.id}", forEach="found")]
    )
    assert words in result.error.message and limit in result.error.message and not works.written


def test_a_downstreams_first_page_stops_a_loop(works, router, step):
    page = step("found", "read", value={"items": ["a"], "next_cursor": "x"})
    loop = step("each", name="${item}", forEach="found.items")
    assert "next_cursor" in router.run_plan([page, loop]).error.message and not works.written
    assert router.run_plan([page, loop | {"allowPartial": True}]).ok and works.written == ["a"]


@pytest.mark.parametrize(
    ("reply", "sign"),
    [
        ({"data": [1], "has_more": True}, "has_more"),
        ({"items": [1], "total": 45}, "total"),
        ({"value": [1], "@odata.nextLink": "u"}, "@odata.nextLink"),
        ({"rows": [1], "pageInfo": {"hasNextPage": True}}, "hasNextPage"),
        ({"results": [1], "total": 1, "next": None, "has_more": False}, None),
        ({"orderId": 7, "items": [1], "total": 45}, None),
    ],
)
def test_signs_of_further_pages(reply, sign):
    assert sign_of_more(reply) == sign


def test_approval_is_reported_and_not_waited_for(works, router, step, states):
    result = router.run_plan([step("a", "guarded"), step("b", after="a")], caller=CLERK)
    assert states(result) == {"a": "waiting", "b": "skipped"} and result.error.code == "approval_required"
    assert router.approve(result.steps["a"].reference).ok and works.written == ["a"]


def test_a_repeat_under_the_same_key_writes_nothing(works, router, step):
    plan = [rows(5), step("each", name="n${item.id}", forEach="found")]
    first, second = (router.run_plan(plan, idempotency_key="once") for _ in range(2))
    assert first.ok and first.data == second.data and len(works.written) == 5
