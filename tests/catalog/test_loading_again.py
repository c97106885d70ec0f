import subprocess
import sys

import pytest

from reach_router import ProjectError, Router

TOOL = "tool: task.list\ndescription: List tasks\neffect: read\n"


def test_routing_imports_no_database_or_server(shop_folder):
    slow = {"huggingface_hub.file_download", "sqlalchemy", "fastapi"}
    script = f"""
import sys, reach_router
reach_router.Router.load({str(shop_folder)!r}, prepare=False).route("orders of user 7")
print(*{slow} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_an_edit_is_read_and_a_broken_one_names_its_line(tmp_path):
    (tmp_path / "index").mkdir()
    file = tmp_path / "index/all.yaml"
    for description in ("List tasks", "Show chores"):
        file.write_text(TOOL.replace("List tasks", description))
        assert Router.load(tmp_path).tools["task.list"].description == description
    file.write_text(TOOL.replace("effect: read", "effect: reed"))
    with pytest.raises(ProjectError, match=r"all\.yaml:3"):
        Router.load(tmp_path)
