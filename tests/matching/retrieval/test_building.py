import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

REQUEST = "deactivate entry card 90817"
BUILD_IN_A_PROCESS = """
import json, sys
from pathlib import Path
from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.retriever import Retriever
from reach_router.core.settings import EncoderSettings

tools = {tool["tool"]: Tool.model_validate(tool) for tool in json.loads(sys.argv[2])}
Retriever.build(Catalog(tools), load_encoder(EncoderSettings()), Path(sys.argv[1]))
"""


def cache_file(folder):
    (path,) = folder.glob("*.sqlite")
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_a_cached_build_encodes_nothing_and_ranks_alike(build, rank, gym, counting, tmp_path):
    build(gym, tmp_path, encoder=counting())
    encoder = counting()
    assert rank(build(gym, tmp_path, encoder=encoder), REQUEST) == rank(build(gym), REQUEST)
    assert encoder.texts == []


@pytest.mark.parametrize("source", ["cache", "previous", "previous with an unwritable cache"])
def test_a_change_encodes_only_new_texts(build, rank, gym, counting, tmp_path, source):
    (tmp_path / "file").touch()
    cache_dir = {"cache": tmp_path, "previous": None}.get(source, tmp_path / "file" / "cache")
    encoder = counting()
    first = build(gym, cache_dir, encoder=encoder)
    encoder.texts.clear()
    gym[0]["examples"].append("put me down for zumba")
    second = build(gym[:-1], cache_dir, None if source == "cache" else first, encoder=encoder)
    gym[1]["examples"].append("I can't make it to zumba")
    third = build(gym[:-1], cache_dir, None if source == "cache" else second, encoder=encoder)
    assert encoder.texts == ["put me down for zumba", "I can't make it to zumba"]
    assert rank(third, "zumba please") == rank(build(gym[:-1]), "zumba please")


def test_another_model_shares_no_vectors(build, gym, counting, tmp_path):
    first = build(gym, tmp_path)
    other = counting()
    other.fingerprint = "another model"
    build(gym, tmp_path, first, encoder=other)
    assert "disable card 5521" in other.texts


def test_no_file_is_written_without_a_cache_folder(build, gym, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(gym)
    assert list(tmp_path.iterdir()) == []


def test_stale_profiles_and_heads_are_dropped(build, gym, tmp_path):
    build(gym, tmp_path)
    build(gym[:2], tmp_path)
    kinds = [key.split()[0] for (key,) in execute(cache_file(tmp_path), "SELECT key FROM entries")]
    assert (kinds.count("tool"), kinds.count("heads")) == (2, 1)


def overwrite_the_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[:5000] + b"\xa5" * (len(data) // 2) + data[5000 + len(data) // 2 :])


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"no database" * 99),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:30_000]),
        overwrite_the_middle,
        lambda path: execute(path, "UPDATE entries SET data = zeroblob(length(data))"),
        lambda path: execute(path, "ALTER TABLE entries DROP COLUMN checksum"),
    ],
    ids=["garbage", "emptied", "truncated", "overwritten", "zeroed entries", "another schema"],
)
def test_a_damaged_cache_is_rebuilt(build, rank, gym, counting, tmp_path, damage):
    expected = rank(build(gym, tmp_path, encoder=counting()), REQUEST)
    damage(cache_file(tmp_path))
    assert rank(build(gym, tmp_path, encoder=counting()), REQUEST) == expected
    encoder = counting()
    build(gym, tmp_path, encoder=encoder)
    assert encoder.texts == []


def test_processes_may_build_at_once(build, rank, gym, counting, tmp_path):
    command = [sys.executable, "-c", BUILD_IN_A_PROCESS, tmp_path, json.dumps(gym)]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    encoder = counting()
    assert rank(build(gym, tmp_path, encoder=encoder), REQUEST) == rank(build(gym), REQUEST)
    assert encoder.texts == []
