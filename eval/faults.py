"""Reach against a service that fails. Exits with 1 if a target is missed."""

import argparse
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from urllib.request import urlopen
from uuid import uuid4

from reach_router import Caller, Result, Router

Figures = dict[str, object]

_METHODS = {"read": "GET", "idempotent": "PUT", "write": "POST"}
_TIMEOUT_MS = 500  # of the flaky service's tools, and below its delay


@dataclass
class Fixture:
    """A service, and a project with a tool of each effect on it."""

    url: str
    folder: Path

    def counts(self, name: str) -> Counter[str]:
        with urlopen(f"{self.url}/counts") as response:
            return Counter(json.load(response)[name])

    def audit(self) -> dict[str, str | None]:
        with closing(sqlite3.connect(self.folder / ".reach/reach.db")) as database:
            return dict(database.execute("SELECT request_id, error_code FROM audit"))


@contextmanager
def _stage(mode: str, timeout_ms: int | None = None) -> Iterator[Fixture]:
    command = [sys.executable, str(Path(__file__).with_name("fault_service.py"))]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as service,
        tempfile.TemporaryDirectory() as folder,
    ):
        try:
            assert service.stdout
            stage = Fixture(f"http://127.0.0.1:{int(service.stdout.readline())}", Path(folder))
            execution = {"type": "http", "url": f"{stage.url}/{mode}/{{name}}", "timeoutMs": timeout_ms}
            tools = [
                {
                    "tool": effect,
                    "description": f"{method} a record",
                    "effect": effect,
                    "parameters": {"type": "object", "properties": {"name": {"type": "string"}}},
                    "execution": execution | {"method": method},
                }
                for effect, method in _METHODS.items()
            ]
            (stage.folder / "index").mkdir()
            (stage.folder / "index/tools.json").write_text(json.dumps(tools))
            yield stage
        finally:
            service.kill()


def _call(router: Router, effect: str, agent: int = 0, tenant: str = "default", name: str = "") -> Result:
    """Each call has a name of its own, so that no reads are shared and the service can tell repeats."""
    caller = Caller(f"agent-{agent}", tenant, ["admin"])
    return router.call(effect, {"name": name or uuid4().hex}, caller=caller)


def _code(result: Result) -> str:
    return result.error.code if result.error else "ok"


@contextmanager
def _looping(agents: int, step: Callable[[int], Result], pause: float | None) -> Iterator[list[str]]:
    """After a failure an agent waits for `pause` or, with none, for as long as it is told."""
    stop, codes = Event(), []

    def loop(agent: int) -> None:
        while not stop.is_set():
            result = step(agent)
            codes.append(_code(result))
            if result.error:
                stop.wait((result.error.retry_after or 0) if pause is None else pause)

    with ThreadPoolExecutor(agents) as pool:
        loops = [pool.submit(loop, agent) for agent in range(agents)]
        try:
            yield codes
        finally:
            stop.set()
    for finished in loops:
        finished.result()


def mixed(scale: float) -> Figures:
    effects = random.Random(0).choices(list(_METHODS), [6, 1, 3], k=round(10_000 * scale))
    with _stage("flaky", _TIMEOUT_MS) as stage, Router.load(stage.folder) as router:
        with ThreadPoolExecutor(32) as pool:
            results = list(
                pool.map(lambda n: _call(router, effects[n], n % 32, name=str(n)), range(len(effects)))
            )
        received, applied, faults = map(stage.counts, ("received", "applied", "faults"))
        audit = stage.audit()
    reads = [result.ok for effect, result in zip(effects, results, strict=True) if effect == "read"]
    writes = {str(n): _code(results[n]) for n, effect in enumerate(effects) if effect == "write"}
    sent_twice = sum(received[name] > 1 for name in writes)
    # A write that was applied must not be reported as failed, nor one that was not as done.
    misreported = sum(
        bool(applied[name]) != (code == "ok") for name, code in writes.items() if code != "outcome_unknown"
    )
    audited = sum((audit.get(result.request_id, "none") or "ok") == _code(result) for result in results)
    answered = 100 * statistics.mean(reads)
    return {
        "calls": len(results),
        "requests that met a fault, %": round(100 - 100 * faults["none"] / faults.total(), 1),
        "writes": dict(Counter(writes.values())),
        "writes sent twice": sent_twice,
        "writes applied twice": sum(applied[name] > 1 for name in writes),
        "writes misreported": misreported,
        "calls audited with their outcome": audited,
        "reads answered, %": round(answered, 2),
        "most attempts": max(received.values()),
        "met": not sent_twice and not misreported and audited == len(results) and answered >= 98.5,
    }


def outage(scale: float) -> Figures:
    with _stage("down") as stage, Router.load(stage.folder) as router:
        with _looping(200, lambda agent: _call(router, "read", agent), pause=0.1) as codes:
            time.sleep(20 * scale)
        through = stage.counts("received").total()
    share = 100 * through / len(codes)
    return {
        "calls": len(codes),
        "requests received": through,
        "through, %": round(share, 2),
        "met": share < 5,
    }


def flood(scale: float, pause: float | None = None) -> Figures:
    def p95() -> float:
        seconds = []
        for _ in range(max(20, round(200 * scale))):
            started = time.perf_counter()
            result = _call(router, "read", tenant="calm")
            seconds.append(time.perf_counter() - started if result.ok else float("inf"))
        return 1000 * sorted(seconds)[round(0.95 * len(seconds)) - 1]

    with _stage("steady") as stage, Router.load(stage.folder) as router:
        alone = p95()
        with _looping(400, lambda agent: _call(router, "read", agent, "flood"), pause) as codes:
            time.sleep(2)
            beside = p95()
    return {
        "P95 alone, ms": round(alone),
        "P95 beside the flood, ms": round(beside, 0),
        "ratio": round(beside / alone, 2),
        "the flood's calls": dict(Counter(codes)),
        "met": beside <= 2 * alone,
    }


def impatient_flood(scale: float) -> Figures:
    return flood(scale, pause=0.1)


def crash(scale: float) -> Figures:
    with _stage("stuck") as stage:
        command = [sys.executable, "-m", "reach_router", "call", "write", '{"name": "payment"}', "--json"]
        command += ["--idempotency-key", "payment-1", "--project", str(stage.folder)]
        with subprocess.Popen(command) as first:
            while not stage.counts("received") and first.poll() is None:
                time.sleep(0.02)
            first.kill()
        record = list(stage.audit().values())
        again = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["error"][
            "code"
        ]
        received = stage.counts("received").total()
    return {
        "record after the kill": record,
        "the same call after a restart": again,
        "requests received": received,
        "met": (record, again, received) == (["outcome_unknown"], "outcome_unknown", 1),
    }


SCENARIOS = {scenario.__name__: scenario for scenario in (mixed, outage, flood, impatient_flood, crash)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"of {', '.join(SCENARIOS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the full length to run")
    options = parser.parse_args()
    for name in set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no scenario {name!r}")
    met = []
    for name in options.scenarios or SCENARIOS:
        figures = SCENARIOS[name](options.scale)
        met.append(figures["met"])
        print(name, *(f"  {key}: {value}" for key, value in figures.items()), sep="\n", flush=True)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
