import subprocess
import sys

from reach_router.storage.database import Database

TOOL = """
tool: ticket
description: Open a ticket
execution: {type: sql, url: "sqlite:///.reach/shop.db", seed: seed.sql, query: INSERT INTO tickets VALUES (1)}
"""
# Says when its imports are done, and waits to be told, so that the processes really start together.
FIRST_USE = """
import sys
import alembic.command, reach_router.execution.executor
from reach_router import Router
router = Router.load(sys.argv[1])
print(flush=True)
sys.stdin.read()
assert router.call("ticket").ok
"""


def test_two_processes_on_first_use(tmp_path):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/ticket.yaml").write_text(TOOL)
    (tmp_path / "seed.sql").write_text("CREATE TABLE tickets (id)")
    command = [sys.executable, "-c", FIRST_USE, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
    assert (first.returncode, second.returncode) == (0, 0)
    with Database(tmp_path / ".reach/reach.db").transaction() as connection:
        assert connection.exec_driver_sql("SELECT outcome FROM audit").scalars().all() == ["ok", "ok"]
    with Database(tmp_path / ".reach/shop.db").transaction() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM tickets").scalar() == 2


def test_a_database_in_memory_keeps_its_key_when_two_threads_open_it():
    database = Database(None)
    database._prepare()
    database._prepare()  # as a thread does that found it unopened, and then waited for the first
    assert database.seal.open(database.seal.close("kept")) == "kept"
