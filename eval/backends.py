"""A real PostgreSQL and a real Redis on loopback, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self
from uuid import uuid4


class _Server:
    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp())
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Without warning, as in a crash."""
        raise NotImplementedError


class Postgres(_Server):
    @staticmethod
    def programs() -> Path | None:
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return Path(found).resolve().parent if found else None

    def new_database(self) -> str:
        import psycopg

        server, name = f"postgresql://reach:pg-s3cret@{self.address}", f"reach_{uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def start(self) -> None:
        if not (self._folder / "data").exists():
            (self._folder / "password").write_text("pg-s3cret")
            self._run(
                "initdb", "-N", "-U", "reach", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"
            )
        if not self._is_running:
            self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k '' -F")

    def stop(self) -> None:
        if self._is_running:
            self._run("pg_ctl", "stop", "-m", "immediate")

    @property
    def _is_running(self) -> bool:
        return (self._folder / "data/postmaster.pid").exists()

    def _run(self, program: str, *words: str) -> None:
        if (programs := self.programs()) is None:
            raise SystemExit("PostgreSQL is not installed")
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(self._folder, user)
        command = [str(programs / program), "-D", "data", *words]
        subprocess.run(command, cwd=self._folder, user=user, check=True, stdout=subprocess.DEVNULL)


class RedisServer(_Server):
    """It saves nothing, so it starts empty each time."""

    _process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"redis://:redis-s3cret@{self.address}/0"

    def start(self) -> None:
        if self._process:
            return
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += ["--requirepass", "redis-s3cret"]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.PIPE)
        if not any(b"Ready to accept" in line for line in self._process.stdout or ()):
            raise SystemExit("redis-server did not start")

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None
