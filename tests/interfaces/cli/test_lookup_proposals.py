import json

from reach_router.catalog.project import read_project

ROWS = {"type": "array", "items": {"properties": {"id": {"type": "integer"}, "name": {"type": "string"}}}}
LISTING = {"200": {"description": "", "content": {"application/json": {"schema": ROWS}}}}
BY_ID = [{"name": "pet_id", "in": "path", "required": True, "schema": {"type": "integer"}}]
PATHS = {
    "/pets": {"get": {"operationId": "listPets", "summary": "List pets", "responses": LISTING}},
    "/pets/{pet_id}": {
        "delete": {"operationId": "deletePet", "summary": "Delete a pet", "parameters": BY_ID}
    },
}


def test_an_import_proposes_a_lookup_and_suggest_writes_it_once(reach, tmp_path):
    document, project = tmp_path / "pets.json", ["--project", tmp_path]
    document.write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "Pets"}, "paths": PATHS}))
    imported = reach("import", "openapi", document, *project)
    assert "{parameter: pet_id, from: listPets, match: name, value: id}" in imported.out + imported.err
    assert read_project(tmp_path).draft.finish().lookups == {}
    applied = json.loads(reach("rules", "suggest", "--apply", "--json", *project).out)
    assert [one["kind"] for one in applied["suggestions"]] == ["lookup"]
    assert read_project(tmp_path).draft.finish().lookups["deletePet"]["pet_id"].source == "listPets"
    assert json.loads(reach("rules", "suggest", "--json", *project).out)["suggestions"] == []
