"""What policy must hold to without being asked."""

import json

import pytest

from reach_router import Caller, ProjectError, Router

CLERK = Caller("mira", "acme", ["clerk"])
SUPPORT = Caller("mira", roles=["support"])
NUMBER = {"type": "number"}
LINE = {"type": "object", "properties": {"sku": {"type": "string"}}}


def code(result):
    return result.error.code if result.error else "ok"


@pytest.mark.parametrize(
    ("entry", "arguments"),
    [
        ({"when": "args.amount <= 100"}, {"amount": 1, "Amount": 9999}),
        ({"pin": {"owner": "caller.agent"}}, {"owner_id": "bob"}),
        ({"pin": {"scope.tenant": "caller.tenant"}}, {"scope": {"Tenant": "globex"}}),
        ({}, {"anything": None}),
    ],
)
def test_an_undeclared_argument_is_refused(echo, entry, arguments):
    result = echo(entry).call("echo", arguments, caller=CLERK)
    assert code(result) == "invalid_arguments"
    assert "no such parameter" in result.error.message


@pytest.mark.parametrize(
    ("schema", "taken", "refused"),
    [
        ({}, {}, {"b": 1}),
        ({"properties": {"a": NUMBER}, "additionalProperties": True}, {"b": {"c": 1}}, None),
        ({"additionalProperties": LINE}, {"b": {"sku": "x"}}, {"b": {"SKU": "x"}}),
        ({"patternProperties": {"^x-": NUMBER}}, {"x-a": 1}, {"y-a": 1}),
        ({"properties": {"free": {"type": "object"}}}, {"free": {"any": {"thing": 1}}}, {"other": {}}),
        ({"properties": {"a": {"items": LINE}}}, {"a": [{"sku": "x"}]}, {"a": [{"sku": "x"}, {"price": 0}]}),
        ({"anyOf": [{"$ref": "#/$defs/l"}], "$defs": {"l": LINE}}, {"sku": "x"}, {"b": 1}),
        ({"if": {"required": ["a"]}, "then": {"properties": {"b": NUMBER}}}, {"a": 1, "b": 1}, {"c": 1}),
    ],
)  # fmt: skip
def test_what_a_schema_declares(echo, schema, taken, refused):
    router = echo(parameters={"type": "object"} | schema)
    assert router.call("echo", taken).data == taken
    assert refused is None or code(router.call("echo", refused)) == "invalid_arguments"


def test_an_open_schema_takes_no_look_alike_of_a_restricted_argument(echo):
    schema = {"type": "object", "properties": {"amount": NUMBER}, "additionalProperties": True}
    router = echo({"when": "args.amount <= 100"}, parameters=schema)
    assert router.call("echo", {"amount": 1, "memo": "x"}, caller=CLERK).ok
    assert code(router.call("echo", {"amount": 1, "Amount": 9999}, caller=CLERK)) == "invalid_arguments"


def test_a_row_filter_alone_cannot_stand_for_a_write(echo):
    rows = {"rows": "row.owner == caller.agent"}
    for idle in ({}, {"tools": ["e*"]}, {"when": "caller.tenant == 'acme'"}):
        with pytest.raises(ProjectError, match=r"echo has written by then.*`pin` or `when`"):
            echo(rows | idle, effect="write")
    for guard in ({"pin": {"owner": "caller.agent"}}, {"when": "args.owner == caller.agent"}):
        assert echo(rows | guard, effect="write").call("echo", {"owner": "mira"}, caller=CLERK).ok


MINE, THEIRS = {"owner": "mira", "phone": "5550001"}, {"owner": "omar", "phone": "5550002"}


def screened(echo, entry, reply):
    router = echo(entry, parameters={"type": "object", "properties": {"result": {}}})
    return (router.call("echo", {"result": reply}, caller=CLERK).data or {}).get("result")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps([MINE]), '[{"owner": "mira", "phone": "***"}]'),
        (json.dumps(json.dumps(MINE)), json.dumps('{"owner": "mira", "phone": "***"}')),
        ('Found [1]:\n{"PHONE": 5}\n{"a":1}\nDone', 'Found [1]:\n{"PHONE": "***"}\n{"a":1}\nDone'),
        ('{"\\u0070hone": 5}', '{"phone": "***"}'),
        ('{"card": "{\\"number\\": 4}"}', '{"card": "{\\"number\\": \\"***\\"}"}'),
        (json.dumps(MINE)[:-3], "***"),
        (repr(MINE), "***"),
        ('{"a":1.10,  "b": "phone"} {not json', '{"a":1.10,  "b": "phone"} {not json'),
    ],
)
def test_masks_reach_into_json_that_comes_as_text(echo, text, expected):
    assert screened(echo, {"mask": ["phone", "card.number"]}, text) == expected


@pytest.mark.parametrize("rows", ["row.owner == caller.agent", "!has(row.owner) || row.owner == 'mira'"])
def test_row_filters_reach_into_json_that_comes_as_text(echo, rows):
    assert json.loads(screened(echo, {"rows": rows}, json.dumps([MINE, THEIRS]))) == [MINE]
    each = screened(echo, {"rows": rows}, [json.dumps(MINE), json.dumps(THEIRS)])
    assert "5550001" in str(each) and "5550002" not in str(each)


DENY = "policy: [{role: support, tools: [order.get], deny: true}]"


def verdict(router):
    with pytest.raises(ProjectError):
        router.reload()
    return code(router.call("order.get", {"orderId": "880123"}, caller=SUPPORT))


@pytest.mark.parametrize("broken", ["index/new.yaml", "rules/new.yaml", "reach.yaml"])
def test_policy_applies_while_another_file_is_broken(shop_folder, broken):
    with Router.load(shop_folder) as router:
        (shop_folder / broken).write_text("a: [")
        (shop_folder / "rules/deny.yaml").write_text(DENY)
        assert verdict(router) == "forbidden"
        router.register({"tool": "ping", "description": "Ping"})
        assert router.explain("order.get", caller=SUPPORT).verdict == "forbidden"
        (shop_folder / "rules/deny.yaml").unlink()
        assert verdict(router) == "ok"


def test_a_broken_policy_file_lifts_nothing_and_still_denies(shop_folder):
    deny, policy = shop_folder / "rules/deny.yaml", shop_folder / "rules/policy.yaml"
    with Router.load(shop_folder) as router:
        policy.write_text("policy: [")
        assert verdict(router) == "ok"
        deny.write_text(DENY.replace("}]", "}, {role: support, tools: ['*']}, {role: x}]"))
        assert verdict(router) == "forbidden"
        assert router.explain("payment.query", caller=SUPPORT).verdict == "forbidden"
        deny.write_text(DENY.replace("policy", "polcy"))
        assert verdict(router) == "forbidden"
        deny.unlink()
        policy.write_text(DENY[:-1])  # it has moved, to a file that cannot be read
        assert verdict(router) == "forbidden"
