import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "eval/download.py"
ROWS = [{"turns": [number, "later"]} for number in range(3)]


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = json.dumps(ROWS).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:5] if self.path.endswith(self.server.cut_short) else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked, server.cut_short = [], ()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def download(mirror, folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [sys.executable, SCRIPT, "--data", folder, "--mirror", f"http://127.0.0.1:{mirror.server_port}"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_broken_download_keeps_no_half_file_and_resumes(mirror, tmp_path, monkeypatch):
    mirror.cut_short = "test.csv"
    failed = download(mirror, tmp_path, monkeypatch)
    assert failed.returncode == 1
    assert "banking_data/test.csv: IncompleteRead" in failed.stderr
    assert not (tmp_path / "banking77/test.csv").exists()

    mirror.cut_short = ()
    assert download(mirror, tmp_path, monkeypatch).returncode == 0
    assert len(mirror.asked) == len(set(mirror.asked)) + 1
    assert json.loads((tmp_path / "banking77/test.csv").read_text()) == ROWS
    assert json.loads((tmp_path / "recognizers/Chinese/DateTimeModel.json").read_text()) == ROWS[::2]
    dialogues = json.loads((tmp_path / "sgd/dev/dialogues_020.json").read_text())
    assert [dialogue["turns"] for dialogue in dialogues] == [[0], [1], [2]]
