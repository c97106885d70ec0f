import json
import sqlite3
from contextlib import closing

import pytest

from reach_router import Router


@pytest.fixture
def project(tmp_path):
    """A router whose one tool, `job`, has the given keys. `code` is the project's module `jobs`."""

    def load(code="", properties=None, **keys):
        tool = {
            "tool": "job",
            "description": "Run the job",
            "effect": "read",
            "parameters": {"type": "object", "properties": properties or {}},
            "execution": {"type": "python", "function": "jobs:run"},
        }
        (tmp_path / "index").mkdir(exist_ok=True)
        (tmp_path / "index/job.json").write_text(json.dumps(tool | keys))
        (tmp_path / "jobs.py").write_text(code)
        return Router.load(tmp_path)

    return load


@pytest.fixture
def audit_rows(tmp_path):
    def read(folder=tmp_path):
        with closing(sqlite3.connect(folder / ".reach/reach.db")) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute("SELECT * FROM audit ORDER BY id")]

    return read
