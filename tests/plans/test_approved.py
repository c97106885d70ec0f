"""An approved write, and a real SIGKILL at each point of its way."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from reach_router import Caller
from reach_router.execution.approved import Approved
from reach_router.execution.audit.writing import AuditEntry
from reach_router.storage import approvals, tables

BOSS = Caller("omar", roles=["boss"])
# The method on entering which the process is killed; how often the write then takes effect; what is fetched.
POINTS = {
    "reach_router.execution.audit.writing:AuditEntry.begin": (1, "ok"),
    "reach_router.execution.executor:Executor.resume": (1, "ok"),
    "reach_router.execution.audit.writing:AuditEntry.begin_write": (1, "ok"),
    "reach_router.execution.resilience.delivery:Delivery._send": (0, "outcome_unknown"),
    "reach_router.execution.executor:Executor._keep": (1, "outcome_unknown"),
    "reach_router.execution.approved:Approved._conclude": (1, "ok"),
}
KILLED = """
import json, os, pkgutil, signal, sys
from reach_router import Caller, Router

router = Router.load(sys.argv[1])
router.close()
for point, reference in json.loads(sys.argv[2]).items():
    owner, _, method = point.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    if not os.fork():  # which spares each the imports
        setattr(owner, method, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
        router.approve(reference, caller=Caller("omar", roles=["boss"]))
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGKILL, point
"""


def code(result):
    return result.error.code if result.error else "ok"


def lapse(router):
    with router._live.database.transaction() as connection:
        connection.execute(update(tables.approvals).values(alive_until=datetime.now(UTC)))


def test_an_approved_write_is_sent_or_listed_wherever_its_process_is_killed(works, router):
    references = {point: router.call("guarded", {"name": point}).reference for point in POINTS}
    subprocess.run(
        [sys.executable, "-c", KILLED, works.folder, json.dumps(references)], timeout=120, check=True
    )
    lapse(router)
    for restarted in (works.load(), works.load()):
        restarted.jobs.start()  # as a server does
    works.until(
        lambda: all(
            approvals.find(router._live.database, one).state != "running" for one in references.values()
        )
    )
    found = {
        point: (works.written.count(point), code(router.fetch(one))) for point, one in references.items()
    }
    assert found == POINTS
    listed = {record.arguments["name"] for record in router.audit.list(outcome="outcome_unknown")}
    assert listed == {point for point, (_, fate) in POINTS.items() if fate != "ok"}
    approved = {record.reference: record.outcome for record in router.audit.list(agent="omar")}
    assert [approved[references[point]] for point in list(POINTS)[1:]] == [
        fate for _, fate in POINTS.values()
    ][1:]
    assert {record.approved_by for record in router.audit.list(outcome="ok") if record.action == "call"} == {
        "omar"
    }


def test_the_approver_s_row_ends_together_with_the_call(works, router):
    reference, database = router.call("guarded", {"name": "a"}).reference, router._live.database
    assert approvals.approve(database, reference, "omar", "0" * 32)
    entry = AuditEntry(database, "approve", BOSS)
    entry.note(reference=reference)
    entry.begin()
    assert (
        Approved(router.jobs._runner.executor()).run(approvals.find(database, reference), "omar", "0" * 32).ok
    )
    # Had the process died here, nothing would have come back to the row.
    assert [record.outcome for record in router.audit.list(agent="omar")] == ["ok"]


@pytest.mark.parametrize("look", ["fetch", "approvals"])
def test_with_no_worker_a_look_sends_it_and_the_run_that_stalled_cannot(works, router, look):
    reference, database = router.call("guarded", {"name": "a"}).reference, router._live.database
    assert approvals.approve(database, reference, "omar", "0" * 32)
    stalled = approvals.find(database, reference)
    assert (code(router.fetch(reference)), works.written) == ("approval_required", [])
    lapse(router)
    router.fetch(reference) if look == "fetch" else router.approvals()
    assert works.written == ["a"]
    assert not Approved(router.jobs._runner.executor()).run(stalled, "omar", "0" * 32).ok
    assert (code(router.fetch(reference)), works.written) == ("ok", ["a"])
