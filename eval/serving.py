"""`reach serve` under wrk, on loopback: throughput beside that in process, overload, and a soak."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from servers import copy_of_shop, new_key, serving

from reach_router import Router

# Each `#` becomes a new number, so that no request is seen twice. None of them matches a sentence rule.
REQUESTS = [
    "which orders did user # place last week",
    "has order # been paid for yet",
    "where is the parcel with tracking number KX#",
    "how many units of SKU-# are left in the warehouse",
    "I'd like the payments that user # made since March",
    "give 25 back to the buyer of order # because it arrived damaged",
    "查一下用户#上个月已支付的订单",
    "what will the weather be like in # minutes",
]
LEAST_SHARE = 0.6
MOST_GROWTH = 0.02
_SCRIPT = Path(__file__).with_name("serving.lua")


@dataclass
class LoadedServer:
    """A running server, for wrk to put load on."""

    project: Path
    url: str
    key: str
    runs: int = 0

    def load(self, clients: int, seconds: int, path: str = "/v1/route") -> subprocess.Popen[str]:
        self.runs += 1
        options = f"--threads 1 --connections {clients} --duration {seconds}s --timeout 30s".split()
        command = ["wrk", *options, "--script", str(_SCRIPT), self.url + path]
        arguments = [self.key, str(self.runs * 10_000_000), *REQUESTS]
        return subprocess.Popen([*command, "--", *arguments], stdout=subprocess.PIPE, text=True)

    def resident_mb(self) -> float:
        request = urllib.request.Request(
            f"{self.url}/metrics", headers={"Authorization": f"Bearer {self.key}"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            families = {one.name: one for one in text_string_to_metric_families(response.read().decode())}
        return families["process_resident_memory_bytes"].samples[0].value / 1e6


def _report(load: subprocess.Popen[str]) -> dict:
    return json.loads(load.communicate()[0].splitlines()[-1])


def _in_process(router: Router, first: int, seconds: float) -> float:
    started, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        router.route(REQUESTS[count % len(REQUESTS)].replace("#", str(first + count)))
        count += 1
    return count / elapsed


def throughput(target: LoadedServer, seconds: int) -> bool:
    """In turns, so that both sides meet the same machine."""
    router, shares, failures = Router.load(target.project), [], 0
    _in_process(router, 1_000_000, 1)
    print("| In process, one thread | HTTP, 16 clients | Share | P50 | P99 |\n" + "| --- " * 5 + "|")
    for turn in range(5):
        local = _in_process(router, (turn + 2) * 1_000_000, seconds)
        report = _report(target.load(16, seconds))
        served = report["outcomes"].get("200", 0) / report["seconds"]
        failures += report["errors"] + sum(n for name, n in report["outcomes"].items() if name != "200")
        shares.append(served / local)
        latency = f"{report['p50_ms']:.0f} ms | {report['p99_ms']:.0f} ms"
        print(f"| {local:.0f}/s | {served:.0f}/s | {shares[-1]:.0%} | {latency} |")
    print(f"median share {statistics.median(shares):.0%}, {failures} failures")
    return statistics.median(shares) >= LEAST_SHARE and not failures


def overload(target: LoadedServer, seconds: int) -> bool:
    return _sheds([_report(target.load(500, seconds))])


def soak(target: LoadedServer, seconds: int) -> bool:
    """500 clients, of which 50 run their requests. Memory is read by an agent that keeps its own share."""
    watcher = LoadedServer(target.project, target.url, new_key(target.project, "watcher"))
    loads, sizes = [target.load(450, seconds), target.load(50, seconds, "/v1/ask")], []
    for _ in range(20):
        time.sleep(seconds / 21)
        sizes.append(watcher.resident_mb())
    shed = _sheds([_report(load) for load in loads])
    # The first quarter fills the caches.
    growth = statistics.median(sizes[15:]) / statistics.median(sizes[5:10]) - 1
    print(f"resident MB: {' '.join(f'{size:.0f}' for size in sizes)}")
    print(f"growth from the second quarter to the last: {growth:.1%}")
    return shed and growth <= MOST_GROWTH


def _sheds(reports: list[dict]) -> bool:
    outcomes = sum((Counter(report["outcomes"]) for report in reports), Counter())
    errors, seconds = sum(report["errors"] for report in reports), reports[0]["seconds"]
    for name, count in sorted(outcomes.items()):
        print(f"{name}: {count:,} ({count / seconds:.0f}/s)")
    print(f"socket errors and timeouts: {errors}; P99 {max(one['p99_ms'] for one in reports):.0f} ms")
    # A refund of an order that does not exist is the shop's own refusal.
    unexpected = outcomes.keys() - {"200", "200 not_routed", "502 business", "503 overloaded"}
    return bool(outcomes["200"] and outcomes["503 overloaded"] and not errors and not unexpected)


def main() -> None:
    measures = {"throughput": (throughput, 5), "overload": (overload, 20), "soak": (soak, 600)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--seconds", type=int, help="of each run of wrk; by default 5, 20 and 600")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("this needs wrk, as in `apt-get install wrk`")
    measure, seconds = measures[options.measure]
    with copy_of_shop() as project, serving(project) as (_, url):
        target = LoadedServer(project, url, new_key(project, "load"))
        _report(target.load(8, 2))
        met = measure(target, options.seconds or seconds)
    sys.exit(0 if met else "the figure was not met")


if __name__ == "__main__":
    main()
