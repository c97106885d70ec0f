import pytest

FILE = "index/api.yaml"


@pytest.fixture
def source(bench):
    def source(name="api.json", title="Books", **tools):
        paths = {
            f"/{tool}": {
                "get": {
                    "operationId": tool,
                    "summary": summary,
                    "parameters": [
                        {"name": name, "in": "query", "schema": {"type": "string"}} for name in names
                    ],
                }
            }
            for tool, (summary, *names) in tools.items()
        }
        return bench.write(name, {"openapi": "3.0.0", "info": {"title": title}, "paths": paths})

    bench.report("openapi", source(find=["Find books", "title"], count=["Count books"], old=["Old list"]))
    return source


def test_the_same_source_changes_nothing(bench, source):
    bench.edit(FILE, "Find books", "Look for a book  # ours")
    before = bench.files()
    run = bench.run("openapi", bench.folder / "api.json")
    assert (run.out, bench.files()) == ("Tools: 3 unchanged.\nNothing changed.\n", before)


def test_changes_are_shown_and_edits_are_kept(bench, source):
    ours = "Look for a book  # ours\n    examples:\n      # from support\n      - got any Dickens\n"
    bench.edit(FILE, "Find books\n", ours)
    newer = source(find=["Search books", "title", "year"], count=["Count all books"], new=["New list"])
    before = bench.files()
    preview = bench.run("openapi", newer, "--dry-run").out
    assert bench.files() == before
    shown = bench.run("openapi", newer).out
    assert shown == preview.replace("Would write", "Wrote")
    assert shown.splitlines()[:-1] == [
        "+ new",
        "- old",
        "~ find",
        "    added parameters.properties.year",
        '    kept your description; the source now has "Search books"',
        "~ count",
        '    changed description: "Count books" → "Count all books"',
        "Tools: 1 added, 2 changed, 1 removed.",
    ]
    assert ours in (bench.project / FILE).read_text()
    assert {tool.id: list(tool.leaves) for tool in bench.tools} == {
        "find": ["title", "year"],
        "count": [],
        "new": [],
    }
    assert bench.report("openapi", newer)["files"] == []


def test_a_tool_that_the_user_edited_or_names_outlives_its_source(bench, source):
    bench.edit(FILE, "Old list", "Old list\n    owner: me")
    bench.write("project/rules/r.yaml", "rules: [{tool: count, sentences: [how many]}]")
    report = bench.report("openapi", source(find=["Find books", "title"]))
    assert (report["removed"], list(bench.tools.by_id)) == ([], ["find", "count", "old"])
    assert sum("gone from the source" in note for note in report["notes"]) == 2


def test_a_deleted_tool_stays_out_and_a_moved_one_is_updated_where_it_is(bench, source):
    text = (bench.project / FILE).read_text()
    count, old = text.index("  - tool: count"), text.index("  - tool: old")
    bench.write(f"project/{FILE}", text[:count])
    moved = bench.write("project/index/mine.yaml", text[count:old])
    bench.report("openapi", source(find=["Find books", "title"], count=["Count them"], old=["Older list"]))
    assert list(bench.tools.by_id) == ["find", "count"]
    assert "Count them" in moved.read_text()


def test_deleting_the_file_starts_afresh_and_a_lost_record_keeps_edits(bench, source):
    (bench.project / FILE).unlink()
    assert len(bench.report("openapi", bench.folder / "api.json")["added"]) == 3
    bench.edit(FILE, "Find books", "Ours")
    (bench.project / "index/.api.imported").unlink()
    assert bench.report("openapi", bench.folder / "api.json")["files"] == ["index/.api.imported"]
    assert bench.tools["find"].description == "Ours"


def test_an_example_outlives_a_parameter_that_it_labels(bench, source):
    bench.edit(FILE, "Find books", "Find books\n    examples: [{text: find Emma, arguments: {title: Emma}}]")
    report = bench.report("openapi", source(find=["Find books", "name"]))
    assert "find: the example 'find Emma' loses title='Emma'" in report["notes"]
    assert [example.text for example in bench.tools["find"].examples] == ["find Emma"]


def test_an_import_that_would_break_a_table_writes_nothing(bench, source):
    bench.write("project/rules/s.csv", "tool,parameter,value,phrase\nfind,title,Emma,the Austen one\n")
    assert "rules/s.csv:2: find has no parameter 'title'" in bench.refusal(
        "openapi", source(find=["Find", "name"])
    )


def test_a_renamed_source_is_the_same_import_and_a_namesake_is_not(bench, source):
    second = source("v2.json", find=["Find books", "title"], count=["Count books"])
    assert bench.report("openapi", second)["removed"] == ["old"]
    other = source("other/api.json", "Films", play=["Play a film"], find=["Find films"])
    report = bench.report("openapi", other)
    assert (report["name"], report["added"], report["removed"]) == ("api_2", ["play"], [])
    assert "find is defined at index/api.yaml:3" in report["skipped"][0]


def test_options_are_remembered(bench, source):
    first = bench.folder / "api.json"
    assert "--base-url" in bench.report("openapi", first)["notes"][0]
    bench.report("openapi", first, "--prefix", "books.", "--base-url", "https://books.example/")
    assert bench.report("openapi", first)["files"] == []
    assert bench.tools["books.find"].execution.options["url"] == "https://books.example/find"


@pytest.mark.parametrize(
    "option", [("--name", "../up"), ("--prefix", "a b"), ("--base-url", "https://me:pw@books.example")]
)
def test_bad_options_are_refused(bench, source, option):
    assert len(bench.refusal("openapi", bench.folder / "api.json", *option).splitlines()) == 1
