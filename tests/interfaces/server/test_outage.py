READ = {"tool": "order.get", "arguments": {"orderId": "880123"}}
WRITE = {"tool": "refund.create", "arguments": {"orderId": "880123", "amount": 5}}


def test_without_its_database_a_server_reads_refuses_writes_and_recovers(
    serve, shop_folder, postgres_server, until
):
    (shop_folder / "reach.yaml").write_text(f"storage: {{database: '{postgres_server.new_database()}'}}")
    admin = serve(shop_folder).client("admin")
    assert admin.post("/v1/tools/execute", json=READ).is_success
    postgres_server.stop()
    try:
        until(lambda: admin.get("/v1/status").json()["problems"])
        assert admin.post("/v1/ask", json={"text": "show order 880123"}).json()["ok"]
        for path, body in (
            ("tools/execute", WRITE),
            ("jobs", WRITE),
            ("tools/register", {"tool": "a", "description": "A"}),
        ):
            refused = admin.post(f"/v1/{path}", json=body)
            assert (refused.status_code, refused.json()["error"]["code"]) == (503, "unavailable")
    finally:
        postgres_server.start()
    until(lambda: not admin.get("/v1/status").json()["problems"])
    assert admin.post("/v1/tools/execute", json=WRITE).json()["ok"]
    assert admin.get("/v1/tools/a").status_code == 404
