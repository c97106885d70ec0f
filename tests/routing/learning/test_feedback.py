import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reach_router import Caller, InputError, Router
from reach_router.routing import tenants

TWIN, OTHER_TWIN = "let t_11 be the twin of t_22", "let t_33 be the twin of t_44"
RIGHT = {"source": "t_22", "target": "t_11"}
SECRET = "hunter2-9911"
LOGIN = {
    "tool": "login",
    "description": "Log in with a password",
    "parameters": {
        "type": "object",
        "properties": {"user": {"type": "string"}, "password": {"type": "string"}},
    },
    "sensitive": ["password"],
    "examples": [{"text": 'log in with password "abc123"', "arguments": {"password": "abc123"}}],
    "execution": {"type": "python", "function": "builtins:dict"},
}


def rows(folder, query):
    with closing(sqlite3.connect(folder / ".reach/reach.db")) as database:
        return database.execute(query).fetchall()


def stages(router, text, count):
    return [router.ask(text.format(number)).decision.stage for number in range(11, 11 + count)]


def test_one_correction_holds_after_a_restart(load, teach):
    teach(load(), TWIN, "table.copy", **RIGHT)
    assert load().ask(OTHER_TWIN).data == {"source": "t_44", "target": "t_33"}


def test_a_read_needs_two_successes_and_a_write_feedback(router):
    for _ in range(3):
        assert router.route("list orders of user 7").stage == "retrieval"
    assert stages(router, "list orders of user {}", 3) == ["retrieval", "retrieval", "template"]
    assert stages(router, "copy table from t_{} to t_2", 3) == ["retrieval"] * 3
    result = router.ask("copy table from t_1 to t_2")
    assert result.ok
    router.feedback(result.request_id, correct=True)
    assert stages(router, "copy table from t_{} to t_2", 1) == ["template"]


def test_a_failed_call_is_no_success(tools):
    tools[2]["execution"]["function"] = "builtins:len"
    assert stages(Router(tools), "list orders of user {}", 3) == ["retrieval"] * 3


@pytest.mark.parametrize("asks_before", [0, 2])
def test_negative_feedback_retires_for_good(router, asks_before):
    stages(router, "list orders of user {}", asks_before)
    router.feedback(router.ask("list orders of user 7").request_id, correct=False)
    assert stages(router, "list orders of user {}", 4) == ["retrieval"] * 4
    router.feedback(router.ask("list orders of user 7").request_id, correct=True)
    assert stages(router, "list orders of user {}", 1) == ["template"]


def test_a_second_correction_replaces_the_first(load, teach, tmp_path):
    router = load()
    first = teach(router, TWIN, "table.copy", **RIGHT)
    second = teach(router, OTHER_TWIN, "table.copy", source="t_33", target="t_44")
    assert second.retired == [first.activated]
    assert router.route(TWIN).arguments == {"source": "t_11", "target": "t_22"}
    assert rows(tmp_path, "SELECT text FROM examples") == [(OTHER_TWIN,)]
    verdict, text, changes = rows(tmp_path, "SELECT verdict, text, changes FROM feedback")[-1]
    assert (verdict, text) == ("corrected", OTHER_TWIN)
    assert json.loads(changes)[0] == {"parameter": "source", "from": "t_44", "to": "t_33"}


def test_a_correction_of_the_tool_alone_binds_the_arguments(router):
    router.feedback(router.ask("the haul of user 7").request_id, tool="order.query")
    decision = router.route("the haul of user 8")
    assert (decision.stage, decision.tool, decision.arguments) == ("template", "order.query", {"userId": "8"})


def test_a_waived_condition_and_an_answer_are_not_learned(router):
    asked = router.route("copy table from t_1 to t_2 if it is empty")
    done = router.ask("yes", after=asked)
    assert done.ok
    assert "condition" in router.feedback(done.request_id, correct=True).note
    answered = router.ask("7", after=router.route("list the orders"))
    assert answered.ok
    assert router.feedback(answered.request_id, correct=True).activated is None


def test_a_changed_schema_suspends(load, teach, tools):
    router = load()
    teach(router, TWIN, "table.copy", **RIGHT)
    tools[0]["parameters"]["properties"]["force"] = {"type": "boolean"}
    load()
    router.reload()
    assert router.route(OTHER_TWIN).stage == "retrieval"
    del tools[0]["parameters"]["properties"]["force"]
    assert load().route(OTHER_TWIN).stage == "template"
    del tools[0]
    assert load().route(OTHER_TWIN).tool != "table.copy"


def test_tenants_and_callers_are_kept_apart(router, teach):
    ann, bob, other = (Caller(*who, ["admin"]) for who in [("ann", "acme"), ("bob", "acme"), ("ann", "zeta")])
    taught, like = "the whole haul of shopper 7", "what a haul shopper 8 has"
    before = router.route(like, caller=other)
    teach(router, taught, "order.query", ann, userId=7)
    assert router.route(taught, caller=bob).stage == "template"
    assert router.route(taught, caller=other).stage == "retrieval"
    for_ann, for_bob = router.route(like, caller=ann), router.route(like, caller=bob)
    assert for_ann.candidates[0].tool == "order.query"
    assert for_ann.confidence == for_bob.confidence > before.confidence
    assert (for_ann.trace.nearest_example, for_bob.trace.nearest_example) == (taught, None)
    assert router.route(like, caller=other).confidence == before.confidence
    assert not router.tools["order.query"].examples
    with pytest.raises(InputError, match="no `ask`"):
        router.feedback(router.ask(taught, caller=ann).request_id, correct=False, caller=other)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "needs correct"),
        ({"correct": True, "tool": "pay"}, "both"),
        ({"tool": "table.cpy"}, "did you mean 'table.copy'"),
        ({"tool": "table.copy", "arguments": {"sorce": "a"}}, "did you mean 'source'"),
        ({"tool": "pay", "arguments": {"amount": 1e9}}, "amount"),
        ({"tool": "pay", "arguments": [1]}, "JSON object"),
        ({"tool": "pay", "arguments": {"amount": float("nan")}}, "not JSON"),
        ({"correct": True, "caller": Caller(roles=["support"])}, "admin"),
    ],
)
def test_bad_feedback_changes_nothing(load, tmp_path, given, message):
    router = load()
    with pytest.raises(InputError, match=message):
        router.feedback(router.ask(TWIN).request_id, **given)
    assert not rows(tmp_path, "SELECT * FROM feedback") + rows(tmp_path, "SELECT * FROM templates")


def test_only_ask_can_be_given_feedback(router):
    for request_id in (router.route(TWIN).request_id, router.call("pay").request_id, "\ud800"):
        with pytest.raises(InputError, match="no `ask`"):
            router.feedback(request_id, correct=True)


@pytest.mark.parametrize("restart", [False, True])
def test_secrets_are_learned_around_and_never_stored(load, tools, tmp_path, restart):
    tools.append(LOGIN)
    router = load()
    odd = f"open sesame u_1 {SECRET}"
    ready, unrouted = router.ask(f'log in with password "{SECRET}"'), router.ask(odd)
    router = load() if restart else router
    correction = {"tool": "login", "arguments": {"user": "u_1", "password": SECRET}}
    if restart:
        assert "`text`" in router.feedback(unrouted.request_id, **correction).note
    assert router.feedback(unrouted.request_id, **correction, text=odd if restart else None).activated
    assert router.feedback(ready.request_id, correct=True).activated
    assert router.route("open sesame u_2 x-77").arguments == {"user": "u_2", "password": "x-77"}
    assert router.route('log in with password "other"').stage == "template"
    twice = router.ask(f"open up u_1 {SECRET} I repeat {SECRET}")
    assert router.feedback(twice.request_id, **correction).activated is None
    router.route("please log me in")
    assert len(rows(tmp_path, "SELECT * FROM examples")) == 2
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".reach").rglob("*") if file.is_file())
    assert b"open sesame" in stored
    assert b"hunter2" not in stored


def test_the_store_is_bounded(load, teach, tmp_path):
    (tmp_path / "reach.yaml").write_text("templates: {max_templates: 3, max_examples: 2}")
    router = load()
    for word in ["haul", "basket", "spree", "loot", "stash"]:
        teach(router, f"the {word} of shopper 7", "order.query", userId=7)
    assert rows(tmp_path, "SELECT count(*) FROM templates") == [(3,)]
    assert rows(tmp_path, "SELECT count(*) FROM examples") == [(2,)]
    assert [router.route(f"{word} of shopper 8").stage for word in ("haul", "stash")] == [
        "retrieval",
        "template",
    ]


def test_another_process_sees_changes(load, teach, monkeypatch):
    monkeypatch.setattr(tenants, "POLL_SECONDS", 0)
    one, other = load(), load()
    assert other.route(OTHER_TWIN).stage == "retrieval"
    teach(one, TWIN, "table.copy", **RIGHT)
    served = other.ask(OTHER_TWIN)
    assert served.decision.stage == "template"
    other.feedback(served.request_id, correct=False)
    assert one.route(OTHER_TWIN).stage == "retrieval"


def test_feedback_from_many_threads(router, teach):
    def learn(word):
        teach(router, f"the {word} of shopper 7", "order.query", userId=7)
        return router.route(f"the {word} of shopper 8").stage

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(learn, ["haul", "basket", "spree", "loot", "stash", "pile"])) == {"template"}


def test_learning_can_be_switched_off(load, teach, monkeypatch):
    teach(load(), TWIN, "table.copy", **RIGHT)
    monkeypatch.setenv("REACH_TEMPLATES__ENABLED", "false")
    router = load()
    assert router.route(OTHER_TWIN).stage == "retrieval"
    assert stages(router, "list orders of user {}", 3) == ["retrieval"] * 3
