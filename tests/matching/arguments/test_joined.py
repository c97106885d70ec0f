import pytest

from reach_router import Router


def tool(name, description, effect="read", url=None, /, **described):
    """Its properties are sorted, as some generators leave them."""
    properties = {key: {"type": "string", "description": described[key]} for key in sorted(described)}
    parameters = {"type": "object", "properties": properties, "required": list(described)}
    execution = {"execution": {"type": "http", "url": url}} if url else {}
    return {"tool": name, "description": description, "effect": effect, "parameters": parameters} | execution


REPO = {"owner": "Repository owner", "repo": "Repository name"}
TOOLS = [
    tool("branches", "List the branches of a repository", **REPO),
    tool("branch", "Create a branch in a repository", "write", **REPO, branch="Name of the new branch"),
    tool("file", "Read a file of a repository", **REPO, path="Path of the file"),
    tool("pod", "Restart a pod", "write", name="Name of the pod", namespace="Namespace of the pod"),
    tool("object", "Download an object", bucket="The bucket", item="The object in the bucket"),
    tool("board", "Delete a board", "write", "https://b.example/{team}/{board}", board="", team=""),
    tool("table", "Describe a table", dataset="", table=""),
    tool("merge", "Merge a branch", "write", source="The branch to merge", target="The branch to merge into"),
    tool("copy", "Copy a file", "write", source_path="The file to copy", target_path="Where to put it"),
    tool("clock", "Show the time of an office", office="The office", timezone="Its time zone"),
]
API = {"owner": "acme", "repo": "api"}


@pytest.fixture(scope="module")
def router():
    return Router(TOOLS)


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("list the branches of acme/api", "branches", API),
        ('list the branches of "acme/api"', "branches", API),
        ("list the branches of acme/web, sorry, acme/api", "branches", API),
        ("list the branches of Big-Co/next.js2.", "branches", {"owner": "Big-Co", "repo": "next.js2"}),
        ("create branch feature/login in acme/api", "branch", API | {"branch": "feature/login"}),
        ("read the file src/auth.py of acme/api", "file", API | {"path": "src/auth.py"}),
        ("restart the pod staging/web-7d4", "pod", {"namespace": "staging", "name": "web-7d4"}),
        ("download backups/march.tar", "object", {"bucket": "backups", "item": "march.tar"}),
        ("delete the board growth/roadmap", "board", {"team": "growth", "board": "roadmap"}),
        ("describe sales/invoices", "table", {"dataset": "sales", "table": "invoices"}),
    ],
)
def test_a_word_with_a_slash_fills_two_neighbours(router, text, name, arguments):
    decision = router.route(text, tool=name)
    assert (decision.status, decision.arguments) == ("ready", arguments)


def test_in_a_chinese_request(router):
    assert router.route("列出acme/api的分支", tool="branches").arguments == API


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        ("merge feature/login into main", "merge", {"source": "feature/login", "target": "main"}),
        ("copy src/a.py to lib/b.py", "copy", {"source_path": "src/a.py", "target_path": "lib/b.py"}),
        ("copy src/a.py", "copy", {"source_path": "src/a.py"}),
        ("show the time in Europe/Paris", "clock", {"timezone": "Europe/Paris"}),
    ],
)
def test_other_slashes_split_nothing(router, text, name, arguments):
    assert router.route(text, tool=name).arguments == arguments


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("list the branches of acme/api/v2", "branches"),
        ("list the branches of 3/4", "branches"),
        ("list the branches of acme/api or acme/web", "branches"),
        ("list the branches of acme/api and acme/web", "branches"),
        ("list the branches, but not of acme/api", "branches"),
        ("restart the pods staging/web and staging/db", "pod"),
    ],
)
def test_a_doubtful_split_is_not_ready(router, text, name):
    assert router.route(text, tool=name).status == "needs_input"


def test_an_answer_fills_both(router):
    decision = router.resume(router.route("list the branches", tool="branches"), "acme/api")
    assert (decision.status, decision.arguments) == ("ready", API)


def test_a_confirmed_split_is_reused_with_new_values():
    router = Router(TOOLS[:1])
    for repository in ("acme/api", "acme/web2", "acme/docs"):
        asked = router.ask(f"what twigs grow on {repository}")
        arguments = dict(zip(REPO, repository.split("/"), strict=True))
        router.feedback(asked.request_id, tool="branches", arguments=arguments)
    decision = router.route("what twigs grow on pallets/flask")
    assert (decision.status, decision.arguments) == ("ready", {"owner": "pallets", "repo": "flask"})
