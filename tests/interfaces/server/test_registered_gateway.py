import sqlite3
from contextlib import closing

URL = "sqlite:///shop.db"


def test_a_registered_gateway_reads_for_the_key_and_only_from_an_allowed_database(serve, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE t (id, owner); INSERT INTO t VALUES (1, 'acme'), (2, 'default')")
    for name in ("index", "rules"):
        (tmp_path / name).mkdir()
    (tmp_path / "rules/policy.yaml").write_text("policy: [{role: analyst, tools: ['*']}]")
    (tmp_path / "reach.yaml").write_text(f"registration: {{databases: ['{URL}']}}")
    served = serve(tmp_path)
    admin, analyst = served.client("admin"), served.client("analyst", tenant="acme")

    def register(**keys):
        tables = {"t": {"columns": ["id"], "where": "owner = :tenant"}}
        execution = {"type": "sql", "url": URL, "tables": tables} | keys
        tool = {"tool": "sql", "description": "Query", "execution": execution}
        return admin.post("/v1/tools/register", json=tool).status_code

    def query(sql):
        return analyst.post("/v1/tools/execute", json={"tool": "sql", "arguments": {"query": sql}})

    assert register(url="sqlite:///.reach/reach.db") == 403
    assert register(tables={"t": {"columns": ["id"], "where": "1; DROP TABLE t"}}) == 422
    assert register() == 200
    assert query("SELECT * FROM t").json()["data"] == [{"id": 1}]
    assert query("SELECT owner FROM t").status_code == 403
    listing = analyst.get("/v1/tools").text
    assert ("t(id)" in listing, ":tenant" in listing) == (True, False)
