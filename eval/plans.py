"""The scheduler's parallelism, and jobs whose process is killed. Exits with 1 if a target is missed."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path
from threading import Thread

from reach_router import Job, Router

Figures = dict[str, object]

_WRITES = 100
_PATIENCE = 120


class _Service(ThreadingHTTPServer):
    """Applies every write that reaches it, even the same one again."""

    request_queue_size = 128

    def __init__(self, seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seconds = seconds
        self.applied: list[str] = []

    def handle_error(self, *_: object) -> None:
        """Its clients are killed."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Service

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.applied.append(json.loads(body)["name"])
        time.sleep(self.server.seconds)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}")

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _stage(seconds: float, *, apart: bool = False) -> Iterator[tuple[_Service, Path, Router]]:
    """A service `apart` has a process of its own, so that its work is not timed as Reach's."""
    with _Service(seconds) as service, tempfile.TemporaryDirectory() as name:
        serving = (get_context("fork").Process if apart else Thread)(
            target=service.serve_forever, daemon=True
        )
        serving.start()
        folder = Path(name)
        (folder / "index").mkdir()
        tools = [
            {
                "tool": effect,
                "description": f"One {effect}",
                "effect": effect,
                "parameters": {"type": "object", "properties": {"name": {"type": "string"}}},
                "execution": {
                    "type": "http",
                    "method": "POST",
                    "url": f"http://127.0.0.1:{service.server_port}",
                },
            }
            for effect in ("read", "write")
        ]
        (folder / "index/tools.json").write_text(json.dumps(tools))
        with Router.load(folder) as router:
            yield service, folder, router
        if isinstance(serving, Thread):
            service.shutdown()
        else:
            serving.kill()


def parallel(effect: str, runs: int = 30) -> Figures:
    def milliseconds(steps: int) -> float:
        plan = [{"tool": effect, "arguments": {"name": str(number)}} for number in range(steps)]
        began = time.perf_counter()
        if not (result := router.run_plan(plan)).ok:
            raise SystemExit(result.error)
        return 1000 * (time.perf_counter() - began)

    with _stage(0.1, apart=True) as (_, _, router):
        milliseconds(1)
        ones, twenties = zip(*((milliseconds(1), milliseconds(20)) for _ in range(runs)), strict=True)
    one, twenty = statistics.median(ones), statistics.median(twenties)
    return {
        "one_ms": round(one, 1),
        "twenty_ms": round(twenty, 1),
        "ratio": round(twenty / one, 2),
        "worst_ratio": round(max(twenties) / one, 2),
        "met": twenty <= 1.5 * one,
    }


@contextmanager
def _worker(folder: Path) -> Iterator[None]:
    command = [sys.executable, "-m", "reach_router", "jobs", "work", "--project", str(folder)]
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.kill()


class _WatchedJob:
    """A job of 100 writes. This process only watches it."""

    def __init__(self, service: _Service, router: Router, concurrency: int) -> None:
        service.applied.clear()
        self._service, self._jobs = service, router.jobs
        router.project.worker.autostart = False
        loop = {"id": "each", "tool": "write", "forEach": list(range(_WRITES)), "concurrency": concurrency}
        self._id = self._jobs.submit([loop | {"arguments": {"name": "n${item}"}}]).id

    def reaches(self, writes: int) -> bool:
        """Waits for that many, or for the job to settle. Exits if it does not go on."""
        began = polled = time.monotonic()
        while len(self._service.applied) < writes:
            if time.monotonic() - polled > 0.5:
                if self._jobs.get(self._id).settled:
                    return False
                if (polled := time.monotonic()) - began > _PATIENCE:
                    raise SystemExit("the job did not go on after a restart")
            time.sleep(0.0005)
        return True

    def judge(self) -> Counter[str]:
        """As the job leaves them, and again once the doubts are resolved by the service's own list."""
        job, applied = self._settled(), Counter(self._service.applied)
        states = {f"n{call.item}": call.state for call in job.steps["each"].calls or ()}
        found = Counter(states.values()) + Counter(jobs=1, neither=_WRITES - len(states))
        found["neither"] += sum(state not in ("done", "outcome_unknown") for state in states.values())
        found["done_but_not_applied"] += sum(s == "done" and not applied[n] for n, s in states.items())
        for wait in job.waits:
            arrived = wait.arguments["name"] in applied
            found["unknown_and_applied"] += arrived
            self._jobs.resolve(job.id, "each", item=wait.item, applied=arrived)
        job, applied = self._settled(), Counter(self._service.applied)
        found["applied_twice"] += sum(count > 1 for count in applied.values())
        found["unfinished_after_resolving"] += job.state != "done" or len(applied) != _WRITES
        return found

    def _settled(self) -> Job:
        return self._jobs.wait(self._id, timeout=_PATIENCE)


def killed(kills: int, concurrency: int, most_writes: int, seed: int) -> Figures:
    """Each life of the worker ends by SIGKILL, at a random moment after up to `most_writes` more."""
    chance, found, pauses = random.Random(seed), Counter[str](), []
    with _stage(0.005) as (service, folder, router):
        trial = _WatchedJob(service, router, concurrency)
        while True:
            with _worker(folder):
                began = time.monotonic()
                if trial.reaches(len(service.applied) + 1) and found["kills"]:
                    pauses.append(time.monotonic() - began)
                if found["kills"] == kills:
                    found.update(trial.judge())
                    break
                while True:
                    began, writes = time.monotonic(), chance.randint(1, most_writes)
                    if trial.reaches(len(service.applied) + writes) and len(service.applied) < _WRITES - 1:
                        break
                    found.update(trial.judge())
                    trial = _WatchedJob(service, router, concurrency)
                    trial.reaches(1)
                # Anywhere in the time that a write takes, from one arrival to the next.
                time.sleep(chance.uniform(0, (time.monotonic() - began) / writes))
            found["kills"] += 1
            time.sleep(0.2)  # for what was in the socket to arrive
    faults = ("applied_twice", "neither", "done_but_not_applied", "unfinished_after_resolving")
    restart = {"median_seconds_to_go_on": round(statistics.median(pauses), 1)} if pauses else {}
    return dict.fromkeys(faults, 0) | found | restart | {"met": not any(found[name] for name in faults)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Of: reads, writes, kills, concurrent_kills. Default: all.")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    experiments = {
        "reads": lambda: parallel("read"),
        "writes": lambda: parallel("write"),
        "kills": lambda: killed(options.kills, 1, 1, options.seed),
        "concurrent_kills": lambda: killed(options.kills, 8, 30, options.seed),
    }
    if unknown := set(options.names) - set(experiments):
        parser.error(f"there is no experiment {min(unknown)!r}")
    met = True
    for name in options.names or experiments:
        figures = experiments[name]()
        print(name, json.dumps(figures), flush=True)
        met &= bool(figures["met"])
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
