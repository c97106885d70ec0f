import json

import pytest

from reach_router import Caller, Router, StorageError
from reach_router.core.decision import Decision, Origin, Trace
from reach_router.core.settings import AuditSettings
from reach_router.execution.audit import writing as audit

TEXT = {"type": "string"}
SECRET = "hunter2-9911"


def test_every_ask_and_call_leaves_a_row_and_routing_none(shop_folder, audit_rows):
    router = Router.load(shop_folder)
    router.route("show order 880123")
    assert not (shop_folder / ".reach/reach.db").exists()
    results = [
        router.ask("show order 880123"),
        router.ask("how tall is a giraffe"),
        router.call("absent"),
        router.call("order.get", {"orderId": "x"}),
        router.call("order.cancel", {"orderId": 880123}, caller=Caller("bot", "acme", ["guest"], "c1")),
    ]
    rows = audit_rows(shop_folder)
    codes = [None, "not_routed", "unknown_tool", "invalid_arguments", "forbidden"]
    assert [result.error and result.error.code for result in results] == codes
    assert [row["error_code"] for row in rows] == codes
    assert [row["request_id"] for row in rows] == [result.request_id for result in results]
    assert (rows[0]["text"], rows[0]["outcome"], rows[0]["total"]) == ("show order 880123", "ok", 1)
    assert json.loads(rows[0]["arguments"]) == {"orderId": "880123"}
    who = [rows[-1][key] for key in ("agent", "tenant", "roles", "conversation", "tool")]
    assert who == ["bot", "acme", '["guest"]', "c1", "order.cancel"]
    assert router.call("order.get", {"orderId": 880123}).data[0]["status"] == "paid"


def test_a_write_is_on_record_before_it_runs(project, audit_rows):
    code = """
import contextlib, pathlib, sqlite3
def run():
    with contextlib.closing(sqlite3.connect(pathlib.Path(__file__).parent / ".reach/reach.db")) as database:
        return database.execute("SELECT outcome FROM audit").fetchall()
"""
    assert project(code, effect="write").call("job").data == [["started"]]
    assert [row["outcome"] for row in audit_rows()] == ["ok"]


def test_a_write_that_cannot_be_recorded_does_not_run(project, tmp_path):
    router = project("def run(): open(__file__ + '.ran', 'w').close()", effect="write")
    (tmp_path / ".reach/reach.db").write_text("not a database" * 100)
    with pytest.raises(StorageError, match=r"reach\.db"):
        router.call("job")
    assert not (tmp_path / "jobs.py.ran").exists()


def test_sensitive_values_stay_out(project, audit_rows):
    router = project(
        "def run(**given): raise ValueError(given)",
        {
            "user": TEXT,
            "password": TEXT | {"minLength": 3},
            "card": {"type": "object", "properties": {"pin": TEXT}},
        },
        sensitive=["password", "card.pin"],
        description="Log in with a password",
        examples=[{"text": 'log in with password "abc123"', "arguments": {"password": "abc123"}}],
    )
    given = [{"password": SECRET}, {"pasword": SECRET}, {"card": {"pin": SECRET}}, {"card": SECRET}]
    results = [router.call("job", {"user": "mira"} | arguments) for arguments in given]
    results += [router.ask(f'log in with password "{SECRET}"'), router.ask(f"giraffe {SECRET}")]
    rows = audit_rows()
    assert json.loads(rows[0]["arguments"]) == {"user": "mira", "password": "[redacted]"}
    assert rows[4]["text"].startswith("log in with password")
    assert SECRET not in str(rows) + str([result.error for result in results[:5]])


def test_a_trail_in_memory_stays_small(monkeypatch):
    monkeypatch.setattr("reach_router.storage.journal.ROWS_KEPT_IN_MEMORY", 2)
    router = Router()
    for name in "abcd":
        router.call(name)
    with router._live.database.transaction() as connection:
        assert connection.exec_driver_sql("SELECT tool FROM audit").scalars().all() == ["c", "d"]


def test_a_secret_that_an_answer_replaced_stays_out(project, audit_rows):
    router = project(
        "def run(pin): return 'in'",
        {"pin": {"type": "string", "pattern": "^[0-9]{6}$"}},
        sensitive=["pin"],
        description="Check a pin",
        examples=[{"text": "check pin 123456", "arguments": {"pin": "123456"}}],
    )
    result = router.ask("what about 918273", after=router.route("check pin 554433"))
    assert (result.ok, result.decision.arguments) == (True, {"pin": "918273"})
    assert "554433" not in str(audit_rows()[0]["text"])


@pytest.mark.parametrize(
    ("text", "words", "source", "stored"),
    [
        ("use key pa55!word now", "pa55", "tagger", "use key [redacted] now"),
        ("use key x-pa55, PA55", "pa55", "tagger", "use key [redacted] [redacted]"),
        ("密码是pa55请登录", "pa55", "tagger", "密码是[redacted]请登录"),
        ("use key pa55", "", "llm", None),
        ("use the usual key", "", "rule", "use the usual key"),
    ],
)
def test_a_secret_that_was_bound_in_part_or_from_unknown_words(project, text, words, source, stored):
    catalog = project("", {"key": TEXT}, sensitive=["key"]).tools
    origin = Origin(words=words, start=text.index(words), end=text.index(words) + len(words), source=source)
    decision = Decision(status="ready", tool="job", text=text, trace=Trace(arguments={"key": origin}))
    assert audit._storable_text(catalog, decision, AuditSettings()) == stored


def test_what_is_stored_for_a_call_is_bounded_and_refusals_use_up_the_rate(shop_folder, audit_rows):
    router, viewer, huge = Router.load(shop_folder), Caller("v", roles=["viewer"]), "x" * 1_000_000
    arguments = {"orderId": "880123", "reason": huge, "more": {str(n): [n] * 50 for n in range(500)}}
    codes = [router.call("order.cancel", arguments, caller=viewer).error.code for _ in range(31)]
    assert codes == ["forbidden"] * 30 + ["rate_limited"]
    assert router.ask("cancel order 880123", caller=viewer).error.code == "rate_limited"
    assert router.call("order.get", {"orderId": "880123"}, caller=viewer).ok
    codes = [router.call("order.get", {huge: 1}, caller=viewer).error.code for _ in range(30)]
    assert codes == ["invalid_arguments"] * 29 + ["rate_limited"]
    rows = audit_rows(shop_folder)
    assert max(len(json.dumps(row)) for row in rows) < 4_000
    assert json.loads(rows[0]["arguments"])["orderId"] == "880123"


def test_a_large_argument_is_sent_whole_and_recorded_in_part(project, audit_rows):
    router = project("def run(text): return len(text)", {"text": TEXT}, effect="write")
    assert router.call("job", {"text": "x" * 1_000_000}).data == 1_000_000
    [row] = audit_rows()
    assert len(row["arguments"]) < 33_000 and "1,000,000 characters" in row["arguments"]
