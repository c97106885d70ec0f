import json

import pytest

from reach_router import Caller, ProjectError, Router

CLERK = Caller("mira", "acme", ["clerk"])
BOTH = Caller("mira", "acme", ["clerk", "auditor"])
SMALL = {"when": "args.amount <= 500"}


def code(result):
    return result.error.code if result.error else "ok"


@pytest.mark.parametrize(
    ("entries", "amount", "expected"),
    [
        ([], 1, "forbidden"),
        ([{}], 1, "ok"),
        ([{"role": "other"}], 1, "forbidden"),
        ([{"role": ["other", "clerk"], "tools": "e*"}], 1, "ok"),
        ([{"tenant": "acme"}], 1, "ok"),
        ([{"tenant": ["globex"]}], 1, "forbidden"),
        ([{}, {"deny": True}], 1, "forbidden"),
        ([{}, {"deny": True, "tenant": "globex"}], 1, "ok"),
        ([SMALL], 500, "ok"),
        ([SMALL], "500.5", "forbidden"),
        ([SMALL], None, "forbidden"),
        ([SMALL, {"when": "args.amount > 900"}], 901, "ok"),
        ([{}, SMALL | {"deny": True}], 500, "forbidden"),
        ([{}, SMALL | {"deny": True}], 501, "ok"),
        ([{}, SMALL | {"deny": True}], None, "forbidden"),
        ([{}, {"when": "args.amout > 0"}], 1, "forbidden"),
        ([{"when": "args.amount"}], 1, "forbidden"),
        ([{"when": "args.currency == 'CNY' && caller.agent == 'mira'"}], 1, "ok"),
        ([{"when": "calr.agent == 'mira'"}], 1, "forbidden"),
        ([{"approval": {"role": "boss", "when": "args.amout > 9"}}], 1, "forbidden"),
    ],
)
def test_who_may_call(echo, entries, amount, expected):
    router = echo(*entries)
    assert code(router.call("echo", {"amount": amount}, caller=CLERK)) == expected
    assert router.call("echo", {"amount": amount}).ok


def test_a_forbidden_tool_does_not_show_its_schema(echo):
    router = echo()
    for arguments in ({"currency": "EUR"}, [1]):
        error = router.call("echo", arguments, caller=CLERK).error
        assert (error.code, "CNY" in error.message) == ("forbidden", False)
    assert "echo'" not in router.call("ecko", caller=CLERK).error.message


def test_overlapping_entries_add_up(echo):
    router = echo(
        {"mask": ["owner"], "rate": "2/second"},
        {"role": "auditor", "mask": "shop", "rate": "100 per 5 minutes"},
        {"rate": "1/day", "when": "args.amount > 9"},
    )
    given = {"owner": "x", "shop": 3, "amount": 1}
    assert router.call("echo", given, caller=BOTH).data == {"owner": "***", "shop": "***", "amount": 1}
    rates = [router.explain("echo", given, caller=caller).rate for caller in (CLERK, BOTH, None)]
    assert rates == ["2/second", "100/300 seconds", None]


def test_pinned_arguments(echo):
    router = echo({"pin": {"owner": "caller.agent", "scope.tenant": "caller.tenant"}})
    pinned = {"owner": "mira", "scope": {"tenant": "acme"}}
    assert router.call("echo", caller=CLERK).data == router.call("echo", pinned, caller=CLERK).data == pinned
    for other in ({"owner": "omar"}, {"scope": {"tenant": "globex"}}, {"scope": "globex"}):
        assert code(router.call("echo", other, caller=CLERK)) == "forbidden"


def test_a_pin_takes_the_type_of_its_parameter_or_denies(echo):
    router = echo({"pin": {"shop": "caller.tenant"}})
    assert router.call("echo", {"shop": "7"}, caller=Caller("a", "7", ["clerk"])).data["shop"] == 7
    assert code(router.call("echo", caller=CLERK)) == "forbidden"
    assert code(echo({"pin": {"owner": "caller.conversation"}}).call("echo", caller=CLERK)) == "forbidden"
    clash = echo({"pin": {"owner": "caller.agent"}}, {"pin": {"owner": "caller.tenant"}})
    assert code(clash.call("echo", caller=CLERK)) == "forbidden"


OURS, THEIRS = {"tenant": "acme", "lines": [{"sku": 1}]}, {"tenant": "globex"}


def replying(reply, entry):
    tool = {"tool": "get", "description": "Get", "execution": {"type": "python", "function": "json:loads"}}
    tool |= {"effect": "read", "parameters": {"properties": {"s": {}}}}
    router = Router([tool], policy=[{"role": "clerk", "tools": ["get"]} | entry])
    return router.call("get", {"s": json.dumps(reply)}, caller=CLERK)


@pytest.mark.parametrize(
    ("reply", "seen"),
    [
        ([OURS, THEIRS, {"id": 1}, "text"], [OURS]),
        (OURS, OURS),
        (THEIRS, None),
        ({"id": 1, "note": "no tenant"}, None),
        ("globex", None),
        ({"count": 2, "page": {"items": [OURS, THEIRS]}, "top": THEIRS}, {"page": {"items": [OURS]}}),
        ({"tenant": "acme", "items": [OURS, THEIRS]}, {"tenant": "acme", "items": [OURS]}),
    ],
)
def test_row_filters(reply, seen):
    result = replying(reply, {"rows": "row.tenant == caller.tenant", "mask": ["nothing"]})
    assert (result.ok, result.data) == (True, seen)


def test_masks_at_any_depth():
    reply = {
        "Phone": 1,
        "a": [[{"phone": {"b": 2}}]],
        "card": [{"number": 3}],
        "x.card.number": 4,
        "number": 5,
    }
    assert replying(reply, {"mask": ["phone", "card.number"]}).data == {
        "Phone": "***", "a": [[{"phone": "***"}]], "card": [{"number": "***"}], "x.card.number": "***",
        "number": 5,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("entry", "quoted"),
    [({"mask": ["email"]}, True), ({"mask": ["phone"]}, False), ({"rows": "true"}, False)],
)
def test_an_error_that_may_quote_what_is_withheld(echo, entry, quoted):
    zone = {"type": "python", "function": "zoneinfo:ZoneInfo"}
    router = echo(entry, execution=zone, parameters={"properties": {"key": {}}})
    error = router.call("echo", {"key": "phone 5550101"}, caller=CLERK).error
    assert (error.code, "5550101" in error.message) == ("business", quoted)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"when": "args.amount >"}, "not a CEL expression"),
        ({"when": None}, "'when' has no value"),
        ({"rate": "often"}, "not a rate"),
        ({"rate": "0/minute"}, "greater than 0"),
        ({"tools": ["ehco"], "deny": True}, "did you mean 'echo'"),
        ({"tools": []}, "needs `tools`"),
        ({"masks": ["a"]}, "did you mean 'mask'"),
        ({"pin": {"ownr": "caller.agent"}}, "did you mean 'owner'"),
        ({"deny": True, "mask": ["a"]}, "takes no `mask`"),
        ({"role": "admin", "deny": True}, "cannot be restricted"),
        ({"role": "*", "deny": True}, "not globs"),
        ({"approval": True}, "name the role"),
        ({"approval": {"role": "a", "wen": "true"}}, "did you mean 'when'"),
    ],
)
def test_a_mistaken_entry_is_refused(echo, entry, cause):
    with pytest.raises(ProjectError, match=rf"policy\[0\]: .*{cause}"):
        echo(entry)


def test_an_entry_may_await_its_tool(echo):
    router = echo({"tools": ["later"]})
    router.register(router.tools["echo"].model_copy(update={"id": "later"}))
    assert (code(router.call("later", caller=CLERK)), code(router.call("echo", caller=CLERK))) == (
        "ok",
        "forbidden",
    )


def test_explain_names_the_entry_that_decided(echo):
    router = echo(
        {}, {"deny": True, "when": "args.amount > 9"}, {"approval": "boss", "when": "args.amount > 5"}
    )
    found = [router.explain("echo", {"amount": amount}, caller=CLERK) for amount in (1, 6, 10)]
    assert [(one.verdict, one.entry) for one in found] == [
        ("allowed", "policy[0]"), ("approval_required", "policy[2]"), ("forbidden", "policy[1]"),
    ]  # fmt: skip
    assert router.explain("echo", caller=CLERK).verdict == "conditional"
    assert "there is no 'amount'" in router.explain("echo", {}, caller=CLERK).reason
    assert router.explain("echo", caller=Caller()).entry is None
