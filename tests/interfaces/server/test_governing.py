from reach_router import Router


def refund(amount):
    return {"tool": "refund.create", "arguments": {"orderId": "880123", "amount": amount}}


def test_a_question_is_resumed_and_feedback_teaches(office):
    support = office.client("support")
    asked = support.post("/v1/ask", json={"text": "show me the order"})
    assert (asked.status_code, asked.json()["error"]["code"]) == (200, "not_routed")
    decision = support.post("/v1/route", json={"text": "show me the order", "tool": "order.get"}).json()
    resumed = support.post("/v1/resume", json={"decision": decision, "answer": "880123"}).json()
    assert (resumed["status"], resumed["arguments"]) == ("ready", {"orderId": "880123"})
    assert support.post("/v1/ask", json={"text": "880123", "after": decision}).json()["ok"]

    request_id = support.post("/v1/ask", json={"text": "gimme the lowdown on 880123"}).json()["request_id"]
    correction = {"request_id": request_id, "tool": "order.get", "arguments": {"orderId": "880123"}}
    assert office.client("viewer").post("/v1/feedback", json=correction).status_code == 403
    assert support.post("/v1/feedback", json=correction).json()["activated"]
    learned = support.post("/v1/route", json={"text": "gimme the lowdown on 45012"}).json()
    assert (learned["stage"], learned["arguments"]) == ("template", {"orderId": "45012"})


def test_an_approved_call_runs_once_and_its_author_fetches_the_reply(office):
    support, finance = office.client("support"), office.client("finance")
    held = support.post("/v1/tools/execute", json=refund(600))
    reference = held.json()["reference"]
    assert held.status_code == 202
    assert reference in [call["reference"] for call in finance.get("/v1/approvals").json()["approvals"]]
    assert support.post(f"/v1/approvals/{reference}/approve").status_code == 403
    assert finance.post(f"/v1/approvals/{reference}/approve").json()["ok"]
    assert not finance.post(f"/v1/approvals/{reference}/approve").json()["ok"]
    assert support.get(f"/v1/references/{reference}?fields=amount").json()["data"] == [{"amount": 600}]
    assert support.get(f"/v1/references/{reference}", headers={"Reach-Conversation": "b"}).status_code == 404

    reference = support.post("/v1/tools/execute", json=refund(700)).json()["reference"]
    finance.post(f"/v1/approvals/{reference}/reject", json={"reason": "too much"})
    assert "too much" in support.get(f"/v1/references/{reference}").json()["error"]["message"]


def test_an_idempotency_key_returns_the_first_result(office):
    admin, key = office.client("admin"), {"Idempotency-Key": "refund-1"}
    first, again = (admin.post("/v1/tools/execute", json=refund(5), headers=key).json() for _ in range(2))
    assert first["ok"]
    assert again["data"] == first["data"] != admin.post("/v1/tools/execute", json=refund(5)).json()["data"]
    assert admin.post("/v1/tools/execute", json=refund(6), headers=key).status_code == 422


def test_each_caller_sees_its_own_tools_and_records(office):
    viewer, admin = office.client("viewer"), office.client("admin")
    tools = viewer.get("/v1/tools").json()["tools"]
    found = viewer.post("/v1/tools/search", json={"text": "refund an order", "format": "mcp"}).text
    assert "order.get" in [tool["tool"] for tool in tools]
    assert "refund" not in found
    assert not any("execution" in tool for tool in tools)
    assert viewer.get("/v1/tools/refund.create").status_code == 404
    assert admin.get("/v1/tools/refund.create").json()["execution"]["type"] == "sql"

    refused = viewer.post("/v1/tools/execute", json=refund(1)).json()["request_id"]
    admin.post("/v1/tools/execute", json=refund(1))
    assert {record["agent"] for record in viewer.get("/v1/audit").json()["records"]} == {"viewer"}
    assert viewer.get("/v1/audit", params={"agent": "admin"}).status_code == 403
    assert admin.get(f"/v1/audit/{refused}").json()["records"][0]["error_code"] == "forbidden"
    assert office.client("admin", tenant="other").get(f"/v1/audit/{refused}").status_code == 404
    assert viewer.get("/v1/audit/stats").json()["tools"][0]["refused"] == 1


def test_a_write_of_unknown_outcome_is_listed_and_resolved(serve):
    execution = {"type": "python", "function": "asyncio:sleep", "timeoutMs": 20}
    slow = {"tool": "slow", "description": "Wait", "parameters": {"properties": {"delay": {}}}}
    served = serve(Router([slow | {"execution": execution}]))
    admin, finding = served.client("admin"), {"applied": False, "note": "not in the ledger"}
    lost = admin.post("/v1/tools/execute", json={"tool": "slow", "arguments": {"delay": 60}})
    assert (lost.status_code, lost.json()["error"]["code"]) == (502, "outcome_unknown")

    def unknown():
        records = admin.get("/v1/audit", params={"outcome": "outcome_unknown"}).json()["records"]
        return [record["request_id"] for record in records]

    [request_id] = unknown()
    path = f"/v1/audit/{request_id}/resolve"
    assert served.client("viewer").post(path, json=finding).status_code == 403
    assert served.client("admin", tenant="other").post(path, json=finding).status_code == 404
    assert admin.post(path, json=finding).json()["outcome"] == "failed"
    assert admin.post(path, json=finding).status_code == 409
    assert unknown() == []
