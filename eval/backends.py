"""A real PostgreSQL, Redis, etcd and OpenSearch on loopback, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self
from uuid import uuid4


class _Server:
    def __init__(self) -> None:
        self.port = _free_port()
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
    """A PostgreSQL server on loopback."""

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


class _HttpServer(_Server):
    """A process that keeps its data from one start to the next."""

    _process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _launch(self, command: list[str], ready: bytes, **options: Any) -> None:
        if self._process:
            return
        log = self._folder / "log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command, cwd=self._folder, stdout=output, stderr=output, **options
            )
        while ready not in log.read_bytes():
            if self._process.poll() is not None:
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.02)


class Etcd(_HttpServer):
    """One member. Given a certificate, with NAME.key beside it, it speaks TLS, and asks clients for it."""

    def __init__(self, certificate: Path | None = None) -> None:
        super().__init__()
        self._certificate, self._peer = certificate, f"http://127.0.0.1:{_free_port()}"

    @property
    def url(self) -> str:
        return f"https://{self.address}" if self._certificate else super().url

    def start(self) -> None:
        command = ["etcd", "--data-dir", "data", "--heartbeat-interval", "10", "--election-timeout", "50"]
        command += ["--listen-client-urls", self.url, "--advertise-client-urls", self.url]
        command += ["--listen-peer-urls", self._peer, "--initial-advertise-peer-urls", self._peer]
        command += ["--initial-cluster", f"default={self._peer}", "--bcrypt-cost", "4"]
        if self._certificate:
            command += ["--cert-file", str(self._certificate), "--trusted-ca-file", str(self._certificate)]
            command += ["--key-file", str(self._certificate.with_suffix(".key"))]
        self._launch(command, b"ready to serve client requests")


class OpenSearch(_HttpServer):
    """One small node without plugins. `JAVA_HOME` must be set, unless it has a Java of its own."""

    def start(self) -> None:
        settings = {
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": _free_port(),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            "path.data": self._folder / "data",
            "path.logs": self._folder / "logs",
        }
        home = Path(shutil.which("opensearch") or "").resolve().parent.parent
        (home / "plugins").mkdir(exist_ok=True)  # which it would make, were it not run as nobody
        if not (config := self._folder / "config").exists():
            shutil.copytree(home / "config", config)
            # Those that write to its own folder.
            options = (config / "jvm.options").read_text().splitlines()
            (config / "jvm.options").write_text("\n".join(one for one in options if "logs/" not in one))
        env = os.environ | {
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_JAVA_OPTS": "-Xms256m -Xmx256m -XX:TieredStopAtLevel=1",
        }
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        for path in [self._folder, *self._folder.rglob("*")] if user else ():
            shutil.chown(path, user)
        command = ["opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        self._launch(command, b"indices into cluster_state", env=env, user=user)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
