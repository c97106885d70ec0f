"""Real `reach serve` processes on loopback, for the benchmarks."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_REACH = [sys.executable, "-m", "reach_router"]


@contextmanager
def copy_of_shop() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("index", "rules"):
            shutil.copytree(Path(__file__).parent.parent / name, Path(folder, name))
        yield Path(folder)


def new_key(project: Path, agent: str, role: str = "admin") -> str:
    command = [*_REACH, "keys", "create", agent, "--role", role, "--json", "--project", str(project)]
    return json.loads(subprocess.check_output(command))["key"]


@contextmanager
def serving(project: Path, *options: str) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """The process, and its URL."""
    with tempfile.NamedTemporaryFile() as stderr:
        log = Path(stderr.name)
        command = [*_REACH, "serve", "--port", "0", "--project", str(project), *options]
        # One key stands for hundreds of agents here.
        env = os.environ | {"REACH_SERVER__REQUESTS_PER_MINUTE": "1000000"}
        server = subprocess.Popen(command, stderr=stderr, env=env)
        try:
            while not (started := [line for line in log.read_text().split("\n")[:-1] if '"url"' in line]):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            yield server, json.loads(started[0])["url"]
        finally:
            server.terminate()
            server.wait()
