"""gRPC beside HTTP: the same requests to one `reach serve` on loopback, from Python's asyncio clients."""

import argparse
import asyncio
import itertools
import socket
import statistics
import time
from collections.abc import Awaitable, Callable

import aiohttp
import grpc
from google.protobuf import message_factory
from servers import copy_of_shop, new_key, serving
from serving import REQUESTS

from reach_router.interfaces.server.grpc.messages import SERVICE, TYPES
from reach_router.interfaces.server.grpc.service import ROUTES

TURNS = 3
_numbers = itertools.count(10_000_000)  # so that no request is seen twice
BODIES = {
    "Route": lambda number: {"text": REQUESTS[number % len(REQUESTS)].replace("#", str(number))},
    "Execute": lambda number: {"tool": "order.query", "arguments": {"userId": "12345"}},
}

Send = Callable[[str, dict], Awaitable[int]]  # gives the reply's size, and raises for a failure


def over_http(session: aiohttp.ClientSession) -> Send:
    async def send(method: str, body: dict) -> int:
        async with session.post(ROUTES[method], json=body, raise_for_status=True) as response:
            await response.json()
            return response.content_length

    return send


def over_grpc(channel: grpc.aio.Channel, key: str) -> Send:
    async def send(method: str, body: dict) -> int:
        types = SERVICE.methods_by_name[method]
        request = TYPES.message(types.input_type, body).SerializeToString()
        call = channel.unary_unary(f"/{SERVICE.full_name}/{method}")
        reply = await call(request, metadata=[("authorization", f"Bearer {key}")], wait_for_ready=True)
        message_factory.GetMessageClass(types.output_type).FromString(reply)
        return len(reply)

    return send


async def load(send: Send, method: str, clients: int, seconds: float) -> tuple[float, list[float], list[int]]:
    latencies, sizes, started = [], [], time.perf_counter()

    async def client() -> None:
        while (began := time.perf_counter()) - started < seconds:
            sizes.append(await send(method, BODIES[method](next(_numbers))))
            latencies.append(1000 * (time.perf_counter() - began))

    await asyncio.gather(*(client() for _ in range(clients)))
    return len(latencies) / (time.perf_counter() - started), latencies, sizes


async def compare(url: str, address: str, key: str, seconds: float) -> None:
    print("| Method | Clients | Over | Requests a second | P50 | P99 | Reply |\n" + "| --- " * 7 + "|")
    async with (
        aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {key}"}) as session,
        grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        ways = {"HTTP": over_http(session), "gRPC": over_grpc(channel, key)}
        for method, clients in itertools.product(BODIES, (1, 16)):
            # In turns, so that both meet the same machine. The first turn only warms up.
            turns = [
                {name: await load(send, method, clients, seconds) for name, send in ways.items()}
                for _ in range(TURNS + 1)
            ][1:]
            for name in ways:
                rates, latencies, sizes = zip(*(turn[name] for turn in turns), strict=True)
                cuts = statistics.quantiles(itertools.chain(*latencies), n=100, method="inclusive")
                figures = f"{statistics.median(rates):,.0f} | {cuts[49]:.1f} ms | {cuts[98]:.1f} ms"
                size = statistics.mean(itertools.chain(*sizes))
                print(f"| {method} | {clients} | {name} | {figures} | {size:,.0f} bytes |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="of each of the 32 runs")
    seconds = parser.parse_args().seconds
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with copy_of_shop() as project, serving(project, "--grpc-port", str(port)) as (_, url):
        asyncio.run(compare(url, f"127.0.0.1:{port}", new_key(project, "load"), seconds))


if __name__ == "__main__":
    main()
