"""What shipping the audit trail costs a call, and what an outage and a kill lose.

It starts an OpenSearch of its own, and two servers on the shop, of which one ships.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import quantiles
from time import monotonic, perf_counter, sleep

import httpx2
from backends import OpenSearch
from servers import copy_of_shop, new_key, serving

CALLS = 2_000
CALL = {"tool": "order.get", "arguments": {"orderId": 880123}}
PATIENCE_SECONDS = 120


@contextmanager
def _server(project: Path) -> Iterator[httpx2.Client]:
    """Killed at the end."""
    headers = {"Authorization": f"Bearer {new_key(project, 'operator')}"}
    with (
        serving(project) as (process, url),
        httpx2.Client(base_url=url, headers=headers, trust_env=False) as client,
    ):
        yield client
        process.kill()


def _compare(name: str, shipping: httpx2.Client, plain: httpx2.Client) -> None:
    """In turns, so that both meet the same load."""
    times: dict[httpx2.Client, list[float]] = {shipping: [], plain: []}
    for _ in range(CALLS):
        for client, own in times.items():
            started = perf_counter()
            client.post("/v1/tools/execute", json=CALL).raise_for_status()
            own.append(1000 * (perf_counter() - started))
    cuts = [quantiles(own, n=100) for own in times.values()]
    figures = (f"P{at} {cuts[0][at - 1]:.2f} ms against {cuts[1][at - 1]:.2f}" for at in (50, 95, 99))
    print(f"{name}: {', '.join(figures)} without shipping", flush=True)


def _drain(server: httpx2.Client) -> float:
    started = monotonic()
    while (
        "reach_audit_unshipped 0.0" not in server.get("/metrics").text
        and monotonic() - started < PATIENCE_SECONDS
    ):
        sleep(0.05)
    return monotonic() - started


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with OpenSearch() as cluster, copy_of_shop() as project, copy_of_shop() as other, _server(other) as plain:
        (project / "reach.yaml").write_text(json.dumps({"audit": {"shipping": {"url": cluster.url}}}))
        with _server(project) as server:
            _compare("cluster up", server, plain)
            print(f"the last record was shipped {_drain(server):.1f} s later")
            cluster.stop()
            _compare("cluster down", server, plain)
            cluster.start()
            _compare("cluster back", server, plain)
        with _server(project) as server:
            sleep(1)  # for the gauge to be counted
            _drain(server)
        with httpx2.Client(base_url=f"{cluster.url}/reach-audit-*", trust_env=False) as index:
            index.post("_refresh").raise_for_status()
            stored = index.get("_count").json()["count"]
    print(f"after a kill of the cluster and then of the server: {stored} documents of {3 * CALLS} calls")
    sys.exit(stored != 3 * CALLS)


if __name__ == "__main__":
    main()
