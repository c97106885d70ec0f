"""Two servers as one: how soon a change holds on the other, what they share, and what a kill loses.

It starts a PostgreSQL and a Redis of its own.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import aiohttp
from backends import Postgres, RedisServer
from servers import copy_of_shop, new_key, serving

from reach_router import Caller, Router
from reach_router.storage import keys

ROUNDS = 10
MOST_SECONDS = 2.0
PATIENCE_SECONDS = 120
# Every write leaves a line, whichever process makes it.
LEDGER = """
def note(name):
    with open(__file__ + ".lines", "a") as file:
        file.write(name + "\\n")
"""
NOTE = {
    "description": "Write a line in the ledger",
    "parameters": {"type": "object", "properties": {"name": {"type": "string"}}},
    "execution": {"type": "python", "function": "ledger:note"},
}
TOOLS = [NOTE | {"tool": "ledger.note"}, NOTE | {"tool": "ledger.held", "approval": "admin"}]
POLICY = [{"role": "metered", "tools": ["order.get"], "rate": "100/hour"}]
NICKNAMES = "lowdown scoop skinny rundown dope gen goss deets intel dirt"


@dataclass
class Cluster:
    """The running servers of one project, and a client of them."""

    project: Path
    urls: list[str]
    first: subprocess.Popen[bytes]
    session: aiohttp.ClientSession
    key: str

    async def send(
        self, server: int, path: str, body: Any = None, key: str | None = None, **headers: str
    ) -> tuple[int, Any]:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Authorization"] = f"Bearer {key or self.key}"
        method, url = "GET" if body is None else "POST", f"{self.urls[server % 2]}/v1/{path}"
        async with self.session.request(method, url, json=body, headers=headers) as response:
            return response.status, await response.json()

    def lines(self) -> Counter[str]:
        return Counter((self.project / "ledger.py.lines").read_text().split())


async def _seconds_until(ask: Callable[[], Awaitable[tuple[int, Any]]], holds: Callable[..., bool]) -> float:
    started = monotonic()
    while not holds(*await ask()) and monotonic() - started < PATIENCE_SECONDS:
        await asyncio.sleep(0.02)
    return monotonic() - started


async def _tool(cluster: Cluster, turn: int) -> float:
    await cluster.send(turn, "tools/register", {"tool": f"plot.{turn}", "description": f"Water plot {turn}"})
    return await _seconds_until(
        lambda: cluster.send(turn + 1, f"tools/plot.{turn}"), lambda status, _: status == 200
    )


async def _template(cluster: Cluster, turn: int) -> float:
    words = f"gimme the {NICKNAMES.split()[turn]} on"
    unseen = {"text": f"{words} 45012"}
    assert (await cluster.send(turn + 1, "route", unseen))[1]["stage"] != "template"
    _, asked = await cluster.send(turn, "ask", {"text": f"{words} 880123"})
    correction = {"request_id": asked["request_id"], "tool": "order.get", "arguments": {"orderId": "880123"}}
    await cluster.send(turn, "feedback", correction)
    return await _seconds_until(
        lambda: cluster.send(turn + 1, "route", unseen), lambda _, body: body["stage"] == "template"
    )


async def changes(cluster: Cluster) -> bool:
    with Router.load(cluster.project) as router:
        database = router.project.database

        async def revocation(_: Cluster, turn: int) -> float:
            key = keys.create(database, Caller("brief"))[0]
            assert (await cluster.send(turn, "whoami", key=key))[0] == 200
            keys.revoke(database, key)
            return await _seconds_until(
                lambda: cluster.send(turn, "whoami", key=key), lambda status, _: status == 401
            )

        met = True
        for name, change in (("a tool", _tool), ("a revocation", revocation), ("a template", _template)):
            slowest = max([await change(cluster, turn) for turn in range(ROUNDS)])
            print(f"{name} holds on the other server after at most {slowest:.2f} s, in {ROUNDS} rounds")
            met &= slowest <= MOST_SECONDS
        return met


async def rate(cluster: Cluster) -> bool:
    key, call = (
        new_key(cluster.project, "metered", "metered"),
        {"tool": "order.get", "arguments": {"orderId": 880123}},
    )
    answers = await asyncio.gather(*(cluster.send(n, "tools/execute", call, key) for n in range(300)))
    statuses = Counter(status for status, _ in answers)
    print(f"of 300 calls under a limit of 100: {dict(statuses)}")
    return statuses == {200: 100, 429: 200}


async def once(cluster: Cluster) -> bool:
    approver = new_key(cluster.project, "approver")
    for turn in range(ROUNDS):
        keyed = {"tool": "ledger.note", "arguments": {"name": f"keyed-{turn}"}}
        await asyncio.gather(
            *(cluster.send(n, "tools/execute", keyed, Idempotency_Key=str(turn)) for n in range(20))
        )
        _, held = await cluster.send(
            turn, "tools/execute", {"tool": "ledger.held", "arguments": {"name": f"held-{turn}"}}
        )
        await asyncio.gather(
            *(cluster.send(n, f"approvals/{held['reference']}/approve", {}, approver) for n in range(20))
        )
    runs = [cluster.lines()[f"{kind}-{turn}"] for kind in ("keyed", "held") for turn in range(ROUNDS)]
    print(
        f"{ROUNDS} idempotency keys and {ROUNDS} approvals, each sent 20 times at once, ran {sum(runs)} times"
    )
    return set(runs) == {1}


async def kill(cluster: Cluster) -> bool:
    calls: dict[str, str] = {}
    jobs: dict[str, str] = {}

    async def agent(number: int) -> None:
        with suppress(aiohttp.ClientError):
            for count in range(100_000):
                name, as_job = f"kill-{number}-{count}", count % 5 == number % 5
                call = {"tool": "ledger.note", "arguments": {"name": name}}
                status, body = await cluster.send(0, "jobs" if as_job else "tools/execute", call)
                if status in (200, 202):
                    (jobs if as_job else calls)[body["id" if as_job else "request_id"]] = name
                if len(calls) >= 300:
                    cluster.first.kill()

    await asyncio.gather(*map(agent, range(16)))
    killed = monotonic()
    lost = sum([(await cluster.send(1, f"audit/{one}"))[0] != 200 for one in calls])
    states: Counter[str] = Counter()
    for job_id, name in jobs.items():
        while not (job := (await cluster.send(1, f"jobs/{job_id}"))[1]).get("settled", True):
            if monotonic() - killed > PATIENCE_SECONDS:
                break
            await asyncio.sleep(0.1)
        state = job["waits"][0]["awaits"] if job.get("waits") else job.get("state", "lost")
        states["not run" if state == "done" and not cluster.lines()[name] else state] += 1
    twice = sum(count > 1 for count in cluster.lines().values())
    print(
        f"after a kill: {lost} of {len(calls)} acknowledged calls lack their record; {twice} writes ran twice"
    )
    print(f"its {len(jobs)} acknowledged jobs, {monotonic() - killed:.0f} s later: {dict(states)}")
    # A job whose write was under way waits for a person to record its outcome.
    return not lost and not twice and states.keys() <= {"done", "outcome"}


async def _measure(project: Path) -> list[str]:
    key = new_key(project, "operator")
    with serving(project) as (first, one), serving(project) as (_, other):
        async with aiohttp.ClientSession() as session:
            cluster = Cluster(project, [one, other], first, session, key)
            return [measure.__name__ for measure in (changes, rate, once, kill) if not await measure(cluster)]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with Postgres() as postgres, RedisServer() as redis, copy_of_shop() as project:
        os.environ.update(REACH_STORAGE__DATABASE=postgres.new_database(), REACH_STORAGE__REDIS=redis.url)
        (project / "ledger.py").write_text(LEDGER)
        (project / "index/ledger.json").write_text(json.dumps(TOOLS))
        (project / "rules/metered.json").write_text(json.dumps({"policy": POLICY}))
        missed = asyncio.run(_measure(project))
    sys.exit(f"not met: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
