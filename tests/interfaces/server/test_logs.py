import json
import logging
import os
import sys

from reach_router import Router
from reach_router.interfaces.server.telemetry.logs import JsonLog


def test_a_line_from_the_middle_of_a_request_has_its_final_id(serve, tmp_path, monkeypatch, until):
    execution = {"type": "python", "function": "time:time"}
    router, path = (
        Router([{"tool": "now", "description": "The time", "execution": execution}]),
        tmp_path / "log",
    )
    call, client = router.call, serve(router).client("admin")

    def noisy(*args, **kwargs):
        logging.getLogger("a.library").warning("two\nlines \ud800")
        return call(*args, **kwargs)

    with path.open("w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        monkeypatch.setattr(router, "call", noisy)
        monkeypatch.setattr(logging.root, "handlers", [handler := JsonLog()])
        result = client.post("/v1/tools/execute", json={"tool": "now"}).json()
        until(path.read_text)
        handler.close()
    line = json.loads(path.read_text().splitlines()[0])
    assert (line["message"], line["request_id"]) == ("two\nlines \\ud800", result["request_id"])


def test_a_reader_that_stalls_stalls_nobody(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        handler = JsonLog()
        for number in range(2_000):  # several times what a pipe holds
            handler.handle(logging.makeLogRecord({"name": "a", "msg": f"{number} {'.' * 100}"}))
        with os.fdopen(reading) as log:
            assert [json.loads(log.readline())["message"].split()[0] for _ in range(2_000)][-1] == "1999"
        handler.close()
