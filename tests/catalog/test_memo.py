import subprocess
import sys

import pytest

from reach_router import ProjectError, Router

SLOW = ("ruamel.yaml", "sqlglot", "cel", "hassil", "huggingface_hub.file_download", "sqlalchemy", "fastapi")
RULED = "list open tasks"
TOOL = "tool: task.list\ndescription: List tasks\neffect: read\n"


@pytest.fixture
def project(tmp_path):
    for name, text in {"index": TOOL, "rules": f"rules: [{{tool: task.list, sentences: [{RULED}]}}]"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "all.yaml").write_text(text)
    Router.load(tmp_path)
    return tmp_path


def test_a_second_load_imports_no_parser(shop_folder):
    (shop_folder / ".reach/cache/parsed.json").unlink()
    script = f"""
import sys, reach_router
reach_router.Router.load({str(shop_folder)!r}, prepare=False).route("orders of user 7")
print(*[name for name in {SLOW} if name in sys.modules])"""
    first, second = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert "ruamel.yaml" in first.split()
    assert second.split() == []


def test_an_edit_is_read_and_a_broken_one_names_its_line(project):
    (project / "index/all.yaml").write_text(TOOL.replace("List tasks", "Show chores"))
    assert Router.load(project).tools["task.list"].description == "Show chores"
    (project / "index/all.yaml").write_text(TOOL.replace("effect: read", "effect: reed"))
    for _ in range(2):
        with pytest.raises(ProjectError, match=r"all\.yaml:3"):
            Router.load(project)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data.replace(b"List", b"Lose")])
def test_a_damaged_memo_is_ignored(project, damage):
    memo = project / ".reach/cache/parsed.json"
    memo.write_bytes(damage(memo.read_bytes()))
    router = Router.load(project)
    assert router.tools["task.list"].description == "List tasks"
    assert router.route(RULED).stage == "rule"


def test_a_document_with_aliases_is_not_written_out(project):
    (project / "index/all.yaml").write_text(f"{TOOL}title: &short Chores\nowner: *short\n")
    assert Router.load(project).tools["task.list"].owner == "Chores"
    assert b"Chores" not in (project / ".reach/cache/parsed.json").read_bytes()
