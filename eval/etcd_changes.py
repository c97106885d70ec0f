"""How long a change in etcd takes to be live on two servers.

It starts an etcd of its own. The servers have the shop's files, and take further tools and policy from etcd.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import monotonic, sleep

import httpx2
from backends import Etcd
from servers import copy_of_shop, new_key, serving

from reach_router.core.settings import Settings
from reach_router.storage.etcd import layout
from reach_router.storage.etcd.client import EtcdClient

ROUNDS = 10
MOST_SECONDS = 1.0
PATIENCE_SECONDS = 120
GRANT = {"role": "clerk", "tools": ["*"]}


def _file(value: object) -> bytes:
    return json.dumps(value).encode()


def _tool(name: str) -> dict[str, str]:
    return {"tool": name, "description": f"Water the plants of {name}"}


def _seconds_until(clerks: list[httpx2.Client], tool: str, status: int) -> float:
    started = monotonic()
    for clerk in clerks:
        while (
            clerk.get(f"/v1/tools/{tool}").status_code != status and monotonic() - started < PATIENCE_SECONDS
        ):
            sleep(0.01)
    return monotonic() - started


def _measure(
    etcd: Etcd, client: EtcdClient, files: dict[str, bytes], clerks: list[httpx2.Client], admin: httpx2.Client
) -> bool:
    """Each time counts from etcd's answer, and a registration's from its request."""

    def denial(turn: int) -> float:
        denied = GRANT | {"tools": [f"bed{turn}"], "deny": True}
        assert all(clerk.get(f"/v1/tools/bed{turn}").is_success for clerk in clerks)
        client.commit([client.put(f"rules/deny{turn}.json", _file({"policy": [denied]}))])
        return _seconds_until(clerks, f"bed{turn}", 404)

    def pushed(turn: int) -> float:
        files[f"index/plot{turn}.json"] = _file(_tool(f"plot{turn}"))
        layout.push(client, files)
        return _seconds_until(clerks, f"plot{turn}", 200)

    def registered(turn: int) -> float:
        started = monotonic()
        admin.post("/v1/tools/register", json=_tool(f"pot{turn}")).raise_for_status()
        return monotonic() - started + _seconds_until(clerks, f"pot{turn}", 200)

    def restarted(turn: int) -> float:
        etcd.stop()
        etcd.start()
        return denial(turn)

    changes: dict[str, Callable[[int], float]] = {
        "a deny": denial,
        "a pushed tool": pushed,
        "a registered tool": registered,
        "a deny just after etcd was killed and started": restarted,
    }
    met = True
    for name, change in changes.items():
        times = [change(turn) for turn in range(ROUNDS)]
        print(f"{name}: live on both after {median(times):.2f} s, and at most {max(times):.2f} s", flush=True)
        met &= max(times) <= MOST_SECONDS
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=ROUNDS, help="how many etcd holds at the start")
    tools = [_tool(f"bed{number}") for number in range(max(parser.parse_args().tools, ROUNDS))]
    with ExitStack() as stack:
        etcd = stack.enter_context(Etcd())
        os.environ["REACH_ETCD__ENDPOINTS"] = etcd.url
        client = EtcdClient(Settings(), Path())
        files = {"index/beds.json": _file(tools), "rules/grant.json": _file({"policy": [GRANT]})}
        layout.push(client, files)
        clients = {}
        for number, roles in enumerate([("admin", "clerk"), ("clerk",)]):
            project = stack.enter_context(copy_of_shop())  # they share nothing but etcd
            url = stack.enter_context(serving(project))[1]
            for role in roles:
                headers = {"Authorization": f"Bearer {new_key(project, role, role)}"}
                clients[number, role] = httpx2.Client(
                    base_url=url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
                )
        met = _measure(etcd, client, files, [clients[0, "clerk"], clients[1, "clerk"]], clients[0, "admin"])
    sys.exit(0 if met else f"not met: {MOST_SECONDS:g} s")


if __name__ == "__main__":
    main()
