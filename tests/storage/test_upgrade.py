"""What the released version stored opens whole, and can move to PostgreSQL."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from reach_router import Caller, Router
from reach_router.curation.inbox import read_inbox
from reach_router.interfaces.cli.main import main
from reach_router.matching.retrieval.store import digest
from reach_router.storage import keys

RELEASED = Path(__file__).with_name("released")
KEY = "reach_df581bf1185f_954ef2c0e44e2d9ea0614f44692b83a0d39e156d6f761f81"
APPROVED, WAITING = "6528d15ea9b0fd505de63b4c0cf35171", "530e18fe92bd230828de293b3ba7bcc1"
MIRA, BOSS = Caller("mira", roles=["clerk"]), Caller("omar", roles=["boss"])


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "project")
    (folder / ".reach").mkdir()
    # Whenever the test runs, nothing has expired.
    dump = re.sub(r"'(2027-12-3.|2026-12-31) ", "'2999-01-01 ", (folder / "reach.sql").read_text())
    with closing(sqlite3.connect(folder / ".reach/reach.db")) as database:
        database.executescript(dump.replace("'2026-12-30 06:09", "'2999-01-01 06:09"))
    return folder


def assert_whole(folder):
    with Router.load(folder) as router:
        database = router._live.database
        assert len(router.audit.list(99)) == (RELEASED / "reach.sql").read_text().count('INTO "audit"')
        assert [key.state for key in keys.listed(database)] == ["active", "revoked"]
        assert keys.find(database, keys.digest_of(KEY)).caller == MIRA
        assert router.call("ping").ok
        taught = router.route("let t_33 be the twin of t_44")
        assert (taught.stage, taught.arguments) == ("template", {"source": "t_44", "target": "t_33"})
        assert router.route("show order 34", caller=MIRA).stage == "template"
        assert (
            router.route("show order 34", caller=BOSS.model_copy(update={"roles": ("clerk",)})).stage
            != "template"
        )

        again = router.call(
            "card.charge", {"amount": 5, "pin": "pin-done"}, caller=MIRA, idempotency_key="first"
        )
        assert (again.request_id, again.data["pin"]) == ("9cb5efabfbc98986b9925c026398140e", "pin-done")
        assert router.fetch(APPROVED, caller=MIRA).data["pin"] == "pin-approved"
        waiting = router.approvals(caller=BOSS)
        assert [call.arguments["amount"] for call in waiting] == [200, 300]
        assert all(router.approve(call.reference, caller=BOSS).ok for call in waiting)
        assert router.fetch(WAITING, caller=MIRA).data["pin"] == "pin-waiting"
        [job] = router.jobs.list(caller=MIRA)
        data = router.jobs.wait(job.id, timeout=90, caller=MIRA).data
        assert (data["charge"]["pin"], data["again"]) == ("pin-job", {"orderId": "7"})


def test_a_database_of_the_released_version_opens_whole(folder):
    assert_whole(folder)


def test_upgrading_leaves_no_secret_in_clear_and_ties_work_to_its_key(folder):
    file = folder / ".reach/reach.db"
    file.chmod(0o644)
    assert b"pin-waiting" in file.read_bytes()
    with Router.load(folder) as router:
        pins = set(re.findall(rb"pin-\w+", (RELEASED / "reach.sql").read_bytes()))
        # Whole, since base64 ciphertext spells "pin-" now and then.
        assert not any(pin in one.read_bytes() for one in file.parent.glob("reach.db*") for pin in pins)
        assert file.stat().st_mode & 0o077 == 0
        keys.revoke(router._live.database, KEY)
        assert router.approvals(caller=BOSS) == []


def test_a_project_moves_to_postgresql(folder, servers, monkeypatch, capsys, caplog):
    def copy():
        monkeypatch.setattr(sys, "argv", ["reach", "storage", "copy", "--json", "--project", str(folder)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    assert copy()[0] == 2
    storage = {"database": servers.storage["database"] + "?options=-c%20timezone%3DAsia/Shanghai"}
    Router.load(folder).close()  # which encrypts the file with a key of its own
    (folder / "reach.yaml").write_text(json.dumps({"storage": storage | {"key": "k" * 32}}))
    Router.load(folder).close()
    assert "reach storage copy" in caplog.text
    status, out, _ = copy()
    assert (status, json.loads(out)["copied"]["keys"]) == (0, 2)
    caplog.clear()
    assert "already been copied" in copy()[2]
    assert_whole(folder)
    assert "reach storage copy" not in caplog.text
    with Router.load(folder) as router:
        assert f"{router.audit.show(APPROVED)[0].created_at:%H:%M}" == "05:59"


def test_a_dismissed_request_with_a_decimal_stays_dismissed(folder):
    with closing(sqlite3.connect(folder / ".reach/reach.db")) as database, database:
        database.execute("UPDATE audit SET text = 'show order 1.5 or 2.5' WHERE id = 1")
        database.execute("UPDATE audit SET error_code = 'not_routed', decision = '{}' WHERE id = 1")
        database.execute("INSERT INTO dismissals VALUES ('default', ?)", [digest("showorder15or25")])
        database.execute("DELETE FROM feedback")
    with Router.load(folder) as router:
        dismissed = read_inbox(router, Caller(roles=["admin"]), 0, dismissed=True).items
    assert [item.decision.text for item in dismissed] == ["show order 1.5 or 2.5"]
