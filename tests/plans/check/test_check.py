from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_router import Caller, Router
from reach_router.core.plan import Plan
from reach_router.plans.check import references
from reach_router.plans.check.check import Checker
from reach_router.routing.intake import clock_at


def schema(required: list[str], **types: str) -> dict[str, Any]:
    return {"type": "object", "properties": {k: {"type": v} for k, v in types.items()}, "required": required}


TOOLS = [
    {"tool": "orders", "description": "List orders", "effect": "read", "result": {"fields": ["id", "amount"]},
     "parameters": schema(["user"], user="integer", status="string")},
    {"tool": "refund", "description": "Refund an order",
     "parameters": schema(["order", "amount"], order="integer", amount="number", note="string")},
    {"tool": "wipe", "description": "Erase everything"},
]  # fmt: skip
POLICY = [
    {"role": "support", "tools": ["orders"]},
    {"role": "support", "tools": ["refund"], "when": "args.amount <= 500"},
]
FIND = {"id": "found", "tool": "orders", "arguments": {"user": 7}}


@pytest.fixture(scope="module")
def faults():
    snapshot = Router(TOOLS, policy=POLICY)._live.snapshot
    checker = Checker(
        snapshot.catalog,
        lambda name: snapshot.binder.knowledge(name).profile,
        snapshot.policy.access(Caller(roles=["support"])),
        clock_at(snapshot.settings, None),
        snapshot.settings.limits,
    )
    return lambda written: checker.read(written)[1]


def refund(**changes: Any) -> dict[str, Any]:
    arguments = {"order": "${item.id}", "amount": "${item.amount}"} | changes.pop("arguments", {})
    return {"id": "pay", "tool": "refund", "forEach": "found", "arguments": arguments} | changes


def test_spellings_give_one_plan():
    plain = Plan.model_validate({"steps": [FIND, refund(when="item.amount > 1", after=["found"])]})
    loose = {
        "Steps": {
            "found": {"call": "orders", "args": {"user": 7}},
            "pay": {"tool": "refund", "for-each": "found", "if": "item.amount > 1", "depends_on": "found",
                    "with": refund()["arguments"]},
        }
    }  # fmt: skip
    assert Plan.model_validate(loose) == plain == Plan.model_validate(plain.written())
    assert Plan.model_validate(plain.model_dump(mode="json")) == plain


@pytest.mark.parametrize(
    "step",
    [
        refund(),
        refund(when="${size(found)} > 0", forEach="${{ steps.found.data }}"),
        refund(forEach="found.filter(o, o.amount > 5).map(o, o)", when="steps['found'].total > 0"),
        refund(arguments={"note": "for ${item.id}, not $${item.id} or {braces}"}),
        refund(forEach=[{"id": 1, "amount": 5}, {"id": 2, "amount": 900}], when="item.amount < 100"),
    ],
)
def test_sound_plans_have_no_fault(faults, step):
    assert faults([FIND, step]) == []


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        (refund(tool="refnd"), "unknown_tool", "did you mean 'refund'"),
        (refund(tool="wipe"), "forbidden", "granted"),
        (refund(arguments={"amount": 501}), "forbidden", "these arguments"),
        (refund(forEach=[{"id": 1, "amount": 5}, {"id": 2, "amount": 900}]), "forbidden", "these arguments"),
        (refund(forEach="fonud"), "unknown_reference", "did you mean 'found'"),
        (refund(when="len(found) > 0"), "unknown_reference", "'size'"),
        (refund(when="inputs.go"), "unknown_reference", "no input 'go'"),
        (refund(when="steps.found.output"), "unknown_reference", "data and total"),
        (refund(arguments={"order": "${item.idd}"}), "unknown_reference", "did you mean 'id'"),
        (refund(arguments={"note": "for {{ item.id }}"}), "unknown_reference", "sent as text"),
        (refund(arguments={"nte": "${item.id}"}), "invalid_argument", "did you mean 'note'"),
        (refund(arguments={"amount": "plenty"}), "invalid_argument", "amount"),
        (refund(arguments={"amount": None}), "missing_argument", "amount is required"),
        (refund(arguments={"note": "${item.id"}), "expression", "closing brace"),
        (refund(when="found >"), "expression", "not a CEL expression"),
        (refund(when="found.all(a, found.all(b, a != b))"), "expression", "loop within a loop"),
        (refund(when="(" * 400 + "true" + ")" * 400), "expression", "limited"),
        (refund(after="pay"), "cycle", "pay → pay"),
        (refund(after="nobody"), "unknown_reference", "no step 'nobody'"),
        (refund(id="found", forEach=[]), "format", "two steps"),
        (refund(id="pay."), "format", "letters, digits"),
        (refund(fro_each="found"), "format", "did you mean 'forEach'"),
        (refund(forEach=[1] * 1001), "limit", "limits.plan_fan_out"),
        (refund(concurrency=999), "limit", "limits.plan_concurrency"),
    ],
)
def test_each_fault_is_found(faults, step, code, words):
    [fault] = faults([FIND, step])
    assert fault.code == code and words in fault.message


def test_faults_come_together(faults):
    plan = {
        "inputs": ["user"],
        "steps": [FIND | {"after": "pay"}, refund(), {"tool": "nothing"}, {"tool": "orders"}],
    }
    codes = {fault.code for fault in faults(plan)}
    assert codes == {"missing_input", "cycle", "unknown_tool", "missing_argument"}


def test_what_is_too_large_is_refused_unread(faults):
    bomb: list[Any] = ["x"]
    for _ in range(12):
        bomb = [bomb] * 10
    assert "limits.plan_steps" in faults([FIND] * 201)[0].message
    assert faults([refund(forEach=bomb)])[0].code == "limit"


def test_inputs_take_fresh_values(faults):
    step = FIND | {"arguments": {"user": "${inputs.user}", "status": "${inputs.status}"}}
    plan = Plan.model_validate({"inputs": ["user", "status"], "optionalInputs": ["status"], "steps": [step]})
    assert [(fault.code, fault.parameter) for fault in faults(plan)] == [("missing_input", "user")]
    assert faults(plan.with_inputs({"user": "7"})) == []
    assert faults(plan.with_inputs({"user": "me"}))[0].code == "invalid_argument"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("${}a.'\" ", max_size=12))
def test_literal_text_stays_text(text):
    assert references.filled(references.literal(text), {"a": 1}) == text
