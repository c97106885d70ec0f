import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from fastapi import FastAPI

from reach_router import Router
from reach_router.catalog.project import read_project

TEXT = {"type": "string"}


def parameter(name, place, schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


def body(schema, media="application/json", **more):
    return {"requestBody": {"content": {media: {"schema": schema}}, **more}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def api(paths, **more):
    return {"openapi": "3.0.3", "servers": [{"url": "https://books.example/v1/"}], "paths": paths, **more}


@pytest.fixture
def one(bench):
    def one(operation, method="post", path="/books", **more):
        report = bench.report("openapi", bench.write("api.json", api({path: {method: operation}}, **more)))
        assert report["skipped"] == []
        [tool] = bench.tools
        return tool

    return one


def test_a_yaml_document_imports_and_routes(bench):
    source = """\
openapi: 3.1.0
servers: [{url: "https://{region}.books.example", variables: {region: {default: eu}}}]
paths:
  /books/{bookId}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get: {summary: Show a book, description: "With its [author](#a).\\n\\nChange log"}
    put: {operationId: replace book}
    patch: {summary: Rename a book}
    delete: {summary: Delete a book, deprecated: true}
components:
  parameters:
    id: {name: bookId, in: path, schema: {type: integer}, description: Number of the book}
"""
    bench.report("openapi", bench.write("books.yml", source))
    assert {tool.id: tool.effect for tool in bench.tools} == {
        "get_books_by_bookId": "read",
        "replace_book": "idempotent",
        "patch_books_by_bookId": "write",
        "delete_books_by_bookId": "idempotent",
    }
    shown = bench.tools["get_books_by_bookId"]
    assert shown.description == "Show a book. With its author."
    assert shown.execution.options == {"method": "GET", "url": "https://eu.books.example/books/{bookId}"}
    decision = Router.load(bench.project).route("show book 12")
    assert (decision.status, decision.tool, decision.arguments) == ("ready", shown.id, {"bookId": 12})


def test_clashing_names_each_keep_their_place(one):
    parameters = [parameter("id", place) for place in ("query", "header", "path", "cookie")]
    parameters += [
        parameter("tags", "query", {"type": "array"}, explode=False),
        parameter("Accept", "header"),
    ]
    fields = {"properties": {"id": TEXT, "title": TEXT}, "required": ["title"]}
    tool = one({"parameters": parameters, **body(fields)}, path="/books/{id}")
    assert tool.execution.options["send"] == {
        "id_query": {"in": "query", "name": "id"},
        "tags": {"in": "query", "explode": False},
        "id_header": {"in": "header", "name": "id"},
        "id_cookie": {"in": "cookie", "name": "id"},
        "id_body": {"in": "body", "name": "id"},
    }
    assert set(tool.leaves) == {"id", "title", *tool.execution.options["send"]}
    assert tool.parameters["required"] == ["id", "title"]


@pytest.mark.parametrize(
    ("operation", "leaves", "options"),
    [
        (body({"type": "array", "items": TEXT}), ["body"], {"body": "body"}),
        (body({"oneOf": [TEXT, {"type": "integer"}]}), ["body"], {"body": "body"}),
        (body(TEXT, "text/plain"), ["body"], {"body": "body", "contentType": "text/plain"}),
        (body({"allOf": [{"properties": {"a": TEXT}}, {"properties": {"b": TEXT}}]}), ["a", "b"], {}),
        (body({"properties": {"a": TEXT, "id": {"readOnly": True}}, "required": ["id"]}), ["a"], {}),
        (
            body({"properties": {"a": TEXT}}, "multipart/form-data"),
            ["a"],
            {"contentType": "multipart/form-data"},
        ),
    ],
)
def test_bodies(one, operation, leaves, options):
    tool = one(operation)
    assert list(tool.leaves) == leaves
    assert tool.execution.options == {"method": "POST", "url": "https://books.example/v1/books", **options}


def test_a_recursive_schema_is_checked_at_any_depth(one):
    shelf = {"properties": {"name": TEXT, "shelves": {"type": "array", "items": ref("Shelf")}}}
    valid = one(body(ref("Shelf")), components={"schemas": {"Shelf": shelf}}).validator.is_valid
    assert valid({"shelves": [{"shelves": [{"shelves": [{"name": "a"}]}]}]})
    assert not valid({"shelves": [{"shelves": [{"shelves": [{"name": 1}]}]}]})


def test_types_that_all_refer_to_each_other_stay_small(one, bench):
    schemas = {f"T{n}": {"properties": {f"p{k}": ref(f"T{k}") for k in range(12)}} for n in range(12)}
    tool = one(body(ref("T0")), components={"schemas": schemas})
    assert len(tool.parameters["$defs"]) == 12 and len(tool.leaves) < 1_100
    assert (bench.project / "index/api.yaml").stat().st_size < 100_000


@pytest.mark.parametrize(
    ("sloppy", "meant"),
    [
        (
            {"type": "Int", "maximum": "50", "default": "10"},
            {"type": "integer", "maximum": 50, "default": 10},
        ),
        ({"type": "boolean", "default": "False"}, {"type": "boolean", "default": False}),
        ({"type": "string", "enum": [1, True]}, {"type": "string", "enum": ["1", "true"]}),
        ({"type": "string", "enum": ["a"], "default": "b"}, {"type": "string", "enum": ["a"]}),
        ({"minimum": 0, "exclusiveMinimum": "true"}, {"exclusiveMinimum": 0}),
        ({"minimum": 0, "exclusiveMinimum": False}, {"minimum": 0}),
        ({"exclusiveMaximum": 1}, {"exclusiveMaximum": 1}),
        ({"type": "string", "nullable": "true"}, {"type": ["string", "null"]}),
        ({"type": ["string", "null"], "pattern": "(", "x-go": 1}, {"type": ["string", "null"]}),
    ],
)
def test_sloppy_schemas_are_read_as_meant(one, sloppy, meant):
    parameters = [parameter("a", "query", sloppy, required="true"), parameter("b", "Query", required="false")]
    schema = one({"parameters": parameters}, "GET").parameters
    assert (schema["properties"]["a"], schema["required"]) == (meant, ["a"])


@pytest.mark.parametrize(
    ("security", "auth", "credentials"),
    [
        ({}, "oauth", None),
        ({"security": []}, None, None),
        ({"security": [{"oauth": []}, {}]}, None, None),
        (
            {"security": [{"key": [], "login": []}, {"oauth": []}]},
            "key",
            {"key": {"in": "header", "name": "X-Key"}, "login": {"scheme": "basic"}},
        ),
    ],
)
def test_security_schemes_become_credential_names(one, security, auth, credentials):
    schemes = {
        "oauth": {"type": "oauth2"},
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "login": {"type": "http", "scheme": "Basic"},
    }
    operation = {"parameters": [parameter("X-Key", "header")], **security}
    tool = one(operation, security=[{"oauth": []}], components={"securitySchemes": schemes})
    assert (tool.execution.auth, tool.execution.options.get("credentials")) == (auth, credentials)
    # A key is the credential's to send. Where it is an argument instead, it stays out of the logs.
    assert list(tool.leaves) == list(tool.sensitive) == ([] if credentials else ["X-Key"])


def test_passwords_are_sensitive(one):
    users = {"type": "array", "items": {"properties": {"pin": {"format": "password"}}}}
    tool = one(body({"properties": {"newPassword": TEXT, "users": users, "name": TEXT}}))
    assert tool.sensitive == ("newPassword", "users")


def test_a_credential_that_another_api_has_is_pointed_out(bench):
    first, second = (api({f"/{name}": {"get": {}}}, security=[{"key": []}]) for name in "ab")
    bench.report("openapi", bench.write("a.json", first))
    assert (
        "'key' is also that of get_a" in bench.report("openapi", bench.write("b.json", second))["notes"][-1]
    )
    bench.report("openapi", bench.folder / "b.json", "--prefix", "b.")
    assert {tool.id: tool.execution.auth for tool in bench.tools} == {"get_a": "key", "b.get_b": "b.key"}


def test_unusable_operations_are_skipped_and_nothing_is_fetched(bench):
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    bench.write("outside.json", TEXT)
    bench.write(
        "api/types/book.yaml", "Book: {properties: {title: {$ref: '#/Title'}}}\nTitle: {type: string}"
    )
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        paths = {
            "/good": {"post": body({"$ref": "types/book.yaml#/Book"})},
            "/remote": {"post": body({"$ref": f"http://127.0.0.1:{server.server_port}/book.json"})},
            "/outside": {"post": body({"$ref": "../outside.json"})},
            "/dangling": {"post": body(ref("Nothing"))},
            "/nameless": {"get": {"parameters": [{"in": "query"}]}},
            "/empty": {"get": "soon"},
        }
        try:
            run = bench.run("openapi", bench.write("api/api.json", api(paths)))
        finally:
            server.shutdown()
    assert (run.status, fetched) == (0, [])
    assert {tool.id: tool.parameters["properties"] for tool in bench.tools} == {"post_good": {"title": TEXT}}
    causes = [
        "is not fetched",
        "leaves the document's folder",
        "points to nothing",
        "no name",
        "not a mapping",
    ]
    for line, path, cause in zip(run.err.splitlines(), list(paths)[1:], causes, strict=True):
        assert "api.json:" in line and path in line and cause in line


def test_an_emoji_escaped_in_two_halves_is_read_from_yaml_too(bench):
    bench.report("openapi", bench.write("api.yaml", api({"/a": {"get": {"summary": "Smile 😀"}}})))
    assert bench.tools["get_a"].description == "Smile 😀"


def test_a_repeated_operation_id_is_numbered(bench):
    paths = {path: {"get": {"operationId": "list"}} for path in ("/a", "/b")}
    assert bench.report("openapi", bench.write("api.json", api(paths)))["added"] == ["list", "list_2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"swagger": "2.0"}, "Swagger 2.0"),
        ([1], "not an OpenAPI 3 document"),
        ("{\n  broken", "api.json:2: broken JSON"),
        (api({}), "nothing to import"),
    ],
)
def test_what_is_no_usable_document_is_refused(bench, content, cause):
    assert cause in bench.refusal("openapi", bench.write("api.json", content))


def test_a_lacking_credential_comes_with_its_entry(bench):
    source = bench.write("a.json", api({"/a": {"get": {}}, "/b": {"get": {}}}, security=[{"api-key": []}]))
    [note] = [note for note in bench.report("openapi", source)["notes"] if "reach.yaml" in note]
    (bench.project / "reach.yaml").write_text(note.partition("reach.yaml: ")[2])
    credential = read_project(bench.project).settings.credentials["api-key"]
    assert (credential.env, credential.hosts) == ("API_KEY_SECRET", ("https://books.example",))
    assert not any("reach.yaml" in note for note in bench.report("openapi", source)["notes"])


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [ref("Book"), {"required": ["id", "title"]}]},
        {"allOf": [{"properties": {"id": TEXT, "title": TEXT}, "required": ["id"]}, ref("Book")]},
        {"properties": {"id": {"allOf": [ref("Id")], "nullable": True}, "title": TEXT}, "required": ["id"]},
    ],
)
def test_read_only_reaches_through_all_of(one, schema):
    schemas = {"Id": TEXT | {"readOnly": True}, "Book": {"properties": {"id": ref("Id"), "title": TEXT}}}
    tool = one(body(schema), components={"schemas": schemas})
    assert (list(tool.leaves), tool.validator.is_valid({"title": "a"})) == (["title"], True)


def test_a_response_gives_the_fields_and_types_of_the_reply(one):
    book = {
        "type": "object",
        "required": ["id"],
        "properties": {"id": {"type": "integer"}, "next": ref("Book")},
    }
    found = {"content": {"application/json": {"schema": {"type": "array", "items": ref("Book")}}}}
    responses = {"200": found, "204": {}, "404": {"content": {"text/html": {}}}}
    valid = one(
        {"responses": responses}, "get", components={"schemas": {"Book": book}}
    ).output_validator.is_valid
    assert all(map(valid, [[{"id": 1, "next": {"id": None}}, {}], None]))
    assert not valid([{"next": {"id": "one"}}])


def test_a_body_that_cannot_be_written_in_its_type_is_text(one):
    assert one(body({"properties": {"a": TEXT}}, "text/csv")).leaves["body"].types == {"string"}


def fastapi_document(*names):
    app = FastAPI()
    for number, name in enumerate(names):
        app.post(f"/deals/{{deal_id}}/{number}", name=name)(lambda deal_id: None)
    return app.openapi()


def test_generated_ids_are_readable_and_then_stay(bench):
    report = bench.report("openapi", bench.write("api.json", fastapi_document("close_deal", "note", "note")))
    assert report["added"] == ["close_deal", "note_deals__deal_id__1_post", "note_deals__deal_id__2_post"]
    later = bench.write("v2.json", fastapi_document("close_deal", "note", "note", "close_deal", "reopen"))
    report = bench.report("openapi", later)
    assert (report["added"], report["removed"]) == (["close_deal_deals__deal_id__3_post", "reopen"], [])


def test_a_project_that_has_generated_ids_keeps_them(bench):
    generated = "close_deal_deals__deal_id__0_post"
    tool = {"tool": generated, "description": "Close Deal"}
    bench.write("project/index/api.yaml", {"tools": [tool]})
    bench.write(
        "project/index/.api.imported",
        {"kind": "openapi", "source": "../api.json", "tools": {generated: tool}},
    )
    bench.report("openapi", bench.write("api.json", fastapi_document("close_deal", "reopen")))
    assert list(bench.tools.by_id) == [generated, "reopen_deals__deal_id__1_post"]
