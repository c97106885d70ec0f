import pytest

NOW = "2026-03-11T10:00:00+08:00"


def test_a_decision_is_the_routers_own(served_shop):
    text = "show the paid orders of user 7 from last week"
    response = served_shop.client("admin").post("/v1/route", json={"text": text, "now": NOW, "top_n": 2})
    decision = response.json()
    assert response.status_code == 200
    assert response.headers["x-request-id"] == decision["request_id"]
    assert (decision["status"], decision["tool"]) == ("ready", "order.query")
    assert decision["arguments"] == {
        "userId": "7", "status": "paid", "startDate": "2026-03-02", "endDate": "2026-03-08",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("role", "body", "status", "code"),
    [
        ("viewer", {"tool": "order.query", "arguments": {"userId": 7}}, 200, None),
        ("viewer", {"tool": "refund.create", "roles": ["admin"]}, 403, "forbidden"),
        ("admin", {"tool": "order.qurey"}, 404, "unknown_tool"),
        ("admin", {"tool": "order.query", "arguments": {}}, 422, "invalid_arguments"),
        ("admin", {"tool": "order.query", "arguments": [7]}, 422, "invalid_arguments"),
        ("admin", {"tool": "order.query", "argumnets": {"userId": 7}}, 422, "invalid_request"),
    ],
)
def test_the_status_of_a_call(served_shop, role, body, status, code):
    response = served_shop.client(role).post("/v1/tools/execute", json=body)
    assert (response.status_code, (response.json()["error"] or {}).get("code")) == (status, code)


def test_every_route_is_described_and_needs_a_key(served_shop):
    document = served_shop.client("viewer").get("/openapi.json").json()
    stranger = served_shop.client()
    answers = {
        path: stranger.request(method, path).status_code
        for path, methods in document["paths"].items()
        for method in methods
    }
    assert answers.pop("/healthz") == 200
    assert set(answers.values()) == {401}
    assert {"/v1/route", "/v1/ask", "/v1/tools", "/v1/tools/execute", "/v1/tools/search"} <= set(answers)


def test_the_public_routes(served_shop):
    document = served_shop.client("viewer").get("/openapi.json").json()
    routes = {f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods}
    posts = """route resume ask feedback explain reload tools/execute tools/search tools/register plans/check
        plans/run approvals/{reference}/approve approvals/{reference}/reject audit/{request_id}/resolve jobs
        jobs/{job_id}/cancel jobs/{job_id}/resume jobs/{job_id}/resolve callbacks/{token}
        references/{reference}/renew"""
    gets = """tools tools/{tool} references/{reference} approvals audit audit/stats audit/{request_id} jobs
        jobs/{job_id} jobs/{job_id}/events jobs/{job_id}/history whoami status"""
    assert {route for route in routes if "/console" not in route} == {
        *(f"POST /v1/{path}" for path in posts.split()),
        *(f"GET /v1/{path}" for path in gets.split()),
        *("DELETE /v1/tools/{tool}", "GET /healthz", "GET /metrics"),
    }


def test_a_decision_that_is_handed_back_is_checked_again(served_shop):
    made_up = {"status": "needs_input", "tool": "made.up", "text": "show it", "missing": ["id"]}
    admin = served_shop.client("admin")
    response = admin.post("/v1/ask", json={"text": "7", "after": made_up})
    assert (response.status_code < 500, response.json()["ok"]) == (True, False)
    assert "made.up" not in admin.get("/metrics").text
